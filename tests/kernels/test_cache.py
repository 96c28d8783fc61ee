"""The cache on disk, as new processes find it after an upgrade or in an image."""

import compileall
import inspect
import os
import shutil
from pathlib import Path

import pytest
from numba.core.registry import cpu_target

import fastlin
from fastlin._kernels.jit import CPU_FEATURES

from ..helpers import run_python

# The smallest kernel that takes a constant from another file, after a change to the process in sys.argv[2].
PROBE = """
import sys
sys.path.insert(0, sys.argv[1])
import llvmlite, numba, numpy as np
exec(sys.argv[2])
from numba.core import event
from fastlin._kernels import linear
assert linear.__file__.startswith(sys.argv[1])
state = np.zeros((2, 1))
with event.install_recorder("numba:compile") as compiled:
    linear.fill_classes(np.ones(1, bool), np.empty(0), (2.0, 3.0), state)
print(bool(compiled.buffer), *state.ravel())
"""
COMPILED, LOADED, UPGRADED = "True 1.0 3.0", "False 1.0 3.0", "True 3.0 1.0"

# Modes do not stop the superuser, so refuse each write to the package or the home as a read-only file system does.
READ_ONLY = """
import errno, os
def refuse_writes(event, arguments):
    writes = event == "os.mkdir" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
    if writes and str(arguments[0]).startswith(sys.argv[1]):
        raise OSError(errno.EROFS, "Read-only file system")
sys.addaudithook(refuse_writes)
"""


def probe(folder, change="", **environment):
    home = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(folder / "home"))
    return run_python(PROBE, folder, change, **{"NUMBA_CACHE_DIR": "", **home, **environment}).strip()


def install(folder):
    shutil.copytree(Path(fastlin.__file__).parent, folder / "fastlin", ignore=shutil.ignore_patterns("__pycache__"))
    return folder


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = install(tmp_path_factory.mktemp("built"))
    assert probe(folder) == COMPILED
    return folder


@pytest.fixture
def warm(built, tmp_path):
    return shutil.copytree(built, tmp_path / "warm")


def test_a_read_only_image_with_another_path_and_other_file_times_compiles_nothing(warm):
    for path in warm.rglob("*"):
        os.utime(path, (0, 0))
    assert probe(warm, READ_ONLY) == LOADED


def upgrade(folder):
    source = folder / "fastlin" / "_kernels" / "sweep.py"
    source.write_bytes(source.read_bytes().replace(b"TARGET, WEIGHT = ", b"WEIGHT, TARGET = "))


def test_a_constant_changed_in_another_file_takes_effect_though_its_time_and_size_stay(warm):
    source = warm / "fastlin" / "_kernels" / "sweep.py"
    before = source.stat()
    upgrade(warm)
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    for bytecode in warm.rglob("*.pyc"):  # as pip does
        bytecode.unlink()
    assert probe(warm) == UPGRADED


@pytest.mark.parametrize(("is_zipped", "has_sources"), [(True, True), (True, False), (False, False)])
def test_an_archive_or_an_install_without_sources_is_cached_until_its_upgrade(is_zipped, has_sources, tmp_path):
    sources, folder = install(tmp_path / "sources"), tmp_path / "installed"

    def release():
        shutil.copytree(sources, folder, dirs_exist_ok=True)
        if not has_sources:
            compileall.compile_dir(folder, quiet=1, legacy=True, force=True)
            for path in folder.rglob("*.py"):
                path.unlink()
        return Path(shutil.make_archive(folder, "zip", folder)) if is_zipped else folder

    place, chosen = release(), {"NUMBA_CACHE_DIR": str(tmp_path / "chosen")}
    assert [probe(place, **chosen), probe(place, **chosen)] == [COMPILED, LOADED]
    upgrade(sources)
    assert probe(release(), **chosen) == UPGRADED


def test_nothing_is_cached_where_the_importer_shows_no_modules(tmp_path):
    hide = "import importlib.resources, pathlib; importlib.resources.files = lambda name: pathlib.Path(sys.argv[1])"
    assert probe(install(tmp_path), hide) == COMPILED
    assert not list(tmp_path.rglob("*.nbc"))


def test_a_process_that_is_upgraded_while_it_runs_leaves_no_mixed_code(tmp_path):
    change = f"import fastlin._kernels.jit, pathlib\n{inspect.getsource(upgrade)}upgrade(pathlib.Path(sys.argv[1]))"
    assert probe(install(tmp_path), change) == UPGRADED
    assert not list(tmp_path.rglob("*.nbc"))


# Each stands for a later Numba that calls its cache, or is called by it, in another way.
REWRITE = """
import inspect, textwrap
from numba.core import caching, dispatcher
def rewrite(method, old, new):
    source = textwrap.dedent(inspect.getsource(getattr(dispatcher.Dispatcher, method)))
    assert old in source
    exec(source.replace(old, new), vars(dispatcher), made := {})
    setattr(dispatcher.Dispatcher, method, made[method])
"""
OTHER_NUMBAS = {
    "moved names": "import numba.core.ccallback; del numba.core.compiler.CompileResult._rebuild, caching.NullCache",
    "moved module": "sys.modules['numba.misc.appdirs'] = None",
    "other format": "numba.core.compiler.CompileResult._rebuild = classmethod(lambda cls, context, stored: None)",
    "renamed method": "caching.NullCache.find = lambda *_: None; rewrite('compile', 'load_overload', 'find')",
    "more arguments": "rewrite('compile', '_overload(sig, ', '_overload(sig, self.targetoptions, ')",
}


@pytest.mark.parametrize("change", OTHER_NUMBAS)
def test_a_change_in_numbas_hooks_costs_only_a_compilation(warm, change):
    assert probe(warm, REWRITE + OTHER_NUMBAS[change]) == COMPILED


def test_the_features_are_those_that_numba_compiles_for():
    compiled_for = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
    assert {name for name in CPU_FEATURES if "+avx" in name} == {name for name in compiled_for if "+avx" in name}


@pytest.mark.parametrize("change", ["numba.__version__ += '.post1'", "llvmlite.__version__ += '.post1'"])
def test_another_compiler_compiles_again(warm, change):
    assert probe(warm, change) == COMPILED


def test_another_processor_compiles_again_and_both_are_kept(warm):
    assert [probe(warm, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="+sse2"), probe(warm)] == [COMPILED, LOADED]


def test_a_file_that_was_cut_short_is_compiled_again(warm):
    (path,) = warm.rglob("*.nbc")
    path.write_bytes(path.read_bytes()[:1000])
    assert probe(warm) == COMPILED


def test_a_chosen_folder_is_filled_and_then_read_without_writing(warm):
    chosen = {"NUMBA_CACHE_DIR": str(warm / "chosen")}
    assert [probe(warm, **chosen), probe(warm, READ_ONLY, **chosen)] == [COMPILED, LOADED]


def test_the_home_folder_serves_where_the_package_is_not_writable(tmp_path):
    (install(tmp_path) / "fastlin" / "_kernels" / "__pycache__").touch()
    assert [probe(tmp_path), probe(tmp_path)] == [COMPILED, LOADED]


def test_a_fit_works_where_neither_the_package_nor_the_home_is_writable(tmp_path):
    fit = "import fastlin; assert fastlin.Ridge(alpha=0).fit([[0], [1]], [1, 3]).coef_.round(9) == 2"
    assert probe(install(tmp_path), READ_ONLY + fit) == COMPILED
    assert not list(tmp_path.rglob("*.nbc"))
