import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastlin._input.table import ALL_ROWS
from fastlin._kernels.loading import DTYPES

from ..helpers import design_of, quick

LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "rows reversed": lambda X: X[::-1].copy()[::-1],
    "frame": pd.DataFrame,
    "frame over rows": lambda X: pd.DataFrame(X, copy=False),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@quick
@given(
    n=st.sampled_from([1, 7, 32, 33, 300, 2100]),
    d=st.integers(1, 19),
    dtype=st.sampled_from([*DTYPES, np.dtype(bool), np.dtype("f2"), np.dtype(">f8")]),
    takes_subset=st.booleans(),
)
def test_every_layout_and_dtype_loads_its_values(layout, n, d, dtype, takes_subset):
    rng = np.random.default_rng(n * d)
    if dtype.kind in "iu":
        X = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (n, d), dtype=dtype)
    else:
        X = (rng.standard_normal((n, d)).round(dtype.itemsize - 1)).astype(dtype)
    rows = np.unique(rng.integers(n, size=n)) if takes_subset else ALL_ROWS
    centre, expected = rng.standard_normal(d), X[rows] if takes_subset else X
    design = design_of(LAYOUTS[layout](X), np.ones((2, len(expected))), centre=centre, rows=rows)
    np.testing.assert_array_equal(design.centred(), expected.astype(float) - centre)
