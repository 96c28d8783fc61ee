"""What a fit of one problem came to. A solver's trial takes a random generator and returns a Verdict."""

import time
import warnings
from typing import NamedTuple

import numpy as np

from fastlin import reference

SOLVED, UNCHECKED, UNPROVEN = "solved", "solved, but cvxpy failed", "unproven"
FAULTS = WRONG, FALSE_BOUND, NOT_FINITE, HUNG = "wrong", "false bound", "not finite", "hung"
_HANG = 30  # seconds


class Verdict(NamedTuple):
    kind: str
    details: str


def fit_quietly(model, *data):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        return model.fit(*data)


def judge(model, X, y, weights, traits):
    began = time.process_time()
    result = fit_quietly(model, X, y, weights).result_
    details = " ".join(f"{', '.join(traits)}: {type(model).__name__} {result}".split())
    if time.process_time() - began > _HANG:
        return Verdict(HUNG, details)
    if not np.isfinite([*model.coef_.ravel(), *np.ravel(model.intercept_), result.objective, result.bound]).all():
        return Verdict(NOT_FINITE, details)
    is_solved = result.status in ("optimal", "separated")
    try:
        report = reference.check(model, X, y, weights)
    except RuntimeError:
        return Verdict(UNCHECKED if is_solved else UNPROVEN, details)
    details += f" {report}"
    if result.status == "optimal":
        return Verdict(SOLVED if report.ok else WRONG, details)
    if result.bound > min(report.objective, report.reference_objective) * (1 + 1e-7):
        return Verdict(FALSE_BOUND, details)
    return Verdict(WRONG if report.violation > 1e-9 else SOLVED if is_solved else UNPROVEN, details)
