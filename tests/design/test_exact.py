from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from fastlin._design.exact import exact_dot, margin_shortfall, round_intercept

exact = np.vectorize(Fraction)


@pytest.mark.parametrize("seed", range(20))
def test_sums_of_products_are_rounded_once(seed):
    rng = np.random.default_rng(seed)
    coef, centre = rng.standard_normal((2, 9)) * 10 ** rng.uniform(-3, 12, (2, 9))
    product = exact(coef) @ exact(centre)
    assert exact_dot(coef, centre, -float(product)) == float(product - Fraction(float(product)))
    intercept, error = round_intercept(coef, centre, 0.1, 3.0)
    wanted = Fraction(0.1) + 3 - product
    assert (intercept, error) == (float(wanted), float(Fraction(intercept) - wanted))


def test_a_vast_value_beside_a_zero_does_not_overflow():
    assert exact_dot(np.array([1e305, 2.0]), np.array([0.0, 3.0])) == 6


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_the_shortfall_is_seen_where_float64_would_miss_it(store):
    X, coef = 1e15 + np.array([[0.0, 0.0], [10, 0], [0, 30]]), np.array([0.2, 0.1])
    signs, intercept = np.array([-1.0, 1, 1]), -0.3e15 - 1
    margins = exact(signs) * (exact(X) @ exact(coef) + Fraction(intercept))
    assert margin_shortfall(store(X), signs, coef, intercept) == float(1 - margins.min()) > 0
