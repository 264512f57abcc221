"""The family under `fuse`, on other libraries' arrays, and within its memory and Ctrl-C limits."""

import signal

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.compiler.fusing import peak_bytes
from tests.ops.order.data import assert_alike, awkward, check, spread
from tests.support.bits import assert_same_bits
from tests.support.guard import GuardedPage
from trueno_cy._ops.order import sorts


def program(x):
    rounded = np.round(x / 50)
    ordered, halves = rounded * 2, rounded + 1
    before = ordered[0] + 1
    nothing = ordered.sort(), halves.partition(7, axis=0)
    places = ordered[0].searchsorted(x)
    statistics = np.median(x, axis=0), np.nanpercentile(x, [5, 50], axis=1)
    return (
        before,
        nothing,
        ordered,
        halves,
        places,
        rounded.argsort(),
        np.unique(places),
        *statistics,
    )


def test_a_fused_program_cannot_tell(monkeypatch):
    x, sorted_in_place = spread((40, 500), "f8"), []
    kernel = sorts.sorting.sort
    monkeypatch.setattr(
        sorts.sorting, "sort", lambda *a: sorted_in_place.append(a[3]) or kernel(*a)
    )
    with tc.profile() as profiler:
        got = tc.fuse(program)(x)
    assert got[1] == (None, None)
    assert_alike(got[:1] + got[2:], program(x)[:1] + program(x)[2:])
    assert sorted_in_place == [True]
    for name in ("median", "nanpercentile", "searchsorted", "argsort", "unique"):
        assert profiler.stats(name).count == 1


def test_masked_arrays_keep_their_mask():
    x = np.ma.masked_greater([[5, 99, 1], [2, 7, 3]], 50)
    assert tc.median(x, axis=0).tolist() == [3.5, 7, 2]
    assert tc.sort(x).tolist() == [[1, 5, None], [2, 3, 7]]
    assert tc.argsort(x, axis=1).tolist() == [[2, 0, 1], [0, 2, 1]]
    assert tc.unique(x).tolist() == [1, 2, 3, 5, 7, None]
    assert tc.percentile(x[:1], [0, 100], axis=0).tolist() == [[5, None, 1]] * 2
    assert tc.quantile(x, 0.75) == 5
    assert (
        tc.digitize(x, [3]).tolist()
        == tc.searchsorted([2], x).tolist()
        == [[1, None, 0], [0, 1, 1]]
    )
    assert tc.interp(x[0], [0, 10], [0, 20]).tolist() == [10, None, 2]
    gaps = np.ma.masked_array([[np.nan, 1, 3], [np.nan, 1, 8]], [[1, 0, 0], [0, 0, 1]], "f4")
    assert_same_bits(tc.median(gaps, 1).data, np.float32([2, np.nan]))
    assert tc.nanmedian(gaps, 1, keepdims=True).tolist() == [[2], [1]]
    assert drop_in.interp(x, [0, 99], [0, 99]).max() == 99  # as in NumPy


def test_dask_arrays_stay_lazy():
    da = pytest.importorskip("dask.array")
    x = spread((6, 8), "f8")
    lazy = da.from_array(x, chunks=3)
    results = (tc.median(lazy, axis=0), tc.digitize(lazy, [0]), *tc.top_k(lazy, 2, axis=0))
    assert all(isinstance(result, da.Array) for result in results)
    order = np.argsort(-x, 0)[:2]
    expected = np.median(x, 0), np.digitize(x, [0]), np.take_along_axis(x, order, 0), order
    for result, due in zip(results, expected, strict=True):
        assert (result.shape, result.dtype) == (due.shape, due.dtype)
        assert_same_bits(result.compute(), due)


def test_pandas_is_treated_as_numpy_treats_it():
    pd = pytest.importorskip("pandas")
    series = pd.Series([3.0, np.nan, 1.0, 2.0], index=list("abcd"))
    for module in (tc, drop_in):
        for name in ("median", "nanmedian", "sort"):
            check(module, name, series)
        assert module.argsort(series.dropna()).equals(np.argsort(series.dropna()))


@pytest.mark.parametrize("side", ["start", "end"])
@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
def test_arrays_beside_an_unreadable_page(cpu_backend, side, dtype):
    pages = GuardedPage(), GuardedPage()
    for size in (*range(2, 20), 63, 65, 340):
        plain = spread(size, dtype)
        x, table = (p.holding(a, side) for p, a in zip(pages, (plain, np.sort(plain)), strict=True))
        assert_same_bits(tc.sort(x), table)
        assert_same_bits(tc.searchsorted(table, x), np.searchsorted(table, plain))
        assert_same_bits(tc.interp(x, table, table), np.interp(plain, table, table))
        assert_same_bits(tc.top_k(x, 1)[0], table[-1:])
        for axis in () if size % 17 else (0, 1):
            assert_same_bits(tc.median(x.reshape(-1, 17), axis), np.median(x.reshape(-1, 17), axis))


def test_large_inputs_are_not_copied(threads):
    x = spread(3_000_000, "f8")
    with threads(2):
        assert peak_bytes(tc.median, x[::-1]) < x.nbytes / 8
        assert peak_bytes(tc.nanquantile, x.reshape(1000, -1), [0.1, 0.9], 0) < x.nbytes / 8
        assert peak_bytes(tc.top_k, x, 10) < x.nbytes / 4
        assert peak_bytes(tc.sort, x) < 1.1 * x.nbytes


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="there are no interval timers")
def test_an_interrupted_sort_in_place_loses_no_element():
    x = awkward(3_000_000, "u8")
    expected = np.sort(x)
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)
            while True:
                sorts.sort_in_place(x)
    finally:
        signal.signal(signal.SIGVTALRM, before)
    assert_same_bits(np.sort(x), expected)
