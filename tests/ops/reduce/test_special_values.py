"""NaN, infinities, zeros and ties, wherever in a row they are."""

import itertools

import numpy as np
import pytest

import trueno_cy as tc
from tests.ops.reduce import data
from tests.ops.reduce.conventions import assert_as_reference
from tests.ops.reduce.functions import FUNCTIONS, WITH_AXIS, each, each_dtype, named
from tests.support.bits import assert_same_bits

SPECIAL = [0.0, -0.0, 1, -2, np.inf, -np.inf, np.nan]


@each_dtype()
@each(WITH_AXIS)
def test_every_triple(f, dtype, backend):
    rows = np.array(list(itertools.product(SPECIAL, repeat=3)), dtype)
    if f.name.startswith("nanarg"):
        rows = rows[~np.isnan(rows).all(axis=1)]
    for x in (rows, rows.repeat([1, 16, 16], axis=1)):
        assert_as_reference(f, x, 1)
        assert_as_reference(f, x.T.copy(), 0)


@each_dtype()
@each(f for f in FUNCTIONS if f.name != "prod")
def test_one_special_value_in_a_long_row(f, dtype):
    for value, place in itertools.product([np.nan, np.inf, -np.inf], [0, 2048, 4095]):
        x = (np.arange(4096) % 4).astype(dtype)
        x[place] = value
        assert_as_reference(f, x, 0)


@each_dtype()
@each(named("min max minmax argmin argmax nanmin nanmax nanargmin nanargmax"))
def test_first_of_equals_in_every_lane(f, dtype, backend):
    for n, value in itertools.product([32, 47, 64, 139], [np.nan, 2, -2]):
        for chosen in (np.eye(n, dtype=bool), np.tri(n, dtype=bool).T):
            x = np.tile(np.where(chosen, value, 1).astype(dtype)[1:], (2, 1))
            assert_same_bits(f(x, 1), f.reference(x, 1))
            assert_same_bits(f(x.T.copy(), 0), f.reference(x, 1))


@each(named("argmin argmax nanargmin nanargmax"))
@each_dtype(["f4", "f8", "i4", "?"])
def test_flat_index_counts_in_c_order(f, dtype):
    for seed in range(10):
        x = (np.random.default_rng(seed).random((50, 60, 3)) < 0.002).astype(dtype)
        for view in (x.T, x[::-1], (x == 0).astype(dtype).transpose(1, 0, 2)):
            assert f(view, None) == f.reference(view, None)


@each_dtype()
@pytest.mark.parametrize("n", [3, 100, 5000])
def test_search_among_nan_and_infinities_is_no_error(n, dtype, backend):
    x = np.full(n, np.nan, dtype)
    x[-2:] = np.inf
    assert tc.nanargmin(x) == tc.nanargmax(-x) == np.nanargmin(x)


@each_dtype(["f4", "f8", "i4", "i8", "u1", "?"])
def test_any_and_all_notice_one_element(dtype, backend):
    least = np.finfo(dtype).smallest_subnormal if dtype.kind == "f" else 1
    top_bit = np.iinfo(dtype).min if dtype.kind == "i" else least
    for value, n in itertools.product([least, top_bit], [7, 300]):
        x = np.eye(n + 1, n, dtype=dtype) * dtype.type(value)
        others = np.where(x == 0, value, 0).astype(dtype)
        for a, b, axis in [(x, others, 1), (x.T.copy(), others.T.copy(), 0)]:
            assert tc.any(a, axis).tolist() == [True] * n + [False]
            assert tc.all(b, axis).tolist() == [False] * n + [True]


@each_dtype()
def test_product_survives_overflow_and_underflow_on_the_way(dtype, backend):
    big = 2.0 ** (np.finfo(dtype).maxexp - 2)
    for shape, axis in data.SHAPES:
        _, _, count, n = data.split(shape, axis)
        row = np.repeat([big, -3, 1 / big], [(n - 1) // 2, 2 - n % 2, (n - 1) // 2])
        for values in (row, row[::-1]):
            x = data.arrange(np.tile(values.astype(dtype), count), shape, axis)
            assert (tc.prod(x, axis) == (-3 if n % 2 else 9)).all()
    assert tc.prod(np.array([big, big, 0], dtype)) == 0


@each_dtype()
def test_rows_with_nothing_to_divide_by(dtype, backend):
    constant, hidden = np.full((2, 50), 0.1, dtype), np.full(50, -np.inf, dtype)
    for got in (
        tc.zscore(constant, 1),
        tc.minmax_normalize(constant),
        *(tc.normalize(0 * constant, ord=order) for order in (1, 2, np.inf)),
        tc.softmax(hidden),
        tc.log_softmax(hidden),
        tc.softmax(np.array([1, np.inf], dtype)),
        tc.log_softmax(np.array([1, np.inf], dtype)),
    ):
        assert np.isnan(got).all()
    assert tc.logsumexp(hidden) == -np.inf
