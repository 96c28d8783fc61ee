"""Linear models, solved fast and with a proof of optimality."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import reference
    from ._hashing.bits import pack_bits, unpack_bits
    from ._hashing.index import HashIndex, unique_rows
    from ._hashing.linear_hash import GF2Hash, code_bits_needed
    from ._models.classifiers import HingeClassifier, LogisticRegression
    from ._problem.constraints import Ball, Ellipsoid, InfeasibleError
    from ._problem.result import Result
    from ._report import evaluate, summary

# Each name is imported when it is first used: scikit-learn and Numba take seconds to load.
_HOMES = {
    "Ball": "._problem.constraints",
    "Ellipsoid": "._problem.constraints",
    "GF2Hash": "._hashing.linear_hash",
    "HashIndex": "._hashing.index",
    "HingeClassifier": "._models.classifiers",
    "InfeasibleError": "._problem.constraints",
    "LogisticRegression": "._models.classifiers",
    "Result": "._problem.result",
    "code_bits_needed": "._hashing.linear_hash",
    "evaluate": "._report",
    "pack_bits": "._hashing.bits",
    "summary": "._report",
    "unique_rows": "._hashing.index",
    "unpack_bits": "._hashing.bits",
}

__all__ = [
    "Ball",
    "Ellipsoid",
    "GF2Hash",
    "HashIndex",
    "HingeClassifier",
    "InfeasibleError",
    "LogisticRegression",
    "Result",
    "code_bits_needed",
    "evaluate",
    "pack_bits",
    "reference",
    "summary",
    "unique_rows",
    "unpack_bits",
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
