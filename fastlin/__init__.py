"""Linear models, solved fast and with a proof of optimality."""

# joblib needs these two, which cannot be imported by a thread that outlives the main one.
import concurrent.futures.process
import concurrent.futures.thread  # noqa: F401
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # `as` tells a type checker that the name is public
    from . import plot as plot
    from . import reference as reference
    from ._boosting.model import AdaBoostClassifier as AdaBoostClassifier
    from ._hashing.bits import pack_bits as pack_bits
    from ._hashing.bits import unpack_bits as unpack_bits
    from ._hashing.collisions import colliding_pairs as colliding_pairs
    from ._hashing.index import HashIndex as HashIndex
    from ._hashing.index import unique_rows as unique_rows
    from ._hashing.linear_hash import GF2Hash as GF2Hash
    from ._hashing.linear_hash import code_bits_needed as code_bits_needed
    from ._margins.hard_margin import HardMarginClassifier as HardMarginClassifier
    from ._margins.hard_margin import NotSeparableError as NotSeparableError
    from ._margins.min_error import MinErrorClassifier as MinErrorClassifier
    from ._models.bayesian import BayesianRidge as BayesianRidge
    from ._models.classifiers import HingeClassifier as HingeClassifier
    from ._models.classifiers import LogisticRegression as LogisticRegression
    from ._models.elastic_net import ElasticNet as ElasticNet
    from ._models.elastic_net import Lasso as Lasso
    from ._models.elastic_net_cv import ElasticNetCV as ElasticNetCV
    from ._models.elastic_net_cv import LassoCV as LassoCV
    from ._models.paths import augment_to_lasso as augment_to_lasso
    from ._models.paths import enet_path as enet_path
    from ._models.paths import lasso_path as lasso_path
    from ._models.quantile import QuantileRegressor as QuantileRegressor
    from ._models.ridge import Ridge as Ridge
    from ._models.ridge import RidgeCV as RidgeCV
    from ._penalties.constraints import Ball as Ball
    from ._penalties.constraints import Ellipsoid as Ellipsoid
    from ._penalties.constraints import InfeasibleError as InfeasibleError
    from ._penalties.linear_constraints import CoefBounds as CoefBounds
    from ._penalties.linear_constraints import CoefConstraint as CoefConstraint
    from ._penalties.linear_constraints import MaxShare as MaxShare
    from ._reports.inference import inference as inference
    from ._reports.inference import refit_intercept as refit_intercept
    from ._reports.tables import evaluate as evaluate
    from ._reports.tables import summary as summary
    from ._saving import load as load
    from ._saving import save as save
    from ._solvers.result import Result as Result
    from ._warm_up import warm_up as warm_up

# Each name is imported when it is first used: scikit-learn and Numba take seconds to load.
_NAMES = {
    "._hashing.bits": ["pack_bits", "unpack_bits"],
    "._hashing.collisions": ["colliding_pairs"],
    "._hashing.index": ["HashIndex", "unique_rows"],
    "._hashing.linear_hash": ["GF2Hash", "code_bits_needed"],
    "._reports.inference": ["inference", "refit_intercept"],
    "._models.bayesian": ["BayesianRidge"],
    "._boosting.model": ["AdaBoostClassifier"],
    "._models.classifiers": ["HingeClassifier", "LogisticRegression"],
    "._models.elastic_net": ["ElasticNet", "Lasso"],
    "._models.elastic_net_cv": ["ElasticNetCV", "LassoCV"],
    "._margins.hard_margin": ["HardMarginClassifier", "NotSeparableError"],
    "._margins.min_error": ["MinErrorClassifier"],
    "._models.paths": ["augment_to_lasso", "enet_path", "lasso_path"],
    "._models.quantile": ["QuantileRegressor"],
    "._models.ridge": ["Ridge", "RidgeCV"],
    "._penalties.constraints": ["Ball", "Ellipsoid", "InfeasibleError"],
    "._penalties.linear_constraints": ["CoefBounds", "CoefConstraint", "MaxShare"],
    "._solvers.result": ["Result"],
    "._reports.tables": ["evaluate", "summary"],
    "._saving": ["load", "save"],
    "._warm_up": ["warm_up"],
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names}
_EXTRAS = ["plot", "reference"]  # modules that need optional packages, and so stay out of __all__ and dir()

__all__ = sorted(_HOMES)

# A pickle names the module that a class lived in. These are gone, and this one finds their classes.
for _former in (
    *("_problem", "_problem.constraints", "_problem.linear_constraints", "_problem.result"),
    *("_models.boosting", "_models.hard_margin", "_models.min_error"),
):
    sys.modules[f"{__name__}.{_former}"] = sys.modules[__name__]


def _import_name(name: str) -> Any:
    if name in _EXTRAS:
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'fastlin' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOMES[name], __name__), name)
    return value


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # which would then accept any misspelt name
    __getattr__ = _import_name
