"""AdaBoost. Each round takes the member f of least weighted error ε, and sets

α = rate·½ ln((1 − ε)/ε),    D ← D·exp(−α·y·f(x))/Z,    g ← g + α·f.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from .distribution import Distribution, row_set
from .kernels.stumps import TIE
from .kernels.votes import BYTE, member_errors
from .votes import get_votes

# Returns the best member under the present weights, and the set of rows where it votes +1.
BestMember = Callable[[], tuple[Any, np.ndarray]]

_PERFECT_ODDS = 1e10  # stands for the infinite odds (1 − ε)/ε of a member that makes no mistake
_LARGEST_LOG = 690.0  # of any number that a round computes: about 1e300


class Record(NamedTuple):
    members: list[Any]
    errors: np.ndarray
    alphas: np.ndarray
    normalizers: np.ndarray
    training_errors: np.ndarray
    stop_reason: str


def boost(distribution: Distribution, search: BestMember, rounds: Iterable[int], rate: float) -> Record:
    members: list[Any] = []
    figures: list[tuple[float, float, float, float]] = []
    log_bound, reason = 0.0, "n_estimators"
    for _ in rounds:
        member, votes = search()
        right, wrong = distribution.weigh(votes)
        total = right + wrong  # 1, but for rounding that would otherwise build up
        error = wrong / total
        if error >= 0.5 - TIE:
            reason = "no_better_than_chance"
            break
        if error == 0 and not any(distribution.mistakes):
            # It outvotes all before it. Every weight shrinks alike, so D stays as it is.
            alpha = rate * math.log(_PERFECT_ODDS) / 2 + sum(alpha for _, alpha, _, _ in figures)
            members.append(member)
            figures.append((0.0, alpha, math.exp(-alpha), 0.0))
            reason = "perfect_member"
            break
        alpha = rate * (math.log(right) - math.log(wrong)) / 2 if error else math.inf
        if 2 * alpha > _LARGEST_LOG:
            reason = "overflow"
            break
        if_right, if_wrong = math.exp(-alpha), math.exp(alpha)
        normalizer = right * if_right + wrong * if_wrong
        log_bound += math.log(normalizer)
        if log_bound > _LARGEST_LOG:
            reason = "overflow"
            break
        training_error = distribution.update(alpha, if_right / normalizer, if_wrong / normalizer)
        members.append(member)
        figures.append((error, alpha, normalizer, training_error))
    errors, alphas, normalizers, training_errors = np.reshape(figures, (-1, 4)).T.copy()
    return Record(members, errors, alphas, normalizers, training_errors, reason)


def pool_search(distribution: Distribution, size: int) -> BestMember:
    """The search over `size` members, whose packed votes are the distribution's codes."""
    halves, errors = np.empty(1 << BYTE), np.empty(len(distribution.codes) * BYTE)

    def search() -> tuple[int, np.ndarray]:
        member_errors(distribution.cells, halves, errors)
        member = int((errors[:size] <= errors[:size].min() + TIE).argmax())
        return member, row_set(get_votes(distribution.codes, member))

    return search
