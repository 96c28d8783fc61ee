"""Minimise Σℓ·max(lo·r, (lo + 1)·r) + regulariser(θ), with r = t − Aθ, by the augmented Lagrangian method.

The smoothed loss's slopes u always lie in the dual's box, so Σℓur is an affine function below the true loss.
It closes the gap once the steps have made Aᵀℓu stationary and the rounds have driven the slack to 0.

A large problem starts from a fit on a sample. Rows far from the kink are then parked, and audits on all the
rows find any that crossed it.
"""

import math

import numpy as np

from ..._kernels.kink import RESET
from ..._penalties.regulariser import Step
from ..certificate import Minorant, allow_for_rounding
from ..newton import HessianDescent, minimise
from ..problem import Problem, mean_loss
from ..result import ROUNDING, Limits, Progress
from ..tie_breaking import break_ties, prefer
from .band import Band
from .interior import solve_interior
from .rounds import Rounds

# Sizes are in values of X. One step's Python costs about as much as reading _STEP_COST of them.
_STEP_COST = 1 << 18
_SAMPLE_SHARE, _SAMPLE_ROWS_PER_COLUMN, _SAMPLE_STEPS = 12, 60, 30
_LEAST_TO_PARK = 1 << 15
_MOST_NEAR = 0.3  # of the rows: more would save little time and take much memory
_ALL_ROWS = 1e12  # a band's width, in typical residuals
_WARM_WIDTH = 0.3  # of the loss at a start that was given
_WORTH_A_BOUND = 1e-5  # a relative gap
_POLISH_STEPS = 4
_IDLE_STEPS, _RESTARTS = 10, 3


def solve(problem: Problem, limits: Limits, starts_inside: bool) -> Progress:
    """If it `starts_inside`, the interior-point method goes first."""
    progress, unit = problem.new_progress(limits), problem.unit
    if progress.is_certified:
        return progress
    if problem.first_objective > problem.constant_objective:  # the constraints keep w from 0
        unit = max(unit, problem.first_objective)
    band, metric = Band(problem.design, problem.loss.lows), None
    if starts_inside:
        solve_interior(problem, band, unit, progress)
        metric = band.gram(1.0) if problem.regulariser.is_free and progress.is_certified else None
    if not progress.is_certified and progress.iterations_left:
        rounds = _warm_rounds(problem, unit)
        band, metric = rounds.band, rounds.metric
        minimise(KinkDescent(rounds), progress)
    if progress.is_certified:
        break_ties(problem, progress, metric)
        if problem.design.intercept:
            # Of equally good intercepts take the middle one, so that the order of the rows does not choose.
            if band.theta is not progress.theta:
                band.expand(progress.theta, 0.0, RESET, band.h, wants_hessian=False)
            if shift := band.flat_middle(1e-9 * unit):
                prefer(problem, progress, np.append(progress.theta[:-1], progress.theta[-1] + shift))
    return progress


def _warm_rounds(problem: Problem, unit: float) -> Rounds:
    design, band, has_flat_side = problem.design, Band(problem.design, problem.loss.lows), problem.loss.has_flat_side
    values = design.n * design.p
    size = max(design.n // (_SAMPLE_SHARE if values > 8 * _STEP_COST else 8), _SAMPLE_ROWS_PER_COLUMN * design.p)
    # A quantile's first round takes more steps than the hinge's, so a sample pays sooner.
    if size <= design.n // 4 and values >= (2 if has_flat_side else 0.25) * _STEP_COST:
        sampled = _warm_rounds(problem._replace(design=design.sample(size)), unit)
        theta, h, metric, memory = _rough_fit(sampled), sampled.band.h, sampled.metric, 0.0
    else:
        (theta, h, metric), memory = _first_point(problem, unit), float(not has_flat_side)
    rounds = Rounds(problem, band, unit, metric)
    rounds.restart(theta, h, memory)
    return rounds


def _first_point(problem: Problem, unit: float) -> tuple[np.ndarray, float, np.ndarray]:
    """A point, a width and the metric. In a band wide enough for every row, the smoothed loss is least squares."""
    theta, band = problem.first_model, Band(problem.design, (-0.5, -0.5))
    band.expand(theta, 0.0, RESET, _ALL_ROWS * unit)
    metric = band.gram(1.0)
    diagonal = metric.reshape(-1)[:: theta.size + 1]
    diagonal += np.where(diagonal > 0, 1e-10 * diagonal, problem.columns.mean_square)
    if (start := problem.start) is not None:
        loss = mean_loss(problem.design, problem.loss, start)
        if loss + problem.regulariser.penalty(start) < problem.first_objective:
            return start, max(_WARM_WIDTH * loss, 1e-3 * unit), metric
    if problem.loss.has_flat_side:
        return theta, unit, metric
    theta = theta + problem.regulariser.newton_step(theta, _ALL_ROWS * band.gradient, metric / unit).direction
    band.expand(theta, 0.0, RESET, unit, wants_hessian=False)
    return theta, max(4 * band.loss, 1e-3 * unit), metric


def _rough_fit(rounds: Rounds) -> np.ndarray:
    """Run until the band is about as narrow as the sampling error."""
    band = rounds.band
    for _ in range(_SAMPLE_STEPS):
        step = rounds.problem.regulariser.newton_step(band.theta, band.gradient, rounds.hessian)
        length, _ = rounds.search(step)
        is_solved = rounds.is_solved(step, length)
        if is_solved and (band.band_rows < 100 * band.design.p or band.h < 0.05 * min(rounds.unit, 2 * band.loss)):
            return band.theta + length * step.direction
        rounds.move(step, length, is_solved)
    return band.theta


class KinkDescent(HessianDescent):
    def __init__(self, rounds: Rounds) -> None:
        self.problem, self._rounds, self._whole = rounds.problem, rounds, rounds.band
        self._restarts = 0
        self._reach = math.inf  # the furthest that one step may move the scores while rows are parked
        self._forget()

    def _forget(self) -> None:
        self._best = math.inf, self.theta  # by the objective with rows parked
        self._idle_steps = self._polish_steps = self._unaudited_steps = 0

    @property
    def _is_parked(self) -> bool:
        return self._rounds.band is not self._whole

    @property
    def theta(self) -> np.ndarray:  # type: ignore[override]
        return self._rounds.band.theta

    def expansion(self) -> tuple[float, np.ndarray, np.ndarray]:
        rounds = self._rounds
        return math.inf if self._is_parked else rounds.objective, rounds.band.gradient, rounds.hessian

    def minorant(self, step: Step, progress: Progress) -> Minorant | None:
        band = self._rounds.band
        if (
            band.slack - step.slope > max(1e3 * progress.tol, _WORTH_A_BOUND) * progress.scale
            and progress.iterations_left > 1
        ):
            return None
        return band.minorant()

    def duals(self, minorant: Minorant) -> np.ndarray:
        return self._whole.duals()

    def advance(self, step: Step, progress: Progress) -> bool:
        rounds, allowed = self._rounds, progress.allowed_gap
        if rounds.objective <= self._best[0] * (1 + ROUNDING):
            self._best = rounds.objective, self.theta
        gap = min(self._best[0], progress.objective) - progress.bound
        # The gap vouches for half the digits of w. A few more steps solve the active set exactly.
        self._polish_steps += gap <= allowed
        is_finished = self._polish_steps > _POLISH_STEPS or (gap <= 1e-4 * allowed and progress.iterations > 0)
        self._idle_steps = self._idle_steps + 1 if -step.slope <= ROUNDING * progress.scale else 0
        is_stuck = self._idle_steps > _IDLE_STEPS

        if self._is_parked and (is_finished or is_stuck or progress.iterations_left == 1):
            hidden = self._audit(*self._best, progress)
            if not progress.is_certified and not is_stuck:
                self._repark(hidden)
                return True
            is_finished = progress.is_certified
        if is_stuck:
            allow_for_rounding(rounds.problem, progress)
        if is_finished or (is_stuck and progress.is_certified):
            return False
        if is_stuck:
            self._restarts += 1
            rounds.band = self._whole
            rounds.restart(progress.theta, rounds.unit * 0.01**self._restarts)
            self._forget()
            return self._restarts <= _RESTARTS
        self._step(step, progress)
        return True

    def _step(self, step: Step, progress: Progress) -> None:
        rounds, whole = self._rounds, self._whole
        old_h, slack = rounds.band.h, rounds.band.slack
        # Without the parked rows' kinks there may be no minimum to stop at.
        length, runs_away = rounds.search(step, self._reach if self._is_parked else math.inf)
        # Once the slack is small enough, only more steps can tighten the bound.
        enough = (1e-5 if self._polish_steps else 0.5) * progress.allowed_gap
        ends_round = not runs_away and rounds.is_solved(step, length) and slack > enough
        rounds.move(step, length, ends_round)
        size = whole.design.n * whole.design.p
        if self._is_parked:
            self._unaudited_steps += 1
            cost = self._unaudited_steps * (_STEP_COST + 3 * rounds.band.design.n * whole.design.p)
            if runs_away or (ends_round and cost > 3 * size and not self._polish_steps):
                hidden = self._audit(rounds.objective, self.theta, progress)
                if hidden > max(0.1 * slack, enough):
                    self._repark(hidden)
                elif runs_away:
                    self._reach *= 2
        elif ends_round and size > _LEAST_TO_PARK and not (self._polish_steps or rounds.problem.keeps_duals):
            self._margin, self._parked_slack = 0.15 * old_h, whole.slack
            self._park(length * step.direction, 3.0)

    def _park(self, moved: np.ndarray, factor: float) -> None:
        """Keep the rows that `factor` more moves like the last could bring to the band."""
        rounds, whole = self._rounds, self._whole
        margin = self._margin + factor * whole.mean_move
        rounds.band = whole.near_rows(margin, factor, 4 * moved.size, _MOST_NEAR * whole.design.n) or whole
        self._reach = self._margin + factor * rounds.distance(moved)

    def _audit(self, parked_objective: float, theta: np.ndarray, progress: Progress) -> float:
        """Offer theta at its true objective, and return the loss that parking hid."""
        whole = self._whole
        self._audited_move = theta - whole.theta
        whole.expand(theta, 0.0, RESET, whole.h, wants_hessian=False)
        objective = whole.loss + self._rounds.problem.regulariser.penalty(theta)
        progress.offer(theta, objective)
        self._unaudited_steps = 0
        return objective - parked_objective

    def _repark(self, hidden: float) -> None:
        """Go on from a failed audit, at the width whose slack (which goes with h²) matches what was hidden."""
        whole, h = self._whole, self._rounds.band.h
        self._margin *= 1.5
        self._park(self._audited_move, 1.5)
        share = min(1.0, max(hidden, 0.0) / self._parked_slack) if self._parked_slack > 0 else 1.0
        self._rounds.restart(whole.theta, max(h, whole.h * math.sqrt(share)))
        self._forget()
