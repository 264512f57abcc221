"""Fused functions on Dask, pandas and xarray objects, against the same functions undecorated."""

import copy
import warnings

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import scipy.special
import xarray as xr

import trueno_cy as tc
from tests.interop.test_labels import assert_identical
from tests.interop.watching import computed, kernels, lazily
from tests.support.bits import assert_same_bits

VALUES = np.random.default_rng(0).uniform(0.5, 2, (12, 4))
SERIES = pd.Series(VALUES[:, 0], pd.date_range("2020", periods=12), name="x")
SERIES.attrs = {"unit": "m"}
FRAME = pd.DataFrame(VALUES, SERIES.index, list("abcd"))
ARRAY = xr.DataArray(
    VALUES, {"t": SERIES.index, "c": list("abcd")}, name="h", attrs={"unit": "m", "source": "A"}
)
LAZY = da.from_array(VALUES, (5, 3))


def bell(x, scale=2.0):
    y = np.exp(-(x**2) / scale) * scipy.special.erf(x) + tc.gelu(np.sin(x))
    y += np.clip(x, 0.7, None)
    return tc.where(y > 2, y, 1 - y)


@pytest.mark.parametrize("x", [SERIES, FRAME, ARRAY, ARRAY.chunk(t=5), LAZY], ids=type)
def test_elementwise_work_is_one_pass_with_our_bits(x):
    fused = tc.fuse(bell)
    expected = fused(np.asarray(x))
    with kernels() as seen:
        got = lazily(fused, x)
        values = np.asarray(got)
    assert type(got) is type(x) and not seen.fallbacks
    assert set(seen.names) == {"fuse:bell"}
    assert_same_bits(values, expected)
    assert lazily(fused.explain, x).startswith("bell: 1 pass, 0 breaks")


def same(got, expected):
    assert type(got) is type(expected)
    if isinstance(got, tuple | dict):
        for key in got if isinstance(got, dict) else range(len(got)):
            same(got[key], expected[key])
    elif isinstance(got, xr.DataArray | xr.Dataset):
        xr.testing.assert_allclose(got, expected, 1e-12)
        assert_identical(got.isnull(), expected.isnull())
        assert got.attrs == expected.attrs
    elif isinstance(got, pd.Series | pd.DataFrame):
        assert_identical(got, expected)
    elif isinstance(got, da.Array):
        np.testing.assert_allclose(computed(got), computed(expected), 1e-12, 1e-12, strict=True)
    else:
        np.testing.assert_allclose(got, expected, 1e-12, strict=True)


def check(function, *arguments):
    ours, theirs = copy.deepcopy(arguments), copy.deepcopy(arguments)
    same(lazily(tc.fuse(function), *ours), function(*theirs))
    same(ours, theirs)


def writes(x):
    before = x * 2
    x[1:3] = 0.0
    x += 1
    alias = after = x * 3
    after -= before
    return before, alias


def long_loop(x):
    for _ in range(150):
        x = x * 0.5 + 1
    return x


ANYWHERE = [
    lambda x: (x - x.mean()) / np.std(x) + np.sum(x * x),
    lambda x: np.sqrt(x[1:]) - x[:-1],
    lambda x: {"low": x * 2 < 3, "both": (~(x > 1), -x % 0.3)},
    lambda x: (x * 2).astype("f4") * np.float64(1.5) + len(x) + x.ndim,
    lambda x: np.add(x, 1, dtype="f4").clip(1.6, 2) // 0.25,
    lambda x: tc.fuse(bell)(x * 2, scale=3) * isinstance(x + 1, x.__class__),
    lambda x: (x * 2).T.cumsum(axis=0),
    writes,
]


@pytest.mark.parametrize("x", [SERIES, FRAME, ARRAY, LAZY], ids=type)
@pytest.mark.parametrize("function", ANYWHERE)
def test_whatever_works_undecorated(function, x):
    check(function, x)


def test_a_long_loop():
    check(long_loop, LAZY[:2, :2])


def adds_columns(frame):
    ratio = frame["a"] / frame.b
    frame["a"] = 0.0
    frame["e"] = np.exp(ratio)
    frame.loc[frame.c > 1, "d"] = ratio * 2
    return ratio


@pytest.mark.parametrize(
    "function",
    [
        adds_columns,
        lambda f: f.a * 2 - f.groupby(f.b > 1)["a"].transform("mean"),
        lambda f: (f * 2).rolling(3).mean().loc["2020-01-04":, "b"] + f.c.shift(1),
        lambda f: pd.concat([f.a * 2, f.b + 1], axis=1),
        lambda f: pd.DataFrame({"p": f.a * 2, "q": f.index.day}).assign(r=f.b - 1),
        lambda f: SERIES * f.a + f.a.iloc[::-2],
        lambda f: (f.a * 9).astype(int) // (f.b > 1).astype(int),
        lambda f: np.exp(f.a.to_numpy()) * f.b.values + f.c,
        lambda f: f.assign(n=range(12)) * 2 + 1,
        lambda f: np.where(f.a > 1, f.a, 0)[3] + (f.T @ f),
        lambda f: f.a * 2 if (f.a + 1).max() > 1 else f.b,
        lambda f: sum(f[name] * 2 for name in f),
    ],
)
def test_pandas_code(function):
    check(function, FRAME)


def writes_through_values(x):
    before, memory = x * 2, x.values
    between = x * 3
    memory[0] = 0
    return before, between, x * 4


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.exp(x - x.mean("t")) * x.sel(c="b", drop=True),
        lambda x: x.T * 2 + x.assign_attrs(source="B").rename("k"),
        lambda x: xr.where(x * 2 > 2, x + 1, 0),
        lambda x: xr.concat([x * 2, x + 1], "run"),
        lambda x: xr.Dataset({"p": x * 2, "q": x.t.dt.day}),
        lambda x: (x * 2).groupby("t.dayofweek").mean() + 1,
        lambda x: xr.DataArray(x.data * 2, dims=("u", "v"), name="w"),
    ],
)
@pytest.mark.parametrize("x", [ARRAY, ARRAY.chunk(t=5)], ids=["numpy", "dask"])
def test_xarray_code(function, x):
    check(function, x)


def test_xarray_memory_and_datasets():
    check(writes_through_values, ARRAY)
    check(lambda d: np.exp(d) * 2 + d.h, ARRAY.to_dataset())


def test_dask_code_and_mixed_arguments():
    check(lambda x, w: np.where(x * w > 1, w + x, 0) @ (w * 2), LAZY, VALUES[0])
    check(lambda x: da.stack([x * 2, np.tanh(x)]).sum(0, split_every=2), LAZY)
    check(lambda x: (x * 2)[x > 1] + 1, LAZY[:, 0])
    check(lambda x, w, k: (k * w * x + w, w * 2), SERIES, VALUES[:, 1], np.float64(2))


def test_reductions_of_dask_arrays_are_ours():
    x = da.from_array(np.array([3e20, 4e20, -3e20, -4e20], "f4"), 2)
    got = computed(lazily(tc.fuse(lambda x: ((x * 2).std(), np.linalg.norm(x[:2] + 0))), x))
    assert got == pytest.approx((50**0.5 * 1e20, 5e20))
    assert computed(lazily(tc.fuse(lambda x: x.std()), x)) == pytest.approx(12.5**0.5 * 1e20)


def chooses(frame):
    chosen = np.where(frame.a > 1, frame.a, 0)
    first, spread = chosen[0], chosen.std()
    chosen += frame.b.to_numpy()[::-1]
    other = frame.iloc[::-1].copy()
    other["e"] = np.where(frame.a > 1, frame.b, 0) * 2
    return first, spread, chosen, other


def test_numpy_where_gives_an_ndarray():
    check(chooses, FRAME)
    for x in (SERIES, FRAME, ARRAY):
        check(lambda x: np.where(x > 1, x, 0) * 2, x)


def relabels(x):
    before = x * 2
    x.coords["c"] = list("wxyz")
    x.name, x.attrs["unit"] = "later", "km"
    return before, x * 2


@pytest.mark.parametrize("x", [ARRAY, ARRAY.chunk(t=5)], ids=["numpy", "dask"])
def test_coordinates_are_those_of_the_moment(x):
    check(relabels, x)
    check(lambda a: (a[1] - a[0]) / a[0], x)
    check(lambda a: a.assign_coords(k=1) * 2 + a.assign_coords(k=2) + a.assign_coords(n=3), x)


def queries(frame):
    limit = (frame.a * 2).median() / 2  # noqa: F841
    doubled = frame.b * 2  # noqa: F841
    return frame.query("a > @limit"), frame.query("c < @doubled - 1")


def test_a_query_sees_the_variables():
    assert all(0 < len(rows) < len(FRAME) for rows in queries(FRAME))
    check(queries, FRAME)


def test_the_function_only_ever_has_real_arrays():
    def keeps(x, kept):
        kept.append(x * 2)
        return type(x + 1), max([x * 3], default=x)

    kept, x = [], ARRAY.copy()
    kind, listed = tc.fuse(keeps)(x, kept)
    x[:] = 0
    assert kind is xr.DataArray
    same((kept[0], listed), (ARRAY * 2, ARRAY * 3))


@pytest.mark.parametrize("x", [SERIES, FRAME, ARRAY, LAZY.rechunk(-1)], ids=type)
@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.log(x - 1) / 0,
        lambda x: np.exp(x / 0) * 0,
        lambda x: np.divide(x, 0) + np.exp(x * 1000),
        lambda x: np.where(x > 1, x, 0) / 0,
    ],
)
def test_warnings_are_those_of_the_undecorated_function(function, x):
    def texts(function):
        with warnings.catch_warnings(record=True, action="always") as caught:
            return np.asarray(function(x)), sorted(str(each.message) for each in caught)

    (got, ours), (expected, theirs) = texts(tc.fuse(function)), texts(function)
    same(got, expected)
    assert ours == theirs


def test_errstate_raises_as_undecorated():
    with np.errstate(all="raise"), pytest.raises(FloatingPointError, match="in log"):
        tc.fuse(lambda x: np.log(x - 1) + 1)(SERIES)


def test_several_results_share_a_pass():
    with kernels() as seen:
        check(lambda f: (np.exp(f["a"]) + f.b, f.a * f.c), FRAME)
    assert seen.names == ["fuse:<lambda>"]


def test_errors_are_the_librarys():
    with pytest.raises(ValueError, match="identically-labeled"):
        tc.fuse(lambda x: x[1:] > x[:-1])(SERIES)
    with pytest.raises(ValueError, match="broadcast"):
        tc.fuse(lambda x: x + x.T)(LAZY)


def test_what_is_remembered_of_one_call_does_not_reach_another():
    whole = pd.Series([1, 2, 3], name=1)
    listed, renamed = whole.copy(), whole.rename(1.0)
    listed.attrs = {"history": ["made"]}
    fused = tc.fuse(lambda x, k: (x // k, x.clip(k, 9) * 2))
    for x in (whole, renamed, listed, whole.astype("f4"), SERIES, SERIES.rename("y")):
        for k in (2, 0, 2.0, 0.0, 1.5):
            for got, expected in zip(fused(x, k), fused.__wrapped__(x, k), strict=True):
                assert_identical(got, expected)
                assert type(got.name) is type(expected.name)
                got.attrs["changed"] = True
    double = tc.fuse(lambda x: x * 2)
    for keeps in (True, False):
        with xr.set_options(keep_attrs=keeps):
            assert double(ARRAY).attrs == (ARRAY.attrs if keeps else {})


@pytest.mark.parametrize("x", [SERIES, ARRAY, LAZY[:5, :3]], ids=type)
def test_a_trace_has_the_pass_and_the_callers_line_but_no_rehearsal(x):
    fused = tc.fuse(lambda x: np.exp(x) * 0.25 + 713)
    with tc.trace() as trace, dask.config.set(scheduler="synchronous"):
        np.asarray(fused(x))
    assert [call[:2] for call in trace] == [("fuse:<lambda>", __file__)]
