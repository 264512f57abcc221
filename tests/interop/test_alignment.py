"""Labelled arguments meet by label, whatever their order."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import trueno_cy as tc

A = pd.Series([1.0, 2.0, 3.0], list("abc"))
B = pd.Series([30.0, 10.0, 20.0], list("cab"))
FRAME = pd.DataFrame([[1.0, 2.0, 3.0], [4.0, 0.0, 6.0]], [7, 8], list("abc"))
GRID = xr.DataArray(FRAME, dims=("t", "x"))


def test_where_aligns_series():
    expected = pd.Series([10.0, 2.0, 3.0], list("abc"))
    pd.testing.assert_series_equal(tc.where(A > 1, A, B), expected)
    pd.testing.assert_series_equal(tc.where((A > 1)[::-1], A, B), expected)
    pd.testing.assert_series_equal(tc.fuse(lambda a, b: tc.where(a > 1, a, b))(A, B), expected)


def test_where_aligns_for_out_and_for_nullable_dtypes():
    for out in (np.zeros(3), np.zeros(3, np.float32)):
        assert tc.where(A > 1, A, B, out=out) is out
        assert out.tolist() == [10, 2, 3]
    assert tc.where(A > 1, A, B, np.zeros(3)).tolist() == [10, 2, 3]
    assert tc.where(A > 1, A, B.astype("Int64")).tolist() == [10, 2, 3]


@pytest.mark.parametrize("condition", [A[:2] > 1, A[:2] - 1, (A[:2] - 1).astype(int)])
def test_where_gives_nan_at_a_label_that_the_condition_lacks(condition):
    expected = pd.Series([10.0, 2.0, np.nan], list("abc"))
    pd.testing.assert_series_equal(tc.where(condition, A, B), expected)


def test_where_gives_nan_only_where_the_chosen_argument_lacks_a_label():
    expected = pd.Series([np.nan, 2.0, 3.0], list("abc"))
    pd.testing.assert_series_equal(tc.where(A > 1, A, B[["c"]]), expected)


def test_where_aligns_frames_and_lays_a_series_along_their_columns():
    other = -FRAME.iloc[::-1, [2, 0, 1]]
    pd.testing.assert_frame_equal(tc.where(FRAME > 2, FRAME, other), FRAME.where(FRAME > 2, other))
    expected = FRAME.where(FRAME > 2, B, axis=1)
    pd.testing.assert_frame_equal(tc.where(FRAME > 2, FRAME, B), expected)


def test_where_takes_repeated_labels_only_if_they_agree():
    twice = pd.Series([1.0, 2.0, 3.0], list("aab"))
    assert tc.where(twice > 1, twice, -twice).tolist() == [-1, 2, 3]
    with pytest.raises(ValueError, match="duplicate"):
        tc.where(twice > 1, twice, B)


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: x.chunk(x=2)], ids=["host", "dask"])
@pytest.mark.parametrize("join", ["inner", "outer"])
def test_where_joins_as_xarray_arithmetic_does(wrap, join):
    other = -GRID[::-1, [2, 0]].T
    with xr.set_options(arithmetic_join=join):
        condition = GRID[:, 1:] > 2
        got = tc.where(wrap(condition), wrap(GRID), wrap(GRID.T[::-1] * -1))
        xr.testing.assert_equal(got, condition * GRID + ~condition * (GRID.T[::-1] * -1))
    xr.testing.assert_equal(
        tc.where(GRID > 2, GRID, other), abs(GRID + 0 * other) * [[-1, 1], [1, 1]]
    )


def test_where_aligns_xarray_for_out():
    out = tc.where(GRID > 2, GRID, -GRID[::-1].T, out=np.zeros((2, 3)))
    assert out.tolist() == [[-1, -2, 3], [4, 0, 6]]


@pytest.mark.parametrize("name", ["clip", "fma", "lerp", "maximum", "hypot", "arctan2"])
def test_the_other_functions_align_too(name):
    function, order = getattr(tc, name), list("abc")
    inputs = (A * 9, B, (B + 1)[::-1])[: getattr(function, "nin", 3)]
    expected = function(*(x[order].to_numpy() for x in inputs))
    np.testing.assert_array_equal(function(*inputs)[order], expected)
