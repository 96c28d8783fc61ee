"""A loss and its estimator, written as docs/code.md tells a newcomer to."""

import math

import numpy as np
from scipy.special import xlogy

from fastlin._kernels.exponential import exp_minus
from fastlin._kernels.simd import maximum, minimum
from fastlin._kernels.smooth import smooth_passes
from fastlin._losses.loss import SmoothLoss
from fastlin._models.base import LinearRegressor
from fastlin._models.checks import check_limits
from fastlin._models.training import observe
from fastlin._solvers.solve import solve


@smooth_passes
def poisson(target, score):
    """exp(s) − t·s, plus t² to keep it above 0: a strip has no logarithm for the deviance."""
    mean = exp_minus(maximum(0.0 - score, -300.0), 200.0)
    return mean - target * minimum(score, 300.0) + target * target, mean - target, mean


class Poisson(SmoothLoss):
    passes = poisson
    growth = 1.0

    def duals(self, targets, duals):
        mean = targets - duals
        return mean - xlogy(mean, mean) + targets**2

    def box(self, targets):
        return -np.inf, targets

    def best_score(self, sums):
        return math.log(sums.above)


class PoissonRegressor(LinearRegressor):
    def __init__(self, alpha=0.0, l1_ratio=0.0, constraints=None, tol=1e-10, n_jobs=None):
        self.alpha, self.l1_ratio, self.constraints, self.tol, self.n_jobs = alpha, l1_ratio, constraints, tol, n_jobs

    def fit(self, X, y, sample_weight=None):
        data = observe(X, y, sample_weight, True, self.n_jobs)
        penalty = self._penalty(data, self.alpha, self.l1_ratio)
        return self._keep(X, solve(data, Poisson(), penalty, check_limits(True, self.tol, 100)))
