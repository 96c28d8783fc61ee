"""Each loss against its formula, its own differences and Fenchel's inequality."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

from fastlin._design.observations import Observations
from fastlin._input.reading import as_table
from fastlin._input.table import ALL_ROWS
from fastlin._losses.logistic import Logistic
from fastlin._losses.loss import SmoothLoss
from fastlin._losses.piecewise_linear import Hinge, Pinball
from fastlin._losses.squares import Squares
from fastlin._solvers.problem import mean_loss

from ..helpers import quick
from .poisson import Poisson

N = 45


def signs(rng):
    return np.append([-1.0, 1.0], rng.choice([-1.0, 1.0], N - 2))


# A loss, how to draw its targets, and its formula.
CASES = {
    "logistic": (Logistic(), signs, lambda t, s: np.logaddexp(0, -t * s)),
    "squares": (Squares(), lambda rng: rng.normal(5, 2, N), lambda t, s: (t - s) ** 2 / 2),
    "poisson": (Poisson(), lambda rng: rng.poisson(2.0, N) * 1.0, lambda t, s: np.exp(s) - t * s + t**2),
    "hinge": (Hinge(), signs, lambda t, s: np.maximum(1 - t * s, 0)),
    "pinball": (Pinball(0.8), lambda rng: rng.normal(5, 2, N), lambda t, s: np.maximum(0.8 * (t - s), 0.2 * (s - t))),
}
SMOOTH = [name for name, (loss, *_) in CASES.items() if isinstance(loss, SmoothLoss)]
seeds = given(seed=st.integers(0, 10**6))


def drawn(name, seed):
    (loss, draw, formula), rng = CASES[name], np.random.default_rng(seed)
    return loss, formula, draw(rng), 3 * rng.standard_normal(N), rng


@pytest.mark.parametrize("name", SMOOTH)
@quick
@seeds
def test_derivatives_are_those_of_the_formula_and_the_curvature_grows_no_faster_than_stated(name, seed):
    loss, formula, t, s, _ = drawn(name, seed)
    (values, slopes, curvatures), h = loss.derivatives(t, s), 1e-5
    rates = (loss.derivatives(t, s + h) - loss.derivatives(t, s - h)) / (2 * h)
    np.testing.assert_allclose(values, formula(t, s), rtol=1e-13)
    np.testing.assert_allclose([slopes, curvatures], rates[:2], rtol=1e-6, atol=1e-8)
    assert (np.abs(rates[2]) <= loss.growth * curvatures * (1 + 1e-6)).all()


@pytest.mark.parametrize("name", CASES)
@quick
@seeds
def test_the_dual_lies_below_the_loss_and_touches_it_at_the_slope(name, seed):
    loss, formula, t, s, rng = drawn(name, seed)
    anywhere = np.clip(rng.standard_normal(N), *loss.box(t))
    assert (loss.duals(t, anywhere) - anywhere * s <= loss.values(t, s) + 1e-12).all()
    tangent = np.clip((formula(t, s - 1e-7) - formula(t, s + 1e-7)) / 2e-7, *loss.box(t))
    np.testing.assert_allclose(loss.duals(t, tangent) - tangent * s, formula(t, s), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("seed", range(3))
def test_the_constant_fit_is_the_best_and_the_pass_gives_the_mean_loss(name, seed):
    loss, formula, t, s, rng = drawn(name, seed)
    weights = rng.dirichlet(np.ones(N))
    data = Observations.of(as_table(s[:, None]), ALL_ROWS, t, weights, True, 1)
    rows = data.row_state(loss)
    b, objective = loss.constant_fit(rows.sums, True)
    best = minimize_scalar(lambda c: weights @ formula(t, c), (-1, 3), tol=1e-12).fun
    assert [objective, weights @ formula(t, b + rows.shift)] == pytest.approx([best, best], rel=1e-9)
    tiles = data.tiles(rows)[0]
    assert mean_loss(tiles, loss, np.array([1.0, tiles.centre[0] - rows.shift])) == pytest.approx(
        weights @ formula(t, s)
    )
