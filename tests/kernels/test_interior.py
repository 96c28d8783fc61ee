import numba
import numpy as np
import pytest
from scipy.optimize import linprog

from fastlin import QuantileRegressor
from fastlin._kernels.simd import STRIP
from fastlin._kernels.triangular import solve_factored
from fastlin._solvers.kinked import descent as kink

from ..helpers import noisy_targets


@numba.njit
def solve_from_python(factor, p, vectors):
    solve_factored(factor, p, vectors, 0)


@pytest.mark.parametrize("p", [1, 7, 32, 33, 70])
def test_a_factored_solve_equals_numpys(p):
    rng = np.random.default_rng(p)
    root, wanted = rng.standard_normal((p + 5, p)), rng.standard_normal(p)
    factor, vectors = np.zeros((p, p + 2 * STRIP)), np.zeros((1, p + 2 * STRIP))
    factor[:, :p], vectors[0, :p] = np.linalg.cholesky(root.T @ root).T, wanted
    solve_from_python(factor, p, vectors)
    np.testing.assert_allclose(vectors[0, :p], np.linalg.solve(root.T @ root, wanted), rtol=1e-8)


@pytest.mark.parametrize(("n", "d"), [(5, 1), (33, 7), (300, 31), (257, 40)])
def test_the_path_ends_at_the_linear_programs_optimum(n, d, monkeypatch):
    monkeypatch.delattr(kink, "_warm_rounds")
    X, y = noisy_targets(n, d)
    dual = linprog(-y, A_eq=np.c_[X, np.ones(n)].T, b_eq=np.zeros(d + 1), bounds=(-0.7, 0.3))
    assert QuantileRegressor(quantile=0.3).fit(X, y).result_.objective == pytest.approx(-dual.fun / n, rel=1e-10)
