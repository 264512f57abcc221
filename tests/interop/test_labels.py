"""Elementwise functions on pandas and xarray objects: their labels and meanings, our kernels."""

import itertools

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import trueno_cy as tc
import trueno_cy.numpy as tnp
from tests.interop.watching import kernels, lazily
from tests.support import samples
from tests.support.bits import assert_same_bits
from tests.support.table import ROWS, each

INDEX = pd.Index(list("abcd"), name="key")
SERIES = pd.Series([1.5, -2, np.nan, 4], INDEX, name="x")
SERIES.attrs = {"unit": "m"}
FRAME = pd.DataFrame({"a": SERIES.astype("f4"), "b": [1, 2, 3, 4], "c": SERIES * 2})
ARRAY = xr.DataArray(
    np.arange(6.0).reshape(2, 3), {"y": [5, 6], "x": [1, 2, 3]}, name="h", attrs={"unit": "m"}
)


def assert_identical(got, expected):
    assert type(got) is type(expected)
    if isinstance(got, xr.DataArray | xr.Dataset):
        xr.testing.assert_identical(got, expected)
        return
    check = pd.testing.assert_series_equal if got.ndim == 1 else pd.testing.assert_frame_equal
    check(got, expected, rtol=1e-6)
    assert got.attrs == expected.attrs


@each({case.op.name: case for case in ROWS}.values())
def test_every_function_keeps_labels_and_runs_its_kernel(case):
    arrays, index = samples.dense(case, 20), np.arange(20) * 2
    if case.op.name in ("floor_divide", "remainder"):
        arrays = arrays[0], np.where(arrays[1] == 0, 3, arrays[1])
    elif case.op.name == "clip":
        arrays = np.nan_to_num(arrays[0]), *np.sort(np.nan_to_num(arrays[1:]), 0)
    expected = case(*arrays)
    for wrap in (
        lambda a: pd.Series(a, index),
        lambda a: pd.DataFrame({"p": a, "q": a}, index),
        lambda a: xr.DataArray(a, {"t": index}),
    ):
        with kernels() as seen:
            got = case(*map(wrap, arrays))
        assert seen.names and not seen.fallbacks and type(got) is type(wrap(arrays[0]))
        np.testing.assert_array_equal(got.t if isinstance(got, xr.DataArray) else got.index, index)
        assert_same_bits(np.asarray(got).reshape(20, -1)[:, 0], expected)


OPERANDS = {
    "series": SERIES,
    "float32": pd.Series([0, 1.5, 2, -3], INDEX, "f4", "y"),
    "shifted": pd.Series([1, 2, 3], list("cbz")),
    "zeros": pd.Series([0, 1, 2, 0], INDEX),
    "bools": SERIES > 0,
    "nullable": pd.Series([1, None, 3, 4], INDEX, "Int64"),
    "text": pd.Series(list("wxyz"), INDEX),
    "frame": FRAME,
    "other frame": pd.DataFrame({"b": [1.0, 2], "z": [3.0, 4]}, ["a", "q"]),
    "row": np.array([1.0, 2, 3]),
    "list": [1, 2, 3, 4],
    "scalar": np.float64(1.5),
    "zero": 0,
    "no axis": np.array(1.5),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name", ["add", "floor_divide", "less", "bitwise_and"]
    + [pytest.param(name, marks=pytest.mark.slow)
       for name in ("subtract", "divide", "remainder", "power", "equal", "bitwise_xor")],
)  # fmt: skip
def test_operators_mean_what_they_do_in_pandas(name):
    for (left, a), (right, b) in itertools.product(OPERANDS.items(), repeat=2):
        if not isinstance(a, pd.Series | pd.DataFrame) and not isinstance(
            b, pd.Series | pd.DataFrame
        ):
            continue
        try:
            expected = getattr(np, name)(a, b)
        except NotImplementedError:  # for a Series and then a frame, which its operators do take
            continue
        except (TypeError, ValueError, ZeroDivisionError) as error:
            with pytest.raises(Exception) as ours:
                getattr(tc, name)(a, b)
            assert isinstance(ours.value, type(error)), (left, right)
        else:
            try:
                assert_identical(getattr(tc, name)(a, b), expected)
            except AssertionError as error:
                raise AssertionError(f"{left}, {right}") from error


def test_alignment_and_mixed_columns_run_kernels():
    with kernels() as seen:
        tc.add(SERIES, OPERANDS["shifted"]), tc.multiply(FRAME, 2)
    assert seen.names == ["add", *["multiply"] * 3] and not seen.fallbacks


def test_an_index_runs_kernels_and_stays_an_index():
    a, b = pd.Index([1, 2.5, 4], "f4", name="n"), pd.Index([3, 1, 2], name="m")
    for name, *inputs in [("negative", a), ("power", a, 1.5), ("add", a, b), ("less", 2, b),
                          ("subtract", np.ones(3), a), ("exp", b)]:  # fmt: skip
        with kernels() as seen:
            got, expected = getattr(tc, name)(*inputs), getattr(np, name)(*inputs)
        assert seen.names and not seen.fallbacks and type(got) is type(expected)
        assert getattr(got, "name", None) == getattr(expected, "name", None)
        np.testing.assert_allclose(got, expected, 1e-6, strict=True)
    with kernels() as seen:
        assert type(tc.add(pd.RangeIndex(3), 1)) is pd.RangeIndex
        assert tc.floor_divide(b, 0)[0] == np.inf
    assert seen.fallbacks == ["add", "floor_divide"]
    assert tc.where(a > 2, a, 0).tolist() == [0, 2.5, 4]


def test_what_stays_with_pandas_is_a_fallback():
    with kernels() as seen:
        assert_identical(tc.negative(SERIES > 0), ~(SERIES > 0))
        assert_identical(tc.floor_divide(FRAME["b"], 0), FRAME["b"] // 0)
    assert seen.fallbacks == ["negative", "floor_divide"]


@pytest.mark.parametrize(
    "limits", [(0, 2), (None, 2), (2, 0), (np.nan, 2), (0.5, 2.5), (SERIES.shift(), None)], ids=str
)
def test_clip_means_what_it_does_in_pandas(limits):
    for x in (SERIES, FRAME["b"], *[FRAME] * (np.ndim(limits[0]) == 0)):
        assert_identical(tc.clip(x, *limits), np.clip(x, *limits))


def test_where_keeps_labels_that_agree():
    assert_identical(tc.where(SERIES > 0, SERIES, 0), SERIES.where(SERIES > 0, 0))
    assert_identical(tc.where(ARRAY > 2, ARRAY, 0), ARRAY.where(ARRAY > 2, 0))
    words = pd.Series(["up", "b", "c", "up"], INDEX, name="x")
    pd.testing.assert_series_equal(tc.where(SERIES > 0, "up", list("abcd")), words)
    for x in (SERIES, ARRAY[0]):
        by_position = (x[1:] > 0, x[:-1], 0)
        np.testing.assert_array_equal(tnp.where(*by_position), np.where(*by_position), strict=True)
        assert type(tnp.where(x > 0, x, 0)) is np.ndarray


def test_xarray_broadcasts_by_name_and_takes_datasets():
    assert_identical(tc.add(ARRAY.T, ARRAY[0, 1:]), np.add(ARRAY.T, ARRAY[0, 1:]))
    both = xr.Dataset({"h": ARRAY, "k": ARRAY.x * 2})
    assert_identical(tc.clip(both, 1, 4), both.clip(1, 4))
    assert_identical(tc.square(both), np.square(both))


def test_xarray_on_dask_stays_lazy():
    lazy = ARRAY.chunk(x=2)
    got = lazily(lambda: tc.where(lazy > 1, tc.clip(tc.gelu(lazy), 0, 4), lazy))
    assert isinstance(got.data, da.Array)
    assert_identical(got.compute(), tc.where(ARRAY > 1, tc.clip(tc.gelu(ARRAY), 0, 4), ARRAY))


def test_our_reductions_by_name_stay_lazy():
    got = lazily((ARRAY * 1e300).chunk(x=2).reduce, tc.std, "x")
    assert isinstance(got.data, da.Array)
    np.testing.assert_allclose(got, ARRAY.std("x") * 1e300)
