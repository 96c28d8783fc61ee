"""Each fused kernel against its plain twin."""

import numpy as np
import pytest
from scipy.special import expit

from fastlin._kernels import kink
from fastlin._kernels.smooth import SAMPLED_WEIGHT
from fastlin._kernels.sweep import GRADIENT, MAGNITUDE, SCALARS
from fastlin._losses.logistic import logistic

from ..helpers import design_of, run_python

SHAPES = [(1, 1), (50, 3), (1000, 8), (777, 110), (60_001, 40)]


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=2e-13 * np.abs(expected).max())


def rows(n, d):
    rng = np.random.default_rng(n)
    X = rng.standard_normal((n, d))
    return rng, X, np.c_[X, np.ones(n)], rng.choice([-1.0, 1.0], n), rng.random(n)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("n", "d"), SHAPES)
def test_logistic_losses_gradient_and_hessian(n, d, order):
    rng, X, A, y, weights = rows(n, d)
    points = rng.standard_normal((3, d + 1))
    design = design_of(np.asarray(X, order=order), [y, weights])
    sums = design.sweep(logistic.sums, (points, 1), 1.0)
    margins = y * (points @ A.T)
    slopes = -y * weights * expit(-margins[-1])
    close(sums[SCALARS, :3], np.logaddexp(0, -margins) @ weights)
    close(sums[GRADIENT, : d + 1], slopes @ A)
    close(sums[MAGNITUDE, : d + 1], np.abs(slopes) @ np.abs(A))
    close(design.gram(sums, 1.0), A.T * (weights * expit(margins[-1]) * expit(-margins[-1])) @ A)
    assert design.accesses == 1


@pytest.mark.parametrize("margin", [0.0, 1e-300, 1e-9, 0.34, 0.35, 1.0, 17.3, 36.0, 199.0, -0.7, -40.0, -1e3, -1e90])
def test_the_logistic_loss_is_right_to_the_last_digits(margin):
    sums = design_of([[margin]], [[1.0], [1.0]], intercept=False).sweep(logistic.sums, (np.ones((1, 1)), 0))
    assert sums[SCALARS, 0] == pytest.approx(np.logaddexp(0, -margin), rel=2e-15, abs=0)
    assert sums[GRADIENT, 0] == pytest.approx(-margin * expit(-margin), rel=2e-15, abs=0)


def test_a_sampled_hessian_holds_the_rows_that_it_says():
    _, X, _, y, weights = rows(60_001, 40)
    design = design_of(X, [y, weights])
    sums = design.sweep(logistic.sums, (np.zeros((1, 41)), 5), 0.2)
    assert sums[SCALARS, SAMPLED_WEIGHT] == pytest.approx(weights.sum() / 5, rel=0.05)
    assert design.gram(sums, 4.0)[-1, -1] == pytest.approx(sums[SCALARS, SAMPLED_WEIGHT])


@pytest.mark.parametrize("h", [0.05, 3.0])
@pytest.mark.parametrize(("n", "d"), SHAPES)
def test_kinked_loss_and_its_line(n, d, h):
    rng, X, A, y, weights = rows(n, d)
    theta, step = rng.standard_normal((2, d + 1)) / d**0.5
    lows, lo = (-1.0, 0.0), np.minimum(y, 0)
    design = design_of(X, [y, weights, *np.zeros((3, n))])
    sums = design.sweep(kink.kink_sums, (theta[None], lows, 0.0, kink.RESET, 1.0, h, True, 0.0), 1.0)

    def slopes(point):
        return np.clip(lo + 0.5 + (y - A @ point) / h, lo, lo + 1)

    u, hinge = slopes(theta), weights @ np.maximum(0, 1 - y * (A @ theta))
    close(sums[SCALARS, [kink.LOSS, kink.SLACK]], [hinge, hinge - weights * u @ (y - A @ theta)])
    close(sums[GRADIENT, : d + 1], -weights * u @ A)
    close(design.gram(sums, 1.0), A.T * (weights * (u > lo) * (u < lo + 1)) @ A)

    design.sweep(kink.start_line, (step[None], (lows, 1.0, h)))
    rise, bend = design.sweep(kink.line_sums, (lows, 0.3, h))[SCALARS, :2]
    later = slopes(theta + 0.3 * step)
    assert rise == pytest.approx(weights * (u - later) @ (A @ step))
    assert bend == pytest.approx(weights * (later > lo) * (later < lo + 1) @ (A @ step) ** 2 / h)
    assert design.accesses == 2


def test_the_kernels_are_right_without_wide_vectors():
    script = """
import sys, pytest
from fastlin._kernels.simd import LANES
assert LANES == 4
paths = "tests/kernels", "tests/margins/test_kernels.py"
sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", *paths, "-k", "not wide_vectors and not cache"]))
"""
    portable = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_BOUNDSCHECK": "1"}
    assert " passed" in run_python(script, **portable)
