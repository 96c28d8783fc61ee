"""Minimise ½‖w‖² subject to yᵢ(w·xᵢ + b) ≥ 1, by working sets, and prove the answer.

Columns that are vastly larger than those that the plane needs drown them in rounding. But the weights of such columns
add next to nothing to ‖w‖, so the solver may shrink them and still prove its plane the widest.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._design.tiles import TileDesign, new_state
from ..._kernels.linear import score_rows
from ..._kernels.sweep import TARGET
from ..._solvers.result import ROUNDING, Limits, Progress
from . import active_set
from .working_set import Demands, rounds

_THINNING = 16
_SAME_POINT, _NEAR_ENOUGH = 1e-13, 1e-9  # of a column's range: what a proof aims for, and may settle for
_EPSILON = float(np.finfo(float).eps)
_VAST = 1e10  # a column's range times ‖w‖
_MOST_UNITS = 8  # each choice can bring ‖w‖ down by several orders of magnitude


class Multipliers(NamedTuple):
    """Without `progress` the multipliers prove that no plane separates the rows."""

    rows: np.ndarray
    multipliers: np.ndarray
    progress: Progress | None
    apart: np.ndarray | None = None  # in a proof, Σαᵢyᵢxᵢ / Σαᵢ, which ought to be 0

    def unresolved(self, ranges: np.ndarray, share: float = _NEAR_ENOUGH) -> np.ndarray:
        """The columns in whose own units a proof fails."""
        return np.arange(0) if self.apart is None else np.flatnonzero(~(2 * np.abs(self.apart) <= share * ranges))

    def is_final(self, ranges: np.ndarray) -> bool:
        if self.progress is None:
            return not self.unresolved(ranges, _SAME_POINT).size
        return self.progress.is_certified or not self.progress.iterations_left


def _demands(design: TileDesign, units: np.ndarray) -> Demands:
    n, d, signs, scores = design.n, design.d, design.state[TARGET, : design.n], new_state(1, design.n)
    is_scaled = (units != 1).any()

    def read(picked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = design.rows[picked] if design.rows.size else picked
        columns = active_set.signed_columns(lambda run: design.table.take(rows[run]) - design.centre, signs[picked], d)
        return np.divide(columns, units[:, None], out=columns) if is_scaled else columns, np.ones(picked.size)

    def surplus(theta: np.ndarray) -> np.ndarray:
        design.block_sums(score_rows, ((theta / units)[None, : design.p], 0.0), scores)
        margins = np.multiply(scores[0, :n], signs, out=scores[0, :n])
        return np.subtract(margins, 1.0, out=margins)

    return Demands(n, d, design.intercept, math.inf, read, surplus)


def solve(design: TileDesign, ranges: np.ndarray, tol: float, max_iter: int) -> Multipliers:
    """`ranges` is the size of each centred column."""
    best = _solve_in_units(design, ranges, np.ones(design.d + 1), tol, max_iter)
    wanted = np.where(ranges > 0, ranges, 1.0)  # whether there is a plane at all is best seen in equal units
    for attempt in range(_MOST_UNITS):
        if best.is_final(ranges):
            break
        found = _solve_in_units(design, ranges, np.append(np.ldexp(0.5, np.frexp(wanted)[1]), 1.0), tol, max_iter)
        if found.progress is None:
            return found if best.progress is None else best
        if best.progress is None or found.is_final(ranges) or found.progress.objective < best.progress.objective:
            best = found
        elif attempt:
            break
        assert best.progress is not None
        wanted = np.maximum(ranges * (math.hypot(*best.progress.theta[:-1]) / _VAST), 1.0)
    return best


def _solve_in_units(
    design: TileDesign, ranges: np.ndarray, units: np.ndarray, tol: float, max_iter: int
) -> Multipliers:
    """Find the widest plane of X / units, and judge it as a plane of X. The last unit is b's, and 1."""
    n, d, signs, demands = design.n, design.d, design.state[TARGET], _demands(design, units)
    if n > 4 * _THINNING * demands.size:  # a sample's plane is wrong on few rows, which saves passes over them all
        sample = np.arange(0, n, _THINNING)
        working = sample[_solve_in_units(design.subset(sample), ranges, units, tol, max_iter).rows]
    else:
        working = demands.spread_rows()
    progress = new_progress(d, tol, max_iter, lambda: design.accesses)
    for found in rounds(demands, working):
        design.crew.rows_read += found.rows_read
        alpha, theta = balanced(found.alpha, signs[found.support], design.intercept), found.theta / units
        signed_rows = found.columns[:d] * units[:d, None]
        if found.is_conflict:
            return Multipliers(found.support, alpha, None, np.einsum("ji,i", signed_rows, alpha / alpha.sum()))
        progress.raise_bound(_dual_objective(signed_rows, alpha, theta[:d], ranges))
        record_plane(progress, theta, 1 + found.least)
        if not progress.iterations_left:
            break
    return Multipliers(found.support, alpha, progress)


def new_progress(d: int, tol: float, max_iter: int, accesses: Callable[[], float]) -> Progress:
    progress = Progress(np.zeros(d + 1), 0.0, 0.0, Limits(tol, max_iter), accesses)
    record_plane(progress, progress.theta, 0.0)
    return progress


def record_plane(progress: Progress, theta: np.ndarray, least_margin: float) -> None:
    """Move to θ, made just steep enough for every row if it has them all on the right side."""
    if least_margin > 0:
        progress.move_to(theta / least_margin, float(np.square(theta[:-1]).sum()) / (2 * least_margin**2))
    else:
        progress.move_to(theta, math.inf)
    progress.record()


def _dual_objective(signed_rows: np.ndarray, alpha: np.ndarray, w: np.ndarray, ranges: np.ndarray) -> float:
    """Σα − ½‖z‖² with z = Σαᵢyᵢxᵢ. The square of what mere rounding puts between z and w is not charged."""
    residual = np.einsum("ji,i", signed_rows, alpha) - w
    rounding = ROUNDING * np.einsum("ji,i", np.abs(signed_rows), alpha) + _EPSILON * alpha.sum() * ranges
    real = np.where(np.abs(residual) <= rounding, 0.0, residual)
    return float(alpha.sum() - (w * (w / 2 + residual) + real * real / 2).sum())


def balanced(alpha: np.ndarray, signs: np.ndarray, has_intercept: bool) -> np.ndarray:
    """Multipliers are dual feasible only if both classes have the same total, which rounding disturbs."""
    totals = np.bincount(signs > 0, alpha, 2)
    if not (has_intercept and totals.all()):
        return alpha
    return alpha * (totals.mean() / totals)[(signs > 0).astype(int)]
