"""Find the columns that are constant, or sums of others, up to the rounding of their own dtype and size.

A tie holds in every row, so it shows in any sample. Each one that a sample suggests is tried on all the rows, and
those that break it join the sample. Every row is judged by its own rounding: a huge value excuses no other row.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from .._kernels.linear import coarsest_rounding
from .._runtime.blocks import row_chunks
from .._runtime.long_calls import interruptible, product
from .._runtime.memory import require_memory
from .._runtime.threads import serial_blas
from .numbers import EPSILON
from .table import Table, spread_positions
from .ties import Ties

# Calls a function of a table and its rows that count on each partition of X, and lists the answers.
OnParts = Callable[[Callable[[Table, np.ndarray], Any]], list[Any]]
# Tells which columns are known to be at their centre in every row. It may take a read of X.
Constants = Callable[[], np.ndarray]

_FINE = 1e-14  # of a column's range: the solvers allow for rounding this small themselves
_USUAL_MISS, _LARGEST_MISS = 1.5, 8.0  # in roundings
_FINEST_GRAIN = 4 * EPSILON  # float64 has digits to spare, so it may allow for a sum of a thousand terms
_HISTORY = 16.0  # grains of a column's usual size: centring keeps the rounding of the larger values from before
_HARMLESS = 0.03  # of a coefficient's usual size, as judged from the largest values, which overstate it tenfold
_UNLUCKY = 10.0  # standard errors
_SPARE_ROWS, _WITNESSES, _MOST_ROUNDS = 64, 5, 12
_SHORT_RUN = 1024  # rows
_COPIES = 8  # of the sample


class Resistance(NamedTuple):
    """The weakest penalty on a coefficient, for a mean loss whose slopes are about 1 and whose scores are too."""

    l1: float = 0.0
    ridge: float = 0.0
    has_l1: bool = False  # even if of unknown strength


def may_mislead(few: np.ndarray, grain: Any, n: int, intercept: bool, resistance: Resistance) -> bool:
    """Whether any column's rounding is coarse enough, and cheap enough, to be fitted. `few` is some sorted rows."""
    rounding, size = coarsest_rounding(few, np.array(grain, ndmin=1), intercept, _FINE)
    pull = rounding / n**0.5  # on the direction that only rounding makes
    return size >= 0 and not (_UNLUCKY * pull < resistance.l1 or pull * size < _HARMLESS * resistance.ridge)


class _Rounding(NamedTuple):
    """How far rounding may have moved the values of some columns."""

    grain: np.ndarray
    centre: np.ndarray
    usual: np.ndarray  # distance between values
    history: np.ndarray  # a size whose rounding every value may have kept

    @classmethod
    def of(cls, sample: np.ndarray, grain: Any, intercept: bool) -> "_Rounding":
        ordered = np.sort(sample, axis=0)
        centre = ordered[(len(ordered) - 1) // 2] * intercept
        # Each value counts once, and the nearer quartile: a code such as 999999999 must not pass for a usual value.
        ranks = (np.diff(ordered, axis=0, prepend=ordered[:1]) > 0).cumsum(axis=0)
        wanted = ranks[-1] // 4, ranks[-1] // 2, ranks[-1] - ranks[-1] // 4
        quartiles = np.take_along_axis(ordered, np.array([(ranks >= rank).argmax(axis=0) for rank in wanted]), 0)
        below, above = np.diff(quartiles, axis=0)
        usual = np.where(below > 0, np.minimum(below, above), above)
        low, high = ordered[0], ordered[-1]
        is_whole = (sample == sample.round()).all(axis=0) & (usual > 0) & (np.maximum(high, -low) * grain <= 2)
        # Centred, or scaled to [0, 1]. Either would have moved a column's zeros.
        is_shifted = (high > 0) & ((low < 0) | (high <= 1)) & (np.count_nonzero(sample == 0, axis=0) < 2)
        grains = np.where(is_whole | (grain == 0), 0.0, np.maximum(grain, _FINEST_GRAIN))
        return cls(grains, centre, usual, _HISTORY * usual * is_shifted)

    def loosened(self) -> "_Rounding":
        """For rules that are fitted to all rows alike, whose own error shows in the small ones."""
        return self._replace(history=_HISTORY * self.usual)

    def only(self, columns: np.ndarray) -> "_Rounding":
        return _Rounding(*(field[columns] for field in self))

    def is_coarse(self) -> np.ndarray:
        return (self.grain > _FINE) | (self.grain * np.abs(self.centre) > _FINE * self.usual)

    def of_arithmetic(self, values: np.ndarray) -> np.ndarray:
        return _HISTORY * EPSILON * (np.abs(values - self.centre) + self.usual) + 1e-150

    def at(self, values: np.ndarray) -> np.ndarray:
        return self.grain * (np.abs(values) + self.history) + self.of_arithmetic(values)


def _offsets(ties: Ties, values: np.ndarray) -> np.ndarray:
    """How far each tied column is from its rule, for rows of the basis and then the tied columns."""
    count = ties.basis.size
    return values[:, count:] - ties.levels - (values[:, :count] - ties.centre) @ ties.rules


def _summed(ties: Ties, errors: np.ndarray) -> np.ndarray:
    """The errors of such rows' values as those of the offsets."""
    count, squares = ties.basis.size, errors**2
    return np.sqrt(squares[:, count:] + squares[:, :count] @ ties.rules**2)


def _misses(ties: Ties, rounding: _Rounding, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each tie's offsets in roundings, and whether it ever is inexact."""
    misses = np.abs(_offsets(ties, values))
    is_inexact = (misses > _summed(ties, rounding.of_arithmetic(values))).any(axis=0)
    return misses / _summed(ties, rounding.at(values)), is_inexact


def _sample(size: int, n: int, table: Table, rows: np.ndarray) -> np.ndarray:
    """This partition's share of `size` rows out of n."""
    own = rows.size or table.n
    picked = spread_positions(min(own, -(-size * own // n)), own)
    return table.take(rows[picked] if rows.size else picked)


def _try_ties(ties: Ties, rounding: _Rounding, table: Table, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """How many rows break each tie, whether it is inexact, and a few such rows."""
    rows, used = rows if rows.size else np.arange(table.n), np.append(ties.basis, ties.columns)
    rounding, breaks, is_inexact = (
        rounding.only(used),
        np.zeros(ties.columns.size, int),
        np.zeros(ties.columns.size, bool),
    )
    witnesses = []
    # A false tie is soon broken, so the first run is short.
    first, *later = row_chunks(rows.size, used.size)
    for run in (
        [slice(0, _SHORT_RUN), slice(_SHORT_RUN, first.stop), *later] if first.stop > _SHORT_RUN else [first, *later]
    ):
        with np.errstate(invalid="ignore", over="ignore"):
            misses, inexact = _misses(ties, rounding, table.part(rows[run], used))
        is_broken = ~(misses <= _LARGEST_MISS)
        witnesses.append(rows[run][(is_broken & (breaks + is_broken.cumsum(axis=0) <= _WITNESSES)).any(axis=1)])
        breaks, is_inexact = breaks + is_broken.sum(axis=0), is_inexact | inexact
        if (breaks >= _WITNESSES).all():
            break
    return breaks, is_inexact, table.take(np.concatenate(witnesses))


def _holds(ties: Ties, rounding: _Rounding, sample: np.ndarray) -> np.ndarray:
    used = np.append(ties.basis, ties.columns)
    misses, _ = _misses(ties, rounding.only(used), sample[:, used])
    return (misses.max(axis=0) <= _LARGEST_MISS) & (np.square(misses).mean(axis=0) <= _USUAL_MISS**2)


def _constant_columns(sample: np.ndarray, rounding: _Rounding) -> Ties:
    """Without an intercept the centre is 0, so these are the columns of zeros."""
    everything = np.arange(sample.shape[1])
    ties = Ties(everything, everything[:0], np.zeros(0), np.zeros((0, everything.size)), rounding.centre)
    return ties.only(_holds(ties, rounding, sample))


def _has_full_rank(scaled: np.ndarray, intercept: bool) -> bool:
    """Plainly: every singular value is far above what rounding of size 1 could give."""
    is_wide = len(scaled) - intercept <= scaled.shape[1]
    short = scaled[intercept:] if is_wide else scaled.T
    gram = product(short, short.T)
    np.fill_diagonal(gram, gram.diagonal() * (1 - 1e-11) - (2 * _USUAL_MISS) ** 2 * scaled.size)
    return not linalg.lapack.dpotrf(gram.T, overwrite_a=1)[1]


def _is_plainly_untied(
    sample: np.ndarray, grain: Any, intercept: bool, seeks_sums: bool, is_constant: Constants
) -> bool:
    """The common case, told quickly by giving every value the rounding of its column's largest."""
    low, high = sample.min(axis=0), sample.max(axis=0)
    scaled = sample - sample.mean(axis=0) * intercept
    scaled /= np.maximum(high, -low) * (2 * _HISTORY * (grain + _FINEST_GRAIN)) + 1e-150
    if (is_flat := np.einsum("ij,ij->j", scaled, scaled) <= len(sample) * _USUAL_MISS**2).any():
        if (is_flat & (low < high)).any() or (is_flat & ~is_constant()).any():
            return False
        scaled = scaled[:, ~is_flat]
    return not (seeks_sums and scaled.size) or _has_full_rank(scaled, intercept)


def _dependent_columns(sample: np.ndarray, rounding: _Rounding, varying: np.ndarray, intercept: bool) -> Ties | None:
    """By a QR factorisation that takes the columns in the order of their signal, in units of their rounding."""
    loose = rounding.loosened()
    own = loose.only(varying)
    values, errors = sample[:, varying] - own.centre, own.at(sample[:, varying])
    usual_errors = own.at(np.median(np.abs(sample[:, varying]), axis=0) + own.usual)
    excess = (errors / usual_errors).max(axis=1, initial=1.0)
    trust = excess.min() / excess  # less for a huge row
    means = np.average(values, axis=0, weights=trust**2) * intercept
    units = np.sqrt(trust**2 @ errors**2 / len(values))
    scaled = (values - means) * trust[:, None] / units
    if _has_full_rank(scaled, intercept):
        return None
    R, order = interruptible(4.0 * scaled.size * min(scaled.shape), partial(linalg.qr, mode="r", pivoting=True), scaled)
    noise = _USUAL_MISS * len(values) ** 0.5
    rank = [*(np.abs(R.diagonal()) > noise).tolist(), False].index(False)
    inverse = linalg.solve_triangular(R[:rank, :rank], np.eye(rank))
    # A column of the inverse is the combination behind that pivot, whose roundings add up.
    rank = [*(np.linalg.norm(inverse, axis=0) * noise < 1).tolist(), False].index(False)
    if rank == min(len(values) - intercept, varying.size):
        return None
    inverse, R, basis, tied = inverse[:rank, :rank], R[:rank], order[:rank], order[rank:]

    def stated(scaled_rules: np.ndarray) -> Ties:
        rules = scaled_rules * units[tied] / units[basis, None]
        levels = own.centre[tied] + (means[tied] - means[basis] @ rules)
        return Ties(varying[tied], varying[basis], own.centre[basis], rules, levels)

    full = product(inverse, R[:, rank:])
    short = _without_chance_terms(full, R, np.linalg.norm(inverse, axis=1))
    ties = stated(np.where(_holds(stated(short), loose, sample), short, full))
    ties = _sharpened(ties.only(_holds(ties, loose, sample)), rounding, sample, intercept)
    return ties.only(_holds(ties, rounding, sample))


def _sharpened(ties: Ties, rounding: _Rounding, sample: np.ndarray, intercept: bool) -> Ties:
    """Each rule that misses is fitted again, with every row weighted by its own rounding."""
    used = np.append(ties.basis, ties.columns)
    values, rules, levels = sample[:, used], ties.rules.copy(), ties.levels.copy()
    offsets, errors = _offsets(ties, values), _summed(ties, rounding.only(used).at(values))
    for k in np.flatnonzero(~_holds(ties, rounding, sample)).tolist():
        terms = np.flatnonzero(rules[:, k])
        A = np.c_[values[:, terms] - ties.centre[terms], np.full(len(values), intercept)] / errors[:, k, None]
        sizes = np.abs(A).max(axis=0) + 1e-300
        change = np.linalg.lstsq(A / sizes, offsets[:, k] / errors[:, k])[0] / sizes
        rules[terms, k] += change[:-1]
        levels[k] += change[-1]
    return ties._replace(rules=rules, levels=levels)


def _without_chance_terms(rules: np.ndarray, R: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Rounding gives every column a tiny part in a rule, which a column in small units would make a large one."""
    is_real = np.abs(rules) > 2 * np.outer(errors, np.sqrt(1 + np.square(rules).sum(axis=0)))
    short = rules * is_real
    for k in np.flatnonzero(is_real.any(axis=0) & ~is_real.all(axis=0)).tolist():
        terms = np.flatnonzero(is_real[:, k])
        Q, triangle = np.linalg.qr(R[:, terms])
        short[terms, k] = linalg.solve_triangular(triangle, R[:, len(R) + k] @ Q)
    return short


def _suggested(sample: np.ndarray, rounding: _Rounding, intercept: bool, seeks_sums: bool) -> Ties:
    """Those in which a coarse column has a part."""
    ties, is_coarse = _constant_columns(sample, rounding), rounding.is_coarse()
    varying = np.delete(np.arange(sample.shape[1]), ties.columns)
    if seeks_sums and is_coarse[varying].any() and (sums := _dependent_columns(sample, rounding, varying, intercept)):
        rules = np.hstack([np.zeros((sums.basis.size, ties.columns.size)), sums.rules])
        ties = Ties(np.append(ties.columns, sums.columns), *sums[1:3], rules, np.append(ties.levels, sums.levels))
    return ties.only(is_coarse[ties.columns] | ties.rules[is_coarse[ties.basis]].any(axis=0))


def find_ties(
    on_parts: OnParts,
    shape: tuple[int, int],
    grain: Any,
    intercept: bool,
    seeks_sums: bool = True,
    is_constant: Constants | None = None,
) -> Ties | None:
    """The ties that rounding has made inexact, if any. Without `seeks_sums`, only constant columns."""
    n, d = shape
    size = min(n, 2 * d * seeks_sums + _SPARE_ROWS)
    require_memory(8.0 * _COPIES * size * d, "The search for collinear columns", "Use fewer columns.")
    sample = np.vstack(on_parts(partial(_sample, size, n)))
    if size == n or is_constant is None:
        is_constant = partial(np.array, (sample == sample[0] * intercept).all(axis=0) & (size == n))
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        if not np.abs(sample).max() < 1e140:  # the fit will refuse it
            return None
        with serial_blas(d), np.errstate(over="ignore", invalid="ignore"):
            if _is_plainly_untied(sample, grain, intercept, seeks_sums, is_constant):
                return None
            rounding = _Rounding.of(sample, grain, intercept)
            ties = _suggested(sample, rounding, intercept, seeks_sums)
            if not ties.rules.any(axis=0).all():
                ties = ties.only(~is_constant()[ties.columns])
            if not ties.columns.size:
                return None
            breaks, inexact, witnesses = zip(*on_parts(partial(_try_ties, ties, rounding)), strict=True)
        if not (np.any(breaks) and rounds_left):
            break
        sample = np.vstack([sample, *witnesses])
    kept = ~np.any(breaks, axis=0) & np.any(inexact, axis=0)
    return ties.only(kept) if kept.any() else None
