import math
import platform
import tracemalloc
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from scipy import sparse

from fastlin import Ball, HingeClassifier, LogisticRegression, QuantileRegressor
from fastlin._runtime import cgroups, spare_blocks
from fastlin._runtime.memory import aligned_zeros, require_memory

from ..helpers import run_python

needs_glibc = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="about glibc's allocator")


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (LogisticRegression(constraints=Ball(1)), (6000, 4000)),
        (QuantileRegressor(), (6000, 4000)),
        (HingeClassifier(C=np.inf), (4000, 5000)),
    ],
)
def test_a_fit_that_cannot_fit_in_memory_is_refused_before_it_allocates(model, shape, monkeypatch):
    X = sparse.random_array(shape, density=1e-3, format="csr", random_state=0)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2e8))
    tracemalloc.start()
    with pytest.raises(MemoryError, match=r"needs [\d.]+ GB of memory, but 0.20 GB is free"):
        model.fit(X, np.arange(shape[0]) % 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e7


def v2(limit, used, **counts):
    return {"memory.max": limit, "memory.current": used, "memory.stat": counts}


def v1(limit, used, **counts):
    return {"memory.limit_in_bytes": limit, "memory.usage_in_bytes": used, "memory.stat": counts}


def pretend_groups(folder, monkeypatch, membership, mount, groups):
    """`mount` is the group that is mounted, and its file system."""
    place, (root, system) = folder / "mount point", mount
    for group, files in groups.items():
        (place / group).mkdir(parents=True, exist_ok=True)
        for name, value in files.items():
            lines = [f"{key} {count}" for key, count in value.items()] if isinstance(value, dict) else [value]
            (place / group / name).write_text("".join(f"{line}\n" for line in lines))
    escaped = place.as_posix().replace(" ", r"\040")
    (folder / "mountinfo").write_text(f"1 0 0:1 / / rw - tmpfs  rw\n2 1 0:2 {root} {escaped} rw shared:4 - {system}\n")
    (folder / "cgroup").write_text(membership)
    monkeypatch.setattr(cgroups, "_PROCESS", folder)


V2, V1 = "cgroup2 cgroup2 rw", "cgroup cgroup rw,memory"


@pytest.mark.parametrize(
    ("membership", "mount", "groups", "room"),
    [
        ("0::/", ("/", V2), {"": v2(900, 200)}, 700),
        ("0::/", ("/", V2), {"": v2("max", 200)}, math.inf),
        ("0::/", ("/", V2), {"": v2(900, 950)}, 0),
        ("0::/", ("/", V2), {"": v2(900, 900, file=700, shmem=200, active_file=100, inactive_file=400)}, 500),
        ("0::/a/b/c", ("/", V2), {"a": v2(900, 800), "a/b": v2(500, 100), "a/b/c": {}, "a/other": v2(1, 1)}, 100),
        ("0::/../beside", ("/", V2), {"": v2(900, 200)}, math.inf),
        ("4:memory:/box/a\n3:cpu:/b\n0::/", ("/box", V1), {"": v1(900, 300), "a": v1(500, 100)}, 400),
        ("4:memory:/box", ("/box", V1), {"": v1(900, 900, inactive_file=1, total_inactive_file=600)}, 600),
        ("4:memory:/box", ("/box", V1), {"": v1(1 << 62, 100, hierarchical_memory_limit=400)}, 300),
        ("something else", ("/", V2), {}, math.inf),
    ],
)
def test_the_room_is_that_of_the_tightest_group(membership, mount, groups, room, tmp_path, monkeypatch):
    pretend_groups(tmp_path, monkeypatch, membership, mount, groups)
    assert cgroups.room_in_cgroups() == room


def test_a_containers_limit_refuses_what_the_machine_could_hold(tmp_path, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=1e12))
    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)
    require_memory(1e9, "This", "")
    pretend_groups(tmp_path, monkeypatch, "0::/", ("/", V2), {"": v2(800_000_000, 300_000_000)})
    with pytest.raises(MemoryError, match=r"0\.50 GB is free"):
        require_memory(1e9, "This", "")


def test_a_buffer_is_cleared_and_used_again_only_once_its_last_view_is_gone(monkeypatch):
    monkeypatch.setattr(spare_blocks, "_loans", {})
    view = aligned_zeros(100, 1000).T[5:].view(np.int64)[:, :1]
    view[:], address = 7, view.ctypes.data
    other = aligned_zeros(100, 1000)
    assert (view == 7).all()
    assert not np.shares_memory(view, other)
    del view
    again = aligned_zeros(100, 1000)
    assert again.ctypes.data + 40 == address
    assert not again.any()


def test_the_spare_buffers_stay_within_32_mb(monkeypatch):
    monkeypatch.setattr(spare_blocks, "_loans", {})
    tracemalloc.start()
    assert len([aligned_zeros(500, 1000) for _ in range(20)]) == 20
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 2e7 < kept <= 1 << 25


@needs_glibc
def test_importing_leaves_the_allocator_as_it_was():
    # glibc maps a large block apart from its heap, until it has seen a larger one freed.
    script = """
import numpy as np
import fastlin._design.tiles, fastlin._hashing.index
block = np.empty(12 << 20, np.uint8)
heap = next(line for line in open("/proc/self/maps") if "[heap]" in line)
low, high = (int(end, 16) for end in heap.split()[0].split("-"))
print(low <= block.ctypes.data < high)
"""
    assert run_python(script) == "False\n"


@needs_glibc
def test_a_repeated_small_fit_faults_in_next_to_no_memory():
    script = """
import resource, fastlin
from tests.helpers import noisy_classes
data, model = noisy_classes(5000, 100), fastlin.LogisticRegression(n_jobs=1)
for _ in range(5):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    model.fit(*data)
print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
"""
    assert int(run_python(script)) < 200
