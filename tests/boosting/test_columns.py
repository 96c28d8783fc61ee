import numpy as np
import pytest

from fastlin._boosting.columns import MAX_ROWS, DenseColumns
from fastlin._boosting.kernels.ranking import ROW, TIED
from fastlin._input.reading import as_table
from fastlin._input.table import ALL_ROWS


def hard_columns(rng, n):
    noise = rng.standard_normal(n)
    extremes = [-0.0, 0.0, 5e-324, -5e-324, 1.7e308, -1.7e308, np.nan, -np.nan, 1.0]
    # Beside an outlier, these differ only in bits that a sort key drops: a few at a time, and then all of them.
    close = [np.r_[-1e300, 1 + rng.integers(span, size=n - 1) * 2.0**-52] for span in (500 * n, n)]
    return np.column_stack([noise, noise.round(), 1e9 + noise, rng.choice(extremes, n), noise * np.nan, *close])


@pytest.mark.parametrize("n", [1, 2, 63, 1024, 20_000])
def test_rankings_sort_each_column_and_mark_its_ties(n):
    X, counts = hard_columns(np.random.default_rng(n), n), {}
    rankings = DenseColumns(as_table(X), ALL_ROWS).rank(2, lambda j, _, present: counts.update({j: present}))
    for j, (x, ranking) in enumerate(zip(X.T, rankings, strict=True)):
        ordered = np.sort(x)
        np.testing.assert_array_equal(np.sort(ranking & ROW), np.arange(n))
        np.testing.assert_array_equal(x[ranking & ROW], ordered)
        np.testing.assert_array_equal(ranking >= TIED, np.r_[False, ordered[1:] == ordered[:-1]])
        assert counts[j] == np.count_nonzero(~np.isnan(x))


def test_too_many_rows_are_refused():
    with pytest.raises(ValueError, match="at most 2,147,483,647"):
        DenseColumns(as_table(np.broadcast_to(0.0, (MAX_ROWS + 1, 1))), ALL_ROWS)
