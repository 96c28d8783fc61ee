"""X as a table of column addresses that the kernels can read in place."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._kernels.loading import ADDRESS, STRIDE, describe_columns
from .._runtime.memory import require_memory
from .numbers import CODES, EPSILON, LARGEST_EXACT, grain_of

ALL_ROWS = np.empty(0, dtype=np.int64)  # in place of a list of the rows that count
_GOLDEN_RATIO = (1 + 5**0.5) / 2
_NAMES_SHOWN = 10
_TYPICAL_ROWS = 31


class Table(NamedTuple):
    columns: np.ndarray  # laid out as _kernels.loading describes
    n: int
    row_major: bool
    owner: Any  # the matrix, or the list of columns, whose memory the addresses point into
    names: Sequence[Any] | None
    grain: float | np.ndarray = EPSILON  # of the dtype that all columns came in, or of each one's

    @property
    def shape(self) -> tuple[int, int]:
        return self.n, len(self.columns)

    @property
    def has_integers(self) -> bool:
        return not (self.grain if isinstance(self.grain, float) else self.grain.all())

    def addresses(self) -> np.ndarray:
        """What the loader reads."""
        return self.columns

    def column(self, j: int) -> np.ndarray:
        return self.owner[j] if isinstance(self.owner, list) else self.owner[:, j]

    def span(self, start: int, stop: int) -> "Table":
        """Adjacent rows, in place."""
        columns = self.columns.copy()
        columns[:, ADDRESS] += start * columns[:, STRIDE]
        owner = [a[start:stop] for a in self.owner] if isinstance(self.owner, list) else self.owner[start:stop]
        return self._replace(columns=columns, n=stop - start, owner=owner)

    def matrix(self) -> np.ndarray:
        """X as float64 that BLAS can read: itself if it is that already."""
        X = self.owner
        if not isinstance(X, list) and X.dtype == float and X.flags.forc and X.flags.aligned:
            return X
        require_room_for_copy(*self.shape)
        return np.array(X, dtype=float).T if isinstance(X, list) else X.astype(float)

    def take(self, rows: np.ndarray) -> np.ndarray:
        """A float64 copy of some rows."""
        require_room_for_copy(rows.size, self.shape[1])
        if isinstance(self.owner, list):
            return np.array([column[rows] for column in self.owner], dtype=float).T
        return self.owner[rows].astype(float, copy=False)

    def part(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """A float64 copy of some rows of some columns."""
        if isinstance(self.owner, list):
            return np.array([self.owner[j][rows] for j in columns.tolist()], dtype=float).reshape(-1, rows.size).T
        return self.owner[np.ix_(rows, columns)].astype(float, copy=False)

    def spread_rows(self, rows: np.ndarray) -> np.ndarray:
        """A copy of a few of the rows that count, from all along the table."""
        n = rows.size or self.n
        picked = np.arange(0, n, -(-n // _TYPICAL_ROWS))
        return self.take(rows[picked] if rows.size else picked)

    def columns_where(self, is_bad: Callable[[np.ndarray], np.ndarray], rows: np.ndarray) -> np.ndarray:
        """Those with a bad value in `rows` (empty for all of them). Slow: for error messages."""
        kept = rows if rows.size else slice(None)
        return np.flatnonzero([is_bad(self.column(j)[kept]).any() for j in range(self.shape[1])])

    def nonfinite_columns(self) -> np.ndarray:
        return self.columns_where(lambda values: ~np.isfinite(values), np.empty(0))

    def largest_value(self) -> float:
        arrays = self.owner if isinstance(self.owner, list) else [self.owner]
        return max(max(float(np.fmax.reduce(a, None)), -float(np.fmin.reduce(a, None))) for a in arrays)

    def require_exact(self, rows: np.ndarray) -> None:
        """For a search, in which the least difference between two rows counts."""
        if self.has_integers and not self.largest_value() < LARGEST_EXACT:
            large = self.columns_where(lambda values: np.abs(values, dtype=float) >= LARGEST_EXACT, rows)
            self.refuse_rounded(large[np.broadcast_to(self.grain, self.shape[1])[large] == 0])

    def refuse_rounded(self, columns: np.ndarray) -> None:
        if columns.size:
            raise ValueError(
                f"X holds integers past 2**53 in {name_columns(columns, self.names)}, where float64 cannot tell near "
                "ones apart. Subtract an offset first, or cast them to float if that does not matter."
            )

    def refuse_nonfinite(self) -> None:
        """Raise an error if X holds NaN or infinity. Slow: for when a result has shown that it may."""
        if (bad := self.nonfinite_columns()).size:
            raise ValueError(
                f"X holds NaN or infinity in {name_columns(bad, self.names)}. Drop those rows, or fill the "
                "values in, for example with sklearn.impute.SimpleImputer."
            )


def spread_positions(size: int, n: int) -> np.ndarray:
    """One row from each of `size` equal runs, at an irrational offset that no period in the data can follow."""
    runs = np.arange(size)
    offsets = runs * _GOLDEN_RATIO
    return ((runs + (offsets - np.floor(offsets))) * (n / size)).astype(np.int64)


def require_room_for_copy(n: int, d: int) -> None:
    require_memory(8.0 * n * d, "The dense float64 copy of X that this takes", "Use fewer rows or columns.")


def name_columns(positions: Sequence[int] | np.ndarray, names: Sequence[Any] | None) -> str:
    shown = [repr(int(j) if names is None else names[j]) for j in positions[:_NAMES_SHOWN]]
    more = f" and {len(positions) - len(shown)} more" if len(positions) > len(shown) else ""
    return f"column{'s' * (len(positions) > 1)} {', '.join(shown)}{more}"


def from_matrix(matrix: np.ndarray, names: Sequence[Any] | None = None, grain: Any = None) -> Table:
    """`grain` is for a matrix that was converted from other dtypes."""
    (n, d), (row_stride, column_stride) = matrix.shape, matrix.strides
    columns = np.empty((d, 4), dtype=np.int64)
    describe_columns(matrix.ctypes.data, row_stride, column_stride, CODES[matrix.dtype], matrix.itemsize, columns)
    grain = grain_of(matrix.dtype) if grain is None else grain
    return Table(columns, n, column_stride == matrix.itemsize and d > 1, matrix, names, grain)


def from_columns(arrays: list[np.ndarray], grain: float | np.ndarray, names: Sequence[Any] | None) -> Table:
    columns = np.array([(a.ctypes.data, a.strides[0], CODES[a.dtype], a.itemsize) for a in arrays], np.int64)
    # A frame that wraps a row-major array is read fastest as one.
    adjacent = (np.diff(columns[:, 0]) == arrays[0].itemsize).all() and (columns[:, 1:] == columns[0, 1:]).all()
    return Table(columns, len(arrays[0]), bool(adjacent) and len(arrays) > 1, arrays, names, grain)


def check_shape(shape: tuple[Any, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X must be a 2D array of rows and columns, but it has shape {shape}. Reshape your data "
            "with X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    for size, what in zip(shape, ("sample(s)", "feature(s)"), strict=True):
        if size == 0:
            raise ValueError(f"X has 0 {what} (shape={shape}) while a minimum of 1 is required.")
