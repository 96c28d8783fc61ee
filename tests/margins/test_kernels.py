"""The kernels of the margin searches against plain NumPy."""

import numpy as np
import pytest
from scipy.optimize import nnls

from fastlin._design.tiles import new_state
from fastlin._margins.kernels.active_set import ALPHA, CONFLICT, SATISFIED
from fastlin._margins.kernels.conflicts import Rows
from fastlin._margins.plane import active_set
from fastlin._margins.search.annealing import Chain, survey_terrain


@pytest.mark.parametrize("d", [1, 3, 8, 19])
def test_the_active_set_finds_the_shortest_v_or_a_true_conflict(d):
    rng = np.random.default_rng(d)
    signs = np.resize([1.0, -1.0], 45)
    Z = rng.standard_normal((45, d)) + 5 * signs[:, None]
    needs, columns = rng.uniform(0.5, 2, 45), active_set.signed_columns(Z.__getitem__, signs, d)
    # Every pair of opposite rows gives a constraint free of b, and least distance is non-negative least squares.
    pairs = np.array([[*(Z[i] - Z[k]), needs[i] + needs[k]] for i in range(0, 45, 2) for k in range(1, 45, 2)])
    residual = pairs.T @ nnls(pairs.T, np.eye(d + 1)[d])[0] - np.eye(d + 1)[d]
    shortest = -residual[:d] / residual[d]

    outcome, theta = active_set.solve(columns, needs, active_set.empty_set(45, d, True), np.inf)
    assert outcome == SATISFIED
    np.testing.assert_allclose(theta[:d], shortest, atol=1e-9)

    active, limit = active_set.empty_set(45, d, True), 0.99 * np.linalg.norm(shortest)
    assert active_set.solve(columns, needs, active, limit)[0] == CONFLICT
    held, alpha = active.members[: active.members[-1]], active.table[ALPHA, : active.members[-1]]
    assert alpha.min() >= 0
    assert alpha @ signs[held] == pytest.approx(0, abs=1e-12)
    assert alpha @ needs[held] > limit * np.linalg.norm(columns[:d, held] @ alpha)


@pytest.mark.parametrize(("limit", "allowance"), [(np.inf, np.inf), (2.0, np.inf), (np.inf, 4.0), (3.0, 4.0)])
def test_annealing_reports_the_true_objective_of_a_feasible_model(limit, allowance):
    rng = np.random.default_rng(0)
    signs, state = np.resize([1.0, -1.0], 300), new_state(2, 301)
    state[:, :300] = np.ones(300), rng.dirichlet(np.ones(300))
    Z = rng.standard_normal((300, 3)) + 0.6 * signs[:, None]
    rows = Rows(active_set.signed_columns(Z.__getitem__, signs, 3), state, limit, allowance)
    terrain = survey_terrain(rows, np.zeros(4), True)
    objective, theta, _ = Chain(rows, terrain, 0).job(1 << 24, 1.0)()
    assert objective == pytest.approx(state[1] @ (theta @ rows.columns < 1))
    assert objective < state[1] @ (terrain.start @ rows.columns < 1)
    assert np.linalg.norm(theta[:3]) <= limit
    assert (1 - theta @ rows.columns).max() <= allowance
