import pytest

from fastlin._kernels.jit import CPU_FEATURES

from ..helpers import run_python

KERNEL_TESTS = """
import sys, pytest
from fastlin._hashing.kernels.gf2_affine import HAS_GFNI, LANES
assert (str(HAS_GFNI), LANES) == (sys.argv[1], 4)
sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", sys.argv[2], "-k", sys.argv[3]]))
"""

FIRST_USE = """
import pickle, sys
from numba.core import event
import fastlin
with event.install_recorder("numba:compile") as compiled:
    words = fastlin.pack_bits([[0, 1, 1], [1, 0, 0]])
    hasher = fastlin.GF2Hash.collision_free(words, 3)
    hasher.hash_bits([1.0, 0.0, 1.0]), hasher.hash_bytes(b"a"), hasher.hash_words(words[::-1], n_jobs=-1)
    pickle.loads(pickle.dumps(fastlin.HashIndex(words, 3))).lookup(words[0])
print(len(compiled.buffer), *{"sklearn", "pandas"} & set(sys.modules))
"""


def run_kernel_tests(request, has_gfni, selection, features):
    path = request.path.with_name("test_kernels.py")
    processor = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert " passed" in run_python(KERNEL_TESTS, has_gfni, path, selection, **processor)


def test_the_portable_kernel_is_right(request):
    run_kernel_tests(request, False, "", "")


@pytest.mark.skipif(not {"+gfni", "+avx2"} <= CPU_FEATURES, reason="needs GFNI")
def test_the_gfni_kernel_is_right_without_avx512(request):
    run_kernel_tests(request, True, "not (index or galois or named)", "+avx,+avx2,+gfni")


def test_a_second_process_compiles_nothing_and_imports_neither_sklearn_nor_pandas():
    exec(FIRST_USE, {})
    assert run_python(FIRST_USE).split() == ["0"]
