"""Write a file so that a failure leaves the old one whole."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A draft that takes the place of `path`, with its owner and permissions, once it is complete."""
    old = os.stat(path) if os.path.exists(path) else None
    if old and not stat.S_ISREG(old.st_mode):
        raise ValueError(f"{path} is a folder, a device or a pipe. Give the path of a regular file.")
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {target.parent} to save in.")
    draft = target.with_name(f".fastlin-{secrets.token_hex(8)}.tmp")
    try:
        # No one may open the draft who could not open the old file.
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if old else 0o666)) as file:
            if old:
                _take_over(old, draft, target)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _take_over(old: os.stat_result, draft: Path, target: Path) -> None:
    new = draft.stat()
    if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
        try:
            os.chown(draft, old.st_uid, old.st_gid)
        except PermissionError:
            raise PermissionError(
                f"{target} belongs to another user or group, and a new file could not. Remove it, or save elsewhere."
            ) from None
    draft.chmod(stat.S_IMODE(old.st_mode))
