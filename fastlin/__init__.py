"""Linear models, solved fast and with a proof of optimality."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import reference
    from ._models.bayesian import BayesianRidge
    from ._models.classifiers import HingeClassifier, LogisticRegression
    from ._models.elastic_net import ElasticNet, Lasso
    from ._models.elastic_net_cv import ElasticNetCV, LassoCV
    from ._models.paths import augment_to_lasso, enet_path, lasso_path
    from ._models.quantile import QuantileRegressor
    from ._models.ridge import Ridge, RidgeCV
    from ._problem.constraints import Ball, Ellipsoid, InfeasibleError
    from ._problem.linear_constraints import CoefBounds, CoefConstraint, MaxShare
    from ._problem.result import Result
    from ._report import evaluate, summary

# Each name is imported when it is first used: scikit-learn and Numba take seconds to load.
_HOMES = {
    "Ball": "._problem.constraints",
    "BayesianRidge": "._models.bayesian",
    "CoefBounds": "._problem.linear_constraints",
    "CoefConstraint": "._problem.linear_constraints",
    "ElasticNet": "._models.elastic_net",
    "ElasticNetCV": "._models.elastic_net_cv",
    "Ellipsoid": "._problem.constraints",
    "HingeClassifier": "._models.classifiers",
    "InfeasibleError": "._problem.constraints",
    "Lasso": "._models.elastic_net",
    "LassoCV": "._models.elastic_net_cv",
    "LogisticRegression": "._models.classifiers",
    "MaxShare": "._problem.linear_constraints",
    "QuantileRegressor": "._models.quantile",
    "Result": "._problem.result",
    "Ridge": "._models.ridge",
    "RidgeCV": "._models.ridge",
    "augment_to_lasso": "._models.paths",
    "enet_path": "._models.paths",
    "evaluate": "._report",
    "lasso_path": "._models.paths",
    "summary": "._report",
}

__all__ = [
    "Ball",
    "BayesianRidge",
    "CoefBounds",
    "CoefConstraint",
    "ElasticNet",
    "ElasticNetCV",
    "Ellipsoid",
    "HingeClassifier",
    "InfeasibleError",
    "Lasso",
    "LassoCV",
    "LogisticRegression",
    "MaxShare",
    "QuantileRegressor",
    "Result",
    "Ridge",
    "RidgeCV",
    "augment_to_lasso",
    "enet_path",
    "evaluate",
    "lasso_path",
    "reference",
    "summary",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'fastlin' has no attribute {name!r}")
    if name not in _HOMES:
        return import_module(f".{name}", __name__)
    value = globals()[name] = getattr(import_module(_HOMES[name], __name__), name)
    return value


def __dir__() -> list[str]:
    return __all__
