"""One file format for every model, hash and index: a ZIP of one JSON manifest and NumPy arrays. It holds no code."""

import json
import math
import os
import sys
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from inspect import signature
from typing import Any

import numpy as np

import fastlin

from ._files import replacing
from ._runtime.memory import require_memory

FORMAT, VERSION = "fastlin", 2
_MANIFEST = "manifest.json"
_GROWTH = {"GF2Hash": 10, "HashIndex": 4}  # memory for each byte of a file: bits are unpacked, and keys indexed

_CONSTRAINTS = ("Ball", "CoefBounds", "CoefConstraint", "Ellipsoid", "MaxShare")
_CLASSIFIERS = (
    "AdaBoostClassifier",
    "HardMarginClassifier",
    "HingeClassifier",
    "LogisticRegression",
    "MinErrorClassifier",
)
_REGRESSORS = (
    "BayesianRidge",
    "ElasticNet",
    "ElasticNetCV",
    "Lasso",
    "LassoCV",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
)
_SPLITTERS = (
    *("KFold", "RepeatedKFold", "ShuffleSplit", "TimeSeriesSplit", "PredefinedSplit", "LeaveOneOut", "LeavePOut"),
    *("GroupKFold", "GroupShuffleSplit", "LeaveOneGroupOut", "LeavePGroupsOut"),
)
_MODELS = (*_CLASSIFIERS, *_REGRESSORS)
_WHOLES = (*_MODELS, "GF2Hash", "HashIndex")


def _class(name: str) -> Any:
    """The only classes that a file can name."""
    if name in _SPLITTERS:
        from sklearn import model_selection

        return getattr(model_selection, name)
    if name == "MaxViolation":
        from ._margins.max_violation import MaxViolation

        return MaxViolation
    return getattr(fastlin, name) if name in (*_WHOLES, *_CONSTRAINTS, "Result") else None


def _arguments(value: Any) -> dict[str, Any]:
    """What an object is made from."""
    if type(value).__name__ == "GF2Hash":
        return {"bits": np.packbits(value.matrix, axis=1), "n_bits": value.n_bits}
    if type(value).__name__ == "HashIndex":
        return {"words": value.words, "n_bits": value.n_bits}
    if type(value).__name__ == "Ellipsoid":  # whose attributes are without their labels
        return dict(zip(value._fields, value._arguments(), strict=True))
    held = getattr(value, "cvargs", {}) | vars(value)  # a repeated splitter keeps some for the one that it repeats
    return {name: held[name] if name in held else getattr(value, name) for name in signature(type(value)).parameters}


def _encode(value: Any, arrays: list[np.ndarray], place: str) -> Any:
    def each(items: Any) -> list[Any]:
        return [_encode(item, arrays, place) for item in items]

    if isinstance(value, np.ndarray | np.generic):
        if value.dtype == object:
            return {"objects": each(value.ravel()), "shape": value.shape}
        arrays.append(np.asarray(value))
        return {"array" if isinstance(value, np.ndarray) else "scalar": len(arrays) - 1}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | range | tuple):
        return {"tuple": each(value)} if isinstance(value, tuple) else each(value)
    if isinstance(value, Mapping):
        return {"dict": [each(pair) for pair in value.items()]}
    if "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].Series | sys.modules["pandas"].DataFrame):
        return {"labelled": _encode(value.to_numpy(), arrays, place), "labels": each(value.axes)}
    if "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].Index):
        return each(value.tolist())
    name = type(value).__name__
    if _class(name) is not type(value):
        what = (
            "a function or a model of another library" if callable(value) or hasattr(value, "predict") else f"a {name}"
        )
        raise TypeError(
            f"{place} holds {what}, which cannot be saved: a file holds data only, and loading runs no code."
        )
    fitted = {key: item for key, item in vars(value).items() if _is_fitted(key)} if name in _MODELS else {}
    parts = {"arguments": _arguments(value), "attributes": fitted}
    return {"class": name} | {
        part: {key: _encode(item, arrays, f"{name}.{key}") for key, item in items.items()}
        for part, items in parts.items()
    }


def _is_fitted(attribute: str) -> bool:
    return attribute.endswith("_") and not attribute.startswith("_")


def _decode(item: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(item, list):
        return [_decode(part, archive) for part in item]
    if not isinstance(item, dict):
        return item
    match item:
        case {"array": int(number)} | {"scalar": int(number)}:
            with archive.open(f"{number}.npy") as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
                member.read()  # to the end, where the checksum is tested
            return array if "array" in item else array[()]
        case {"objects": list(values), "shape": list(shape)}:
            return np.fromiter(_decode(values, archive), object).reshape(shape)
        case {"float": str(text)}:
            return float(text)
        case {"tuple": list(values)}:
            return tuple(_decode(values, archive))
        case {"dict": list(pairs)}:
            return dict(_decode(pairs, archive))
        case {"labelled": values, "labels": list(axes)}:
            import pandas as pd

            labels = (pd.Index(axis, tupleize_cols=False) for axis in _decode(axes, archive))
            return (pd.Series if len(axes) == 1 else pd.DataFrame)(_decode(values, archive), *labels)
        case {"class": str(name), "arguments": dict(arguments), "attributes": dict(attributes)} if _class(name):
            arguments, attributes = (
                {k: _decode(v, archive) for k, v in part.items()} for part in (arguments, attributes)
            )
            return _build(name, arguments, attributes)
    raise ValueError(f"it holds something unknown, {str(item)[:60]}")


def _build(name: str, arguments: dict[str, Any], attributes: dict[str, Any]) -> Any:
    if name == "GF2Hash":
        return _class(name).from_matrix(np.unpackbits(arguments["bits"], axis=1)[:, : arguments["n_bits"]])
    value = _class(name)(**arguments)
    if attributes:
        if name not in _MODELS or not all(map(_is_fitted, attributes)) or not _fit_together(attributes):
            raise ValueError(f"the attributes of its {name} do not fit together")
        vars(value).update(attributes)
    return value


def _fit_together(attributes: dict[str, Any]) -> bool:
    """Kernels check no bounds, so the sizes that they rely on are checked here."""
    if "step_starts_" in attributes:
        starts, uppers = attributes["step_starts_"], attributes["step_uppers_"]
        sizes_agree = starts.shape == (attributes["n_features_in_"] + 1,) == (attributes["missing_points_"].size + 1,)
        spans_steps = starts[0] == 0 and (np.diff(starts) > 0).all() and (starts[-1],) == uppers.shape
        return (
            sizes_agree
            and spans_steps
            and uppers.shape == attributes["step_points_"].shape
            and (uppers[starts[1:] - 1] == np.inf).all()
        )
    if "members_" in attributes:
        members = attributes["members_"]
        size = len(attributes["pool_"]) if isinstance(attributes["pool_"], list) else attributes["n_features_in_"]
        return members.shape == attributes["estimator_weights_"].shape and ((members >= 0) & (members < size)).all()
    return attributes["coef_"].size == attributes["n_features_in_"]


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model, a GF2Hash or a HashIndex. If that fails, any file that was there stays whole."""
    name = type(model).__name__
    if name not in _WHOLES or _class(name) is not type(model):
        advice = " Save the last step of a Pipeline, or pickle the whole." if name == "Pipeline" else ""
        raise TypeError(f"save takes one of fastlin's models, hashes or indexes, not {type(model)}.{advice}")
    if name in _MODELS and not hasattr(model, "n_features_in_"):
        raise ValueError(f"This {name} is not fitted yet. Call fit first.")
    arrays: list[np.ndarray] = []
    manifest = json.dumps(
        {"format": FORMAT, "version": VERSION, "content": _encode(model, arrays, name)}, allow_nan=False
    )

    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), manifest)
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


@contextmanager
def _damage_reported(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # zipfile, json and NumPy answer damage with almost any kind
        raise ValueError(f"{path} is not a fastlin file, or is damaged or cut short: {error}") from error


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote."""
    with open(path, "rb") as file:
        with _damage_reported(path):
            archive = zipfile.ZipFile(file)
            if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
                raise ValueError("it is compressed")
            manifest = json.loads(archive.read(_MANIFEST))
            if manifest["format"] != FORMAT:
                raise ValueError("it is another program's")
            is_newer = manifest["version"] > VERSION
            growth = 1 if is_newer else _GROWTH.get(manifest["content"]["class"], 1)
        if is_newer:
            raise ValueError(
                f"{path} has format version {manifest['version']}, but this fastlin reads up to {VERSION}. Upgrade it."
            )
        require_memory(growth * os.path.getsize(path), f"Loading {path}", "Free some, or use a larger machine.")
        with _damage_reported(path):
            return _decode(manifest["content"], archive)
