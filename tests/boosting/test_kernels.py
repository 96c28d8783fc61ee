import os
import sys

from ..helpers import run_python

MATCH_PLAIN_NUMPY = """
from tests.helpers import noisy_classes
from tests.plain_boosting import noisy_votes, with_gaps
from tests.boosting.test_adaboost import assert_plain_rounds
from fastlin._kernels.simd import LANES
X, y = noisy_classes(13_001, 9)
assert_plain_rounds(with_gaps(X.round(2)), y, 10)
assert_plain_rounds(with_gaps(X, 0.02) * (abs(X) > 1.7), y, 10)
assert_plain_rounds(noisy_votes(y, 75), y, 10, pool="precomputed")
print(LANES)
"""


def test_kernels_stay_in_bounds_and_agree_on_a_processor_without_avx():
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_BOUNDSCHECK": "1"}
    assert run_python(MATCH_PLAIN_NUMPY, PYTHONPATH=os.pathsep.join(sys.path), **plain) == "4\n"
