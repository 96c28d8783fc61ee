"""The memory that Linux's control groups, and so a container, leave to this process. psutil sees only the machine's."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

_PROCESS = Path("/proc/self")


class _Layout(NamedTuple):
    limit: str
    usage: str
    reclaimable: tuple[str, ...]  # in memory.stat: what the system gives up before it kills a process


_LAYOUTS = {  # by the type of the file system
    "cgroup2": _Layout("memory.max", "memory.current", ("active_file", "inactive_file", "slab_reclaimable")),
    "cgroup": _Layout("memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")),
}


def room_in_cgroups() -> float:
    """Bytes, in the tightest of the groups that hold this process. Infinite where none has a limit."""
    with suppress(OSError, ValueError):  # another system, or a sandbox that shows something else
        return min((_room(folder, layout) for folder, layout in _groups()), default=math.inf)
    return math.inf


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8", "surrogateescape").splitlines()


def _unescaped(path: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path)


def _groups() -> Iterator[tuple[Path, _Layout]]:
    """The folder of this process's group, and those above it as far as they are mounted."""
    paths = {}
    for line in _lines(_PROCESS / "cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            paths["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _lines(_PROCESS / "mountinfo"):
        mount, _, system = line.partition(" - ")
        kind, *_, options = system.split(" ")
        if kind in paths and (kind == "cgroup2" or "memory" in options.split(",")):
            root, place = map(_unescaped, mount.split(" ")[3:5])
            if paths[kind].is_relative_to(root) and ".." not in (own := paths[kind].relative_to(root)).parts:
                yield from ((Path(place, group), _LAYOUTS[kind]) for group in (own, *own.parents))


def _room(folder: Path, layout: _Layout) -> float:
    try:
        limit, used = (int((folder / name).read_bytes()) for name in (layout.limit, layout.usage))
    except (OSError, ValueError):  # a group without the controller, or whose limit is "max"
        return math.inf
    with suppress(OSError):
        counts = dict(map(str.split, _lines(folder / "memory.stat")))
        limit = min(limit, int(counts.get("hierarchical_memory_limit", limit)))  # of groups above the mount
        used -= sum(int(counts.get(name, 0)) for name in layout.reclaimable)
    return max(limit - used, 0)
