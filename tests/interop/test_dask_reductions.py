"""Reductions and the softmax family on Dask arrays, with rows inside chunks and across them."""

import math

import dask.array as da
import numpy as np
import pytest
import scipy.special

import trueno_cy as tc
from tests.interop.watching import computed, kernels, lazily
from tests.ops.reduce import data, exact
from tests.ops.reduce.conventions import assert_alike
from tests.ops.reduce.functions import FUNCTIONS, WITH_AXIS, each, each_dtype, named
from tests.support.bits import assert_same_bits

X = data.ordinary((6, 5, 4), "f4")


def on_chunks(f, x, chunks, *arguments, **keywords):
    return computed(lazily(f, da.from_array(x, chunks), *arguments, **keywords))


def check_hard_rows(f, dtype, length, chunk):
    rows, (low, high) = data.hard_rows(length, dtype), exact.hard_limits(f, length, dtype)
    got = data.by_row(f, on_chunks(f, rows, chunk, 1), rows.shape, 1)
    assert got.dtype == dtype
    wrong = exact.outside(got, low, high).any(axis=1)
    assert [kind for kind, bad in zip(data.KINDS, wrong, strict=True) if bad] == []


@each_dtype()
@each(f for f in WITH_AXIS if exact.rounds(f))
def test_within_the_bound_across_chunks(f, dtype):
    check_hard_rows(f, dtype, 100, (-1, (1, 40, 0, 17, 30, 12)))


@pytest.mark.slow
@each_dtype()
@each(named("var nanstd prod norm_2 nanzscore normalize_1 softmax log_softmax cumsum"))
def test_each_hard_row_in_chunks_of_its_own(f, dtype):
    """A chunk takes a quicker way if all its rows are easy."""
    check_hard_rows(f, dtype, 300, (1, 41))


@each(WITH_AXIS)
def test_whole_rows_keep_their_bits(f):
    with kernels() as seen:
        got = on_chunks(f, X, (4, 5, -1), -1)
    assert seen.names and not seen.fallbacks
    assert_same_bits(got, f(X, -1))


@each(WITH_AXIS)
def test_axes_and_dtypes_as_in_numpy(f):
    for x, axis in [
        (X, None),
        ((X * 3).astype("i2"), (2, 0)),
        (X > 0, 1),
        ((X * 3).astype("i8"), 0),
    ]:
        if f.takes(3, axis):
            keywords = {} if f.keeps_shape else {"keepdims": axis == 1}
            with kernels() as seen:
                got = on_chunks(f, x, (4, 3, 3), axis, **keywords)
            assert not seen.fallbacks
            assert_alike(got, f.reference(x, axis, **keywords), strides=False)


SPECIAL = np.array(
    [[1, 2, np.nan, 7, np.nan, 7], [np.nan, np.nan, 3, 3, 1, 1], [-np.inf] * 6,
     [-np.inf, -np.inf, 1, 2, 0, 2], [1, np.inf, 2, 2, np.inf, 0], [np.inf, 1, -np.inf, 1, 0, 0],
     [np.nan, np.nan, np.nan, -np.inf, -np.inf, np.nan], [0] * 6]
)  # fmt: skip


@each(WITH_AXIS)
def test_special_values_and_ties_as_in_memory(f):
    assert_alike(on_chunks(f, SPECIAL, (-1, 2), 1), f(SPECIAL, 1), strides=False)


@each(named("nansum nanmean nanvar nanmax nanzscore"))
def test_nothing_but_nan(f):
    x = np.full((2, 6), np.nan)
    assert_alike(on_chunks(f, x, 2, 1), f.reference(x, 1), strides=False)


def test_the_first_of_equal_extremes_is_first_in_c_order():
    x = np.zeros((4, 6))
    x[1, 0] = x[0, 5] = x[3, 3] = 9  # the first chunk holds a later one
    assert on_chunks(tc.argmax, x, (2, 3)) == 5
    x[2, 4] = x[3, 0] = np.nan
    assert on_chunks(tc.argmin, x, (2, 3)) == 16
    assert on_chunks(tc.nanargmax, x, (2, 3)) == 5


def test_what_only_the_data_can_tell_is_raised_by_the_task():
    x = da.from_array(np.full(6, np.nan), 2)
    for lazy in (lazily(tc.nanargmax, x), lazily(tc.zscore, x, nan_policy="raise")):
        with pytest.raises(tc.InvalidInputError, match="NaN"):
            computed(lazy)


@pytest.mark.parametrize("ddof", [1, 2.5, 6, 7])
@each(named("var nanstd zscore"))
def test_ddof(f, ddof):
    assert_alike(on_chunks(f, X, 4, 0, ddof=ddof), f.reference(X, 0, ddof=ddof), strides=False)


def test_integers_have_no_nan_to_skip():
    assert on_chunks(tc.nanvar, np.arange(6), 4, ddof=1) == pytest.approx(3.5)
    assert np.isnan(on_chunks(tc.nanvar, np.arange(6), 4, ddof=7))


def test_the_name_of_a_scalar_result_does_not_depend_on_stale_memory():
    names, x = set(), da.ones(3)
    for stale in range(3):
        [np.full((), stale, float) for _ in range(20)]  # what NumPy hands out next
        names.add(tc.sum(x).name)
    assert len(names) == 1


@each(named("sum mean std prod cumsum"))
def test_dtype(f):
    assert_alike(on_chunks(f, X, 4, 0, dtype="f8"), f.reference(X, 0, dtype="f8"), strides=False)


def test_running_sums_over_many_chunks_neither_drift_nor_fall():
    x = np.r_[2**24, np.full(299, 0.75)].astype("f4")
    got = on_chunks(tc.cumsum, x, 1)
    assert_same_bits(got, np.cumsum(x, dtype="f8").astype("f4"))


def test_log_softmax_keeps_the_largest_entry():
    got = on_chunks(tc.log_softmax, np.array([20, 0], "f4"), 1)
    assert got[0] == pytest.approx(-math.log1p(math.exp(-20)), rel=1e-6)


@each(named("sum mean var max norm_2 logsumexp softmax cumsum"))
def test_chunks_of_unknown_size(f):
    x, lazy = np.arange(12.0), da.arange(12.0, chunks=3)
    assert_alike(computed(lazily(f, lazy[lazy > 6], 0)), f.reference(x[x > 6], 0))


def test_nothing_to_reduce():
    x = da.zeros((0, 3), chunks=((0, 0), (2, 1)))
    assert computed(tc.sum(x, 0)).tolist() == [0, 0, 0]
    assert computed(tc.var(x, 1)).shape == (0,)
    assert np.isnan(computed(tc.mean(x)))
    with pytest.raises(tc.InvalidInputError, match="zero-size"):
        tc.max(x, 0)


@each(FUNCTIONS)
def test_the_graph_of_a_terabyte_is_made_at_once(f):
    lazy = lazily(f, da.ones(2**37, chunks=2**34), 0)
    for part in lazy if isinstance(lazy, tuple) else (lazy,):
        assert part.chunksize == ((2**34,) if f.keeps_shape else ())


def test_mistakes_are_raised_at_once():
    x = da.ones((4, 4), chunks=2)
    with pytest.raises(np.exceptions.AxisError):
        lazily(tc.std, x, 2)
    with pytest.raises(tc.InvalidInputError, match="ord must be"):
        lazily(tc.normalize, x, ord=3)
    with pytest.raises(TypeError, match="unexpected keyword"):
        lazily(tc.sum, x, axes=0)


def test_weights_and_signs():
    b = X[0] - 1
    got = on_chunks(tc.logsumexp, X, 3, 1, da.from_array(b, 2), return_sign=True)
    for part, expected in zip(got, scipy.special.logsumexp(X, 1, b, return_sign=True), strict=True):
        np.testing.assert_allclose(part, expected, 1e-4, 1e-4)
    assert_same_bits(on_chunks(tc.logsumexp, X, 3, -1, 2.0), tc.logsumexp(X, -1, 2.0))


def test_masks_are_kept():
    x = np.ma.masked_less(X[0], -0.5)
    for f in (tc.softmax, tc.logsumexp, tc.mean):
        got, expected = on_chunks(f, x, 2, 1), f(x, 1)
        assert_same_bits(np.ma.getmaskarray(got), np.ma.getmaskarray(expected))
        np.testing.assert_allclose(got.filled(0), expected.filled(0), 1e-6)


def test_what_has_no_kernel_stays_lazy_with_dask():
    with kernels() as seen:
        assert on_chunks(tc.sum, np.full(5, 1j), 2) == 5j
    assert seen.fallbacks == ["sum"]


def test_out():
    lazy, plain = da.zeros((5, 4), dtype="f4"), np.empty_like(X)
    assert lazily(tc.max, da.from_array(X, 2), 0, out=lazy) is lazy
    assert_same_bits(computed(lazy), X.max(0))
    assert tc.softmax(da.from_array(X, 2), out=plain) is plain
    assert_same_bits(plain, tc.softmax(X))
