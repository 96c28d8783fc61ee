import shutil
from pathlib import Path

import pytest

import fastlin

from ..helpers import run_python

FIT = """
import sys
sys.path.insert(0, sys.argv[1])
import fastlin
from numba.core import event
assert fastlin.__file__.startswith(sys.argv[1])
with event.install_recorder("numba:compile") as compiled:
    model = fastlin.LogisticRegression().fit([[0.0], [1.0], [2.0], [3.0]], [0, 1, 0, 1])
print(len(compiled.buffer), model.result_.objective)
"""


@pytest.fixture
def package(tmp_path):
    home = Path(fastlin.__file__).parent
    return shutil.copytree(home, tmp_path / "fastlin", ignore=shutil.ignore_patterns("__pycache__"))


def fit_in_new_process(package, **environment):
    compiled, objective = run_python(FIT, package.parent, **{"NUMBA_CACHE_DIR": "", **environment}).split()
    return int(compiled), float(objective)


def test_a_second_process_compiles_nothing_until_a_callee_changes(package):
    compiled, objective = fit_in_new_process(package)
    assert compiled > 0
    assert fit_in_new_process(package) == (0, objective)
    callee = package / "_kernels" / "products.py"
    callee.write_text(callee.read_text("utf-8") + "\n# edited\n", "utf-8")
    assert fit_in_new_process(package) == (compiled, objective)


def test_fits_work_where_no_cache_folder_is_writable(package, tmp_path):
    # A file in a folder's place stops even the superuser.
    blocked = tmp_path / "home"
    for path in (blocked, package / "_kernels" / "__pycache__"):
        path.touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(blocked))
    assert 0 < fit_in_new_process(package, **homes)[1] < 0.69
    assert not list(tmp_path.rglob("*.nbi"))
