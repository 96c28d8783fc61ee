"""Linear models, solved fast and with a proof of optimality."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import plot, reference
    from ._hashing.bits import pack_bits, unpack_bits
    from ._hashing.index import HashIndex, unique_rows
    from ._hashing.linear_hash import GF2Hash, code_bits_needed
    from ._inference import inference, refit_intercept
    from ._models.bayesian import BayesianRidge
    from ._models.boosting import AdaBoostClassifier
    from ._models.classifiers import HingeClassifier, LogisticRegression
    from ._models.elastic_net import ElasticNet, Lasso
    from ._models.elastic_net_cv import ElasticNetCV, LassoCV
    from ._models.hard_margin import HardMarginClassifier, NotSeparableError
    from ._models.min_error import MinErrorClassifier
    from ._models.paths import augment_to_lasso, enet_path, lasso_path
    from ._models.quantile import QuantileRegressor
    from ._models.ridge import Ridge, RidgeCV
    from ._problem.constraints import Ball, Ellipsoid, InfeasibleError
    from ._problem.linear_constraints import CoefBounds, CoefConstraint, MaxShare
    from ._problem.result import Result
    from ._report import evaluate, summary
    from ._storage import load, save
    from ._warm_up import warm_up

# Each name is imported when it is first used: scikit-learn and Numba take seconds to load.
_NAMES = {
    "._hashing.bits": ["pack_bits", "unpack_bits"],
    "._hashing.index": ["HashIndex", "unique_rows"],
    "._hashing.linear_hash": ["GF2Hash", "code_bits_needed"],
    "._inference": ["inference", "refit_intercept"],
    "._models.bayesian": ["BayesianRidge"],
    "._models.boosting": ["AdaBoostClassifier"],
    "._models.classifiers": ["HingeClassifier", "LogisticRegression"],
    "._models.elastic_net": ["ElasticNet", "Lasso"],
    "._models.elastic_net_cv": ["ElasticNetCV", "LassoCV"],
    "._models.hard_margin": ["HardMarginClassifier", "NotSeparableError"],
    "._models.min_error": ["MinErrorClassifier"],
    "._models.paths": ["augment_to_lasso", "enet_path", "lasso_path"],
    "._models.quantile": ["QuantileRegressor"],
    "._models.ridge": ["Ridge", "RidgeCV"],
    "._problem.constraints": ["Ball", "Ellipsoid", "InfeasibleError"],
    "._problem.linear_constraints": ["CoefBounds", "CoefConstraint", "MaxShare"],
    "._problem.result": ["Result"],
    "._report": ["evaluate", "summary"],
    "._storage": ["load", "save"],
    "._warm_up": ["warm_up"],
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names}
_EXTRAS = ["plot", "reference"]  # modules that need optional packages, and so stay out of __all__

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _EXTRAS:
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'fastlin' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOMES[name], __name__), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, *_EXTRAS]
