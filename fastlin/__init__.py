"""Linear models, solved fast and with a proof of optimality."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import reference
    from ._models.classifiers import HingeClassifier, LogisticRegression
    from ._models.hard_margin import HardMarginClassifier, NotSeparableError
    from ._models.min_error import MinErrorClassifier
    from ._problem.constraints import Ball, Ellipsoid, InfeasibleError
    from ._problem.result import Result
    from ._report import evaluate, summary

# Each name is imported when it is first used: scikit-learn and Numba take seconds to load.
_HOMES = {
    "Ball": "._problem.constraints",
    "Ellipsoid": "._problem.constraints",
    "HardMarginClassifier": "._models.hard_margin",
    "HingeClassifier": "._models.classifiers",
    "InfeasibleError": "._problem.constraints",
    "LogisticRegression": "._models.classifiers",
    "MinErrorClassifier": "._models.min_error",
    "NotSeparableError": "._models.hard_margin",
    "Result": "._problem.result",
    "evaluate": "._report",
    "summary": "._report",
}

__all__ = [
    "Ball",
    "Ellipsoid",
    "HardMarginClassifier",
    "HingeClassifier",
    "InfeasibleError",
    "LogisticRegression",
    "MinErrorClassifier",
    "NotSeparableError",
    "Result",
    "evaluate",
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
