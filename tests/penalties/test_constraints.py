import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastlin import Ball, Ellipsoid, HingeClassifier, InfeasibleError

from ..helpers import noisy_classes, quick, random_ellipsoid


def test_constraints_are_immutable_values():
    sigma = np.diag([1.0, 2.0])
    ellipsoid = Ellipsoid(sigma)
    sigma[0, 0] = 5
    same = [
        Ellipsoid([[1, -0.0], [-0.0, 2]], [0, 0]),
        copy.deepcopy(ellipsoid),
        pickle.loads(pickle.dumps(ellipsoid)),
    ]
    assert {ellipsoid, *same, Ball(), Ball(1), Ball(2), Ellipsoid(sigma)} == {
        ellipsoid,
        Ball(),
        Ball(2),
        Ellipsoid(sigma),
    }
    assert ellipsoid != Ellipsoid(sigma)
    with pytest.raises(AttributeError, match="immutable"):
        Ball().radius = 2
    with pytest.raises(ValueError, match="read-only"):
        same[-1].sigma[0, 0] = 3


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Ellipsoid(np.diag([1, -1])), "positive definite"),
        (lambda: Ellipsoid(np.ones((2, 2))), "positive definite"),
        (lambda: Ellipsoid([[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: Ellipsoid(np.ones((2, 3))), "square"),
        (lambda: Ellipsoid(np.eye(2), [1, 2, 3]), "c as long"),
        (lambda: Ellipsoid([[np.nan]]), "finite"),
        (lambda: Ball(np.nan), "radius"),
        (lambda: Ball("1"), "radius"),
        (lambda: Ball().project([np.inf]), "finite"),
        (
            lambda: HingeClassifier(constraints=Ellipsoid(np.eye(3))).fit(*noisy_classes()),
            "3 features, but there are 4",
        ),
        (lambda: HingeClassifier(constraints=1.0).fit(*noisy_classes()), "constraints must be"),
    ],
)
def test_bad_constraints_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_negative_radius_is_infeasible():
    with pytest.raises(InfeasibleError, match="empty"):
        Ball(-1)


def test_known_projections():
    np.testing.assert_allclose(Ball(5).project([6, -8]), [3, -4])
    np.testing.assert_array_equal(Ball(5).project([1, 2]), [1, 2])
    np.testing.assert_allclose(Ellipsoid(np.eye(2), [-2, 0]).project([4, 3]), [2, 1])


@quick
@given(seed=st.integers(0, 10**6), d=st.integers(1, 12), size=st.floats(-3, 8))
def test_a_projection_is_inside_and_leaves_along_the_normal(seed, d, size):
    rng = np.random.default_rng(seed)
    ellipsoid, point = random_ellipsoid(rng, d), rng.standard_normal(d) * 10**size
    nearest = ellipsoid.project(point)

    def level(w):
        return w @ ellipsoid.sigma @ w + ellipsoid.c @ w

    if level(point) <= 1:
        np.testing.assert_array_equal(nearest, point)
    else:
        normal, away = 2 * ellipsoid.sigma @ nearest + ellipsoid.c, point - nearest
        assert level(nearest) == pytest.approx(1, abs=1e-9)
        np.testing.assert_allclose(away / np.linalg.norm(away), normal / np.linalg.norm(normal), atol=1e-7)
