"""The minimum-error classifier."""

import math
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from .._models.base import BinaryClassifier, LinearModel, keep_columns
from .._models.checks import check_limits, is_number, require
from .._penalties.constraints import BINDING, Constraint, QuadricConstraint, as_constraints
from .._penalties.features import Features
from .._runtime.threads import serial_blas
from .._solvers.result import Progress, Result
from .data import MarginData, margin_classes, margin_data, tied_columns
from .error_count import ErrorCount, Model
from .max_violation import MaxViolation
from .search.rounds import Search, compile_kernels

_WHOLE = 1e-13
_FIRST_SHARE = 0.95  # of the time, at which a long round is cut short while the last step has yet to be timed
_RESERVE = 1.5  # times the last step's duration: it varies, and the round before it may end late


class MinErrorClassifier(BinaryClassifier, LinearModel):
    """The plane with the fewest errors: minimises Σℓᵢ·[yᵢf(xᵢ) < 1] subject to 1 − yᵢf(xᵢ) ≤ max_violation.

    With neither a constraint nor `max_violation` it counts misclassified rows. The model returned has the widest
    margin on the rows that it keeps. The problem is NP-hard: expect a proof for up to a few hundred noisy rows, and
    past that the best model found within `time_limit`, with a true bound.

    Parameters
    ----------
    constraints : one Ball or Ellipsoid, or None.
    max_violation : the big M of the mixed-integer form, or None for no limit.
    time_limit : in seconds; None or np.inf searches until the proof is complete.
    class_weight : "balanced", or a dict by class. ℓᵢ is the sample weight times the class weight.
    fit_intercept : False fixes b at 0.
    tol : the largest relative gap between the objective and its proven bound that counts as optimal.
    verbose : show the best objective and the bound in a progress bar.
    n_jobs : the number of threads; None is all cores. It never changes the result of a completed search.

    Attributes
    ----------
    binding_constraints_ : the constraint, if the model lies on its boundary; and a `MaxViolation`, if a row is at
        `max_violation` or a short search without that limit finds a better model.
    coef_, intercept_, classes_, n_iter_, result_, feature_std_ : see `LogisticRegression`.
    """

    binding_constraints_: tuple[Any, ...]

    def __init__(
        self,
        *,
        constraints: Constraint | Sequence[Constraint] | None = None,
        max_violation: float | None = None,
        time_limit: float | None = 10.0,
        class_weight: str | Mapping[Any, float] | None = None,
        fit_intercept: bool = True,
        tol: float = 1e-8,
        verbose: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.constraints = constraints
        self.max_violation = max_violation
        self.time_limit = time_limit
        self.class_weight = class_weight
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.verbose = verbose
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to two classes. A sample weight of k counts as k copies of the row."""
        check_limits(self.fit_intercept, self.tol, 1)
        given = as_constraints(self.constraints)
        constraints = tuple(c for c in given if isinstance(c, QuadricConstraint))
        is_usable = len(given) == len(constraints) <= 1
        require("constraints", self.constraints, is_usable, "one Ball, one Ellipsoid or None")
        max_violation, seconds = _limit("max_violation", self.max_violation), _limit("time_limit", self.time_limit)
        compile_kernels()
        deadline = time.perf_counter() + seconds
        data = margin_data(classes := margin_classes(self, X, y, sample_weight))
        design, total = data.design, data.total_weight

        with serial_blas(max(design.d, design.n // 20)), _progress_bar(self.verbose, seconds, total) as report:
            features = Features.named(design.table.names, design.d)
            constraint = constraints[0].in_order(features) if constraints else None
            # With no limit on w, a tied column adds nothing to the others but its rounding.
            ignored = tied_columns(classes).tolist() if constraint is None else []
            searches = self._searches(data, ignored, constraint, max_violation, deadline, report)
            search, model = next(searches)
            was_cut_short, progress = not search.is_over, search.progress
            model = min([model, *(later for _, later in searches)], key=lambda found: found.lost)
            is_held = math.isclose(model.violation, max_violation, rel_tol=BINDING, abs_tol=BINDING)
            is_held = is_held or search.loses_to_allowance(deadline)
            progress.move_to(model.coef, model.lost)
            report(progress)

        result = _in_weights(progress.result(), total, was_cut_short)
        keep_columns(self, X)
        self.classes_, self.coef_, self.intercept_ = data.classes, model.coef[None], np.array([model.intercept])
        self.result_, self.n_iter_ = result, progress.iterations
        self.feature_std_ = data.columns.std[: design.d]
        on_boundary = constraints if model.size > 1 - BINDING else ()
        self.binding_constraints_ = (*on_boundary, MaxViolation(max_violation)) if is_held else on_boundary
        if self.result_.status != "optimal":
            remedy = (
                "Raise time_limit, or use fewer rows or features, to search further."
                if was_cut_short
                else "Rounding prevents a closer proof: centre and rescale the columns."
            )
            found = f"an objective of {self.result_.objective:g}, and a proof that none is below {self.result_.bound:g}"
            warnings.warn(f"The search ended with {found}. {remedy}", ConvergenceWarning, stacklevel=2)
        elif model.is_hurried:
            message = "The model has the fewest errors, but no time was left to widen its margin. Raise time_limit."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _searches(
        self,
        data: MarginData,
        ignored: list[int],
        constraint: QuadricConstraint | None,
        max_violation: float,
        deadline: float,
        report: Callable[[Progress], None],
    ) -> Iterator[tuple[Search, Model]]:
        """The search whose bound counts. Then, while rounding spoils its model, searches of ever fewer columns."""
        design = data.design
        while True:
            problem = ErrorCount(data, constraint, max_violation, ignored)
            search = Search(problem.rows, problem.zero_model, design.intercept, design.crew.n_threads, self.tol)
            model = _best_model(problem, search, deadline, report)
            column = problem.column_to_blame(search.progress.theta, model, search.progress.objective)
            yield search, model
            # With fewer columns, a max_violation below 1 might be out of reach.
            if column is None or column in ignored or max_violation < 1 or time.perf_counter() >= deadline:
                return
            ignored.append(column)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # scikit-learn expects a class of tiny weight to be ignored. The exact optimum wins every such row that is free.
        tags.classifier_tags.poor_score = True
        return tags


def _limit(name: str, value: Any) -> float:
    require(name, value, value is None or is_number(value, 0), "a number of at least 0, or None for no limit")
    return math.inf if value is None else float(value)


def _best_model(problem: ErrorCount, search: Search, deadline: float, report: Callable[[Progress], None]) -> Model:
    """A search that outlasts half of its time widens a model then, to learn how much time to leave for the last."""
    progress, left = search.progress, deadline - (now := time.perf_counter())
    search.run(now + left / 2, now + _FIRST_SHARE * left, report)
    began, theta = time.perf_counter(), progress.theta
    # A widening that takes longer could not be done twice, and the search makes better use of the time.
    trial_end = deadline if search.is_over else began + (deadline - began) / (1 + _RESERVE)
    model = problem.widest_model(theta, progress.objective, trial_end)
    now = time.perf_counter()
    search_end = deadline - _RESERVE * (now - (max(began, trial_end) if model.is_hurried else began))
    if not search.is_over and now < search_end:
        search.run(search_end, search_end, report)
    if progress.theta is theta:
        return model
    if model.is_hurried and not search.is_over:
        return problem.hurried_model(progress.theta, progress.objective)
    return problem.widest_model(progress.theta, progress.objective, deadline)


def _in_weights(result: Result, total: float, was_cut_short: bool) -> Result:
    """The search works with shares of the total weight. A count of rows must come back whole."""

    def weight(share: float) -> float:
        whole = round(share * total)
        return float(whole) if math.isclose(share * total, whole, rel_tol=_WHOLE) else share * total

    result.history["objective"] *= total
    status = "time_limit" if was_cut_short and result.status != "optimal" else result.status
    return replace(result, objective=weight(result.objective), bound=weight(result.bound), status=status)


@contextmanager
def _progress_bar(verbose: bool, seconds: float, total: float) -> Iterator[Callable[[Progress], None]]:
    if not verbose:
        yield lambda progress: None
        return
    from tqdm import tqdm

    began, is_timed = time.perf_counter(), 0 < seconds < math.inf
    layout = "{percentage:3.0f}%|{bar}| {n:.1f} s{postfix}" if is_timed else "{n:.1f} s{postfix}"
    with tqdm(total=seconds if is_timed else None, bar_format=layout) as bar:

        def report(progress: Progress) -> None:
            bar.set_postfix_str(f"best {progress.objective * total:g}, bound {progress.bound * total:g}", refresh=False)
            bar.update(min(time.perf_counter() - began, seconds) - bar.n)

        yield report
