"""NumPy's conventions, on every dtype, axis and kind of empty array."""

import itertools

import numpy as np
import pytest

from tests.ops.reduce import data
from tests.ops.reduce.conventions import assert_alike, assert_as_reference
from tests.ops.reduce.functions import FUNCTIONS, WITH_AXIS, each, each_dtype, named

NUMERIC = "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 >f4 >f8 >i4 >i2"


def small(shape, dtype="f8"):
    return np.random.default_rng(0).integers(0, 4, shape).astype(dtype)


@each(FUNCTIONS)
def test_result_dtypes(f):
    for dtype in NUMERIC.split():
        assert_as_reference(f, small(7, dtype), 0)
        if f.takes(2, 0):
            assert_as_reference(f, small((5, 3), dtype), 0)


@each(f for f in FUNCTIONS if f.in_numpy)
@each_dtype(["c8", "c16", "g", "m8[s]", "M8[D]"])
def test_other_dtypes_go_to_numpy(f, dtype):
    assert_as_reference(f, small(7, int).astype(dtype), 0)


@each(WITH_AXIS)
def test_result_strides(f):
    for order in itertools.permutations(range(3)):
        x = small((2, 3, 4)).transpose(order)
        for axis in (0, 1, -1, None, (0, 2)):
            assert_as_reference(f, x, axis)
            if not f.keeps_shape:
                assert_as_reference(f, x, axis, keepdims=True)


@each(WITH_AXIS)
def test_axes(f):
    valid = [-3, np.int64(1), np.array(2), (), (1,), (-1, 0), (2, 0, 1)]
    invalid = [3, -4, (0, 3), (1, 1), (0, -3), (0.0,), [0, 1]]
    for axis in valid + invalid:
        # NumPy's own searches disagree on what is wrong with a tuple.
        if not (f.name.startswith("nanarg") and isinstance(axis, tuple)):
            assert_as_reference(f, small((2, 3, 4)), axis)


@each(FUNCTIONS)
@each_dtype(["f4", "f8", "i4", "?"])
def test_empty(f, dtype):
    for shape in [(0,), (0, 3), (3, 0), (0, 0), (2, 0, 3)]:
        for axis in (None, *range(len(shape))):
            if f.takes(len(shape), axis):
                assert_as_reference(f, np.zeros(shape, dtype), axis)


@each(FUNCTIONS)
def test_zero_dimensional(f):
    if f.form != "inner":
        for x in (np.array(2.5, "f4"), np.float32(-2), 2.5, 3, True, np.array(np.nan)):
            for axis in (None, (), 1, *([0, -1] if f.in_numpy else [])):
                assert_as_reference(f, x, axis)
    assert_as_reference(f, np.full(1, 2.5), 0)


@each(WITH_AXIS)
def test_broadcast_input(f):
    for shape in [(1, 1), (1, 37), (5, 1)]:
        x = np.broadcast_to(small(shape) + 1, (5, 37))
        for axis in (0, 1, None):
            assert_as_reference(f, x, axis, strides=False)


@each(named("var std nanvar nanstd zscore nanzscore"))
@each_dtype(["f4", "f8", "i4"])
def test_ddof_up_to_and_beyond_the_length(f, dtype):
    rows = [[1, 2, 4], [3, 3, 3], [1, np.nan, 2], [np.nan, 1, np.nan], [np.nan] * 3]
    x = np.array(rows if dtype.kind == "f" else rows[:2], dtype)
    floats = x.astype(np.result_type(x, 0.0))
    for ddof in (1, 1.5, 2, 3, 4, np.int8(1), np.float64(1), 2**40):
        assert_as_reference(f, floats, 1, ddof=ddof)
        # NumPy's `nanvar` of integers is its `var`, which has another rule.
        assert_alike(f(x, 1, ddof=ddof), f(floats, 1, ddof=ddof))
    assert_as_reference(f, x[:4], 1, ddof=-1)


@each(named("var std nanvar nanstd"))
def test_correction_and_mean(f):
    x = small((5, 3))
    assert_as_reference(f, x, 0, correction=1)
    assert_as_reference(f, x, 0, correction=1, ddof=1)
    assert_as_reference(f, x, 0, mean=np.full((1, 3), 10.0))


@each(named("sum nansum prod mean nanmean var std nanvar nanstd cumsum"))
def test_dtype_keyword(f):
    for source, asked in itertools.product("?biIlefd", "?ilLfdg"):
        # Four rows keep the means exact: NumPy's `nanvar` rounds them to the source's dtype.
        assert_as_reference(f, small((4, 3), source), 0, dtype=asked)


@each(named("sum nansum mean cumsum"))
def test_dtype_keyword_sets_the_precision(f):
    x = np.array([2**30, 1, -(2**30), 1], np.float32)
    np.testing.assert_array_equal(f(x, 0, dtype="f8"), f.reference(x.astype("f8"), 0), strict=True)


@each(named("sum nansum prod min max nanmin nanmax"))
def test_initial(f):
    x = small((5, 3), "f4")
    for initial in (-7, 7):
        assert_as_reference(f, x, 0, initial=initial)
        assert_as_reference(f, x[:0], 0, initial=initial)
        assert_as_reference(f, x, 0, initial=initial, where=x > 1)


@each(named("sum nansum prod mean nanmean var std nanvar nanstd any all"))
def test_where(f):
    for where in (True, np.array([[True], [False], [True], [False], [False]])):
        assert_as_reference(f, small((5, 3), "f4"), 0, where=where)


@pytest.mark.parametrize("order", [None, 0, 1, 2, -1, 3, 2.0, np.inf, -np.inf, "fro", "nuc", "x"])
def test_norm_orders(order):
    (f,) = named("norm_2")
    for shape, axis in itertools.product([(5,), (3, 4), (2, 3, 4)], [None, -1, (1, 0)]):
        for keepdims in (False, True):
            assert_as_reference(f, data.ordinary(shape, "f4"), axis, ord=order, keepdims=keepdims)


@each(WITH_AXIS)
def test_default_axis(f):
    x = small((3, 4, 5))
    axis = 0 if f.name.endswith("zscore") else -1 if f.form == "mapped" else None
    x = x[0] if f.name.startswith("norm_") else x
    assert_alike(f.public(x, **dict(f.keywords)), f.reference(x, axis))


@each_dtype(["f4", "f8", "i4", "u4", "i8", "i1", "?", "f2"])
def test_dot_promotes_as_numpy(dtype):
    (f,) = named("dot")
    x = small(40, dtype)
    for other in NUMERIC.split():
        y = small(80, other)[::-2]
        assert_alike(f.public(x, y), np.dot(x, y))
    for y in (2, small((40, 3), dtype)):
        assert_alike(f.public(x, y), np.dot(x, y))
