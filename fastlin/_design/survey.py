"""The check of X that opens a fit, and the column statistics that it leaves."""

from typing import NamedTuple

import numpy as np

from .._input.numbers import LARGEST_EXACT, loses_digits
from .._input.sparse_table import SparseTable
from .._input.table import Table, name_columns
from .._kernels.linear import STATISTICS, sum_survey, survey_columns
from .tiles import TileDesign

_MOST_CENTRED = 5000  # columns of a sparse X: a wider one is never loaded in tiles
# Squares of values, times weights and curvatures, must stay within float64's range.
SMALLEST_SPREAD, LARGEST_SPREAD = 1e-100, 1e100


class Columns(NamedTuple):
    """Weighted statistics of each column of A = [X − centre, 1]."""

    mean: np.ndarray
    mean_square: np.ndarray
    reach: np.ndarray  # the largest magnitude
    size: np.ndarray  # the root mean square
    inverse_size: np.ndarray  # 0 for a constant column
    offset_ratio: float  # the largest |centre|/size

    @property
    def std(self) -> np.ndarray:
        return np.sqrt(np.maximum(self.mean_square - self.mean**2, 0.0))

    def mean_dual(self, magnitude: np.ndarray) -> float:
        """About Σ|u|, from |A|ᵀ|u|."""
        return float((magnitude * self.inverse_size).max())


def sorted_few(table: Table, rows: np.ndarray) -> np.ndarray:
    """Each column's values in a few rows, in order."""
    if isinstance(table, SparseTable) and table.shape[1] > _MOST_CENTRED:
        return np.zeros((1, table.shape[1]))
    few = np.array(table.spread_rows(rows), order="C")
    if table.has_integers and max(-few.min(), few.max()) >= LARGEST_EXACT:
        table.refuse_rounded(np.flatnonzero(loses_digits(np.where(table.grain == 0, few, 0.0))))
    few.sort(axis=0)
    return few


def centre_of(few: np.ndarray, intercept: bool) -> np.ndarray:
    """Medians ignore outliers, and centre flags and constants exactly. Only an intercept can make up for centring."""
    return np.ascontiguousarray(few[len(few) // 2]) if intercept else np.zeros(few.shape[1])


def typical_sizes(design: TileDesign) -> np.ndarray:
    """The usual size of an entry other than 0 in each column of A, or 0 where a few rows show none."""
    sizes = np.sort(np.abs(design.table.spread_rows(design.rows) - design.centre), axis=0)
    middle = (len(sizes) - 1 + (sizes == 0).sum(axis=0)) // 2
    return np.append(sizes[middle, np.arange(design.d)], [1.0] * design.intercept)


def survey(design: TileDesign, class_factors: tuple[float, float] = (1.0, 1.0)) -> Columns:
    """Read X once, uncounted. The state's weights sum to 1 once times `class_factors`, which undo class weights."""
    blocks = design.block_sums(survey_columns, (design.p, class_factors), design.state)
    design.crew.rows_read -= design.n
    statistics = np.zeros((STATISTICS, design.p))
    offset_ratio = sum_survey(blocks, design.centre, statistics)
    mean, mean_square, reach, size, inverse_size = statistics
    return Columns(mean, mean_square, reach, size, inverse_size, offset_ratio)


def check_range(table: Table, reach: np.ndarray) -> None:
    """`reach` is the size of each centred column, and NaN where it holds one."""
    usable = (reach <= LARGEST_SPREAD) & ((reach >= SMALLEST_SPREAD) | (reach == 0))
    if np.count_nonzero(usable) < usable.size:
        table.refuse_nonfinite()
        raise ValueError(
            f"The values in {name_columns(np.flatnonzero(~usable), table.names)} spread over more than "
            f"{LARGEST_SPREAD:g} or less than {SMALLEST_SPREAD:g}. Rescale them first."
        )
