"""Problems for the margin classifiers, and their answers by other means."""

import itertools
from fractions import Fraction

import numpy as np

from fastlin import Ball, MinErrorClassifier

from .helpers import awkward_columns, random_ellipsoid


def separable_classes(rng, n, d):
    X, signal = awkward_columns(rng, n, d)
    X[:, 0] = signal * 10 ** rng.uniform(-1, 1) + X[:, -1] * (d > 1)
    middle = (signal.min() + signal.max()) / 2 if rng.random() < 0.2 else np.median(signal) + 1e-3
    return X, (signal > middle).astype(int)


def grid_classes(rng, n, d, side=4):
    y = rng.integers(2, size=n)
    y[:2] = 0, 1
    return rng.integers(side, size=(n, d)), y


def random_error_problem(seed, n):
    """A model, X, y and weights, with any mix of ties, constraints, big M and intercept."""
    rng = np.random.default_rng(seed)
    d = rng.integers(1, 4)
    X, y = grid_classes(rng, n, d)
    if rng.random() < 0.6:
        X = rng.standard_normal((n, d)) + 0.7 * y[:, None]
    model = MinErrorClassifier(
        constraints=[None, Ball(float(rng.choice([0.5, 1, 2, 5]))), random_ellipsoid(rng, d)][rng.integers(3)],
        max_violation=[None, 1.5, 2, 4, 100][rng.integers(5)],
        class_weight=[None, "balanced"][rng.integers(2)],
        fit_intercept=bool(rng.random() < 0.8),
    )
    return model, X, y, [None, rng.integers(1, 4, n), rng.uniform(0.1, 3, n)][rng.integers(3)]


def recount(model, X, y, weights=None):
    margins = (2 * np.asarray(y) - 1) * (X @ model.coef_[0] + model.intercept_[0])
    return np.sum((margins < 1) * (1 if weights is None else weights))


def fewest_errors_in_the_plane(X, y, weights, radius):
    """Exact, in integers, for whole-numbered points of the plane. A radius of None is no constraint.

    The widest plane for the best rows is at right angles to the line through two rows or along it. For that normal u,
    rows can be kept with ‖w‖ ≤ radius when the classes are 2‖u‖/radius apart along it.
    """
    best = min(weights[y == 0].sum(), weights[y == 1].sum())
    steps = {tuple(a - b) for a, b in itertools.permutations(X, 2)} - {(0, 0)}
    for u in steps | {(-b, a) for a, b in steps}:
        scores, square = X @ u, int(np.dot(u, u))
        for low, high in itertools.combinations(np.unique(scores).tolist(), 2):
            if radius is None or (high - low) ** 2 * Fraction(radius) ** 2 >= 4 * square:
                best = min(best, weights[np.where(y == 1, scores < high, scores > low)].sum())
    return best
