"""Figures of models and data. Each function draws on `ax`, or on new axes, and returns them."""

from .fits import boosting, coefficients, convergence, cv_curve, path, roc, scorecard
from .hashing import collisions
from .scatter import boundaries, pairs

__all__ = [
    "boosting",
    "boundaries",
    "coefficients",
    "collisions",
    "convergence",
    "cv_curve",
    "pairs",
    "path",
    "roc",
    "scorecard",
]
