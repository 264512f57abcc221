"""Sorts, partitions, `top_k` and `unique`: ours are stable, and the drop-in's are NumPy's own."""

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.ops.order.data import DTYPES, PATTERNS, WIDE, assert_alike, awkward, check, spread
from tests.support.backends import CPU_BACKENDS
from tests.support.bits import assert_same_bits
from tests.support.layouts import LAYOUTS, WRITABLE
from trueno_cy._ops.order.sorts import partition_in_place, sort_in_place

SHAPES = [((1,), 0), ((16,), 0), ((13, 70), 0), ((9, 700), 1), ((5000, 2), 0), ((20_001,), 0)]
EACH_SHAPE = pytest.mark.parametrize(("shape", "axis"), SHAPES, ids=str)


def check_stable(x, axis):
    assert_alike(tc.sort(x, axis), np.sort(x, axis, kind="stable"))
    assert_alike(tc.argsort(x, axis), np.argsort(x, axis, kind="stable"))


def check_partition(x, kth, axis):
    order = np.argsort(x, axis, kind="stable")
    ordered, indices = np.take_along_axis(x, order, axis), tc.argpartition(x, kth, axis)
    assert_same_bits(indices.take(kth, axis), order.take(kth, axis))
    assert_same_bits(np.sort(indices, axis), np.sort(order, axis))
    for got in (tc.partition(x, kth, axis), np.take_along_axis(x, indices, axis)):
        cuts = sorted({k % x.shape[axis] + step for k in np.ravel(kth) for step in (0, 1)})
        parts = [np.sort(part, axis, stable=True) for part in np.split(got, cuts, axis)]
        assert got.dtype == x.dtype
        np.testing.assert_array_equal(np.concatenate(parts, axis), ordered)


def check_top_k(x, k, axis):
    flipped = -x if x.dtype.kind == "f" else ~x
    for mode, keys in (("smallest", x), ("largest", flipped)):
        indices = np.argsort(keys, axis, kind="stable").take(np.arange(k), axis)
        values = np.ascontiguousarray(np.take_along_axis(x, indices, axis))
        assert_alike(tc.top_k(x, k, axis=axis, mode=mode), (values, indices))


@pytest.mark.parametrize("dtype", DTYPES)
@EACH_SHAPE
def test_every_dtype_on_every_path(dtype, shape, axis, threads):
    x, length = awkward(shape, dtype), shape[axis]
    with threads(3):
        check_stable(x, axis)
        check_stable(spread(shape, dtype), axis)
        check_partition(x, length // 3, axis)
        check_top_k(x, min(length, 7), axis)


@pytest.mark.parametrize("dtype", WIDE)
def test_every_length_on_every_target(cpu_backend, dtype):
    x = awkward(900, dtype)
    for length in [*range(1, 36), 65, 191, 192, 193, 383, 385, 900]:
        check_stable(x[:length], 0)
        check_top_k(x[:length], length // 9 + 1, 0)
    for length in (3, 65, 193, 385, 900):
        check_partition(x[:length], length // 2, 0)


@pytest.mark.parametrize("dtype", ["i8", "f4"])
@EACH_SHAPE
def test_partitions_are_the_same_everywhere(dtype, shape, axis, threads):
    x = awkward(shape, dtype)
    for kth in (shape[axis] // 2, [-1, 0, shape[axis] // 5]):
        check_partition(x, kth, axis)
        first = tc.partition(x, kth, axis), tc.argpartition(x, kth, axis)
        for count, backend in enumerate(CPU_BACKENDS):
            with tc.use_backend(backend), threads(count + 1):
                assert_alike((tc.partition(x, kth, axis), tc.argpartition(x, kth, axis)), first)


@pytest.mark.parametrize("dtype", ["u1", "i2", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize(("shape", "axis"), [*SHAPES, ((3, 300, 150), 1)], ids=str)
def test_the_drop_in_and_the_methods_leave_just_what_numpy_does(dtype, shape, axis, threads):
    one_tie = spread(shape, dtype)
    one_tie.flat[0] = one_tie.take(-1, axis).flat[0]
    for x in (awkward(shape, dtype), one_tie):
        with threads(2):
            for name in ("sort", "argsort"):
                check(drop_in, name, x, axis)
                check(drop_in, name, x, axis, stable=True)
            for name in ("partition", "argpartition"):
                check(drop_in, name, x, shape[axis] // 2, axis)
            ours, theirs = x.copy(), x.copy()
            assert partition_in_place(ours, [0, -1], axis) is theirs.partition([0, -1], axis)
            assert_same_bits(ours, theirs)
            assert sort_in_place(ours, axis) is theirs.sort(axis)
            assert_same_bits(ours, theirs)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_axis_and_layout(layout):
    for dtype, shape in (("f4", (5, 3, 18)), ("i2", (2, 9, 1000)), ("f8", (1, 17_000, 1))):
        x = LAYOUTS[layout](awkward(shape, dtype))
        for axis in (None, 1) if x.size > 1000 else (None, 0, 1, -1):
            check_stable(x, axis)
        check_partition(x, 2, 1)
        check_top_k(x, 2, 1)
        if layout in WRITABLE:
            expected = np.sort(x, 1, stable=True)
            sort_in_place(x, 1, stable=True)
            assert_same_bits(x, expected)


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("dtype", ["i4", "f8"])
def test_patterns_that_defeat_simple_pivots(pattern, dtype, threads):
    x = PATTERNS[pattern](70_000).astype(dtype)
    with threads(5):
        check_stable(x, 0)
        check_partition(x[::4], 9000, 0)
        check_top_k(x, 20, 0)


def test_keys_that_differ_only_in_the_bits_that_a_tag_drops(threads):
    x = 1 + np.random.default_rng(0).integers(0, 5000, (2, 70_000)) * 2.0**-52
    x[:, :2] = -1e300, 1e300
    with threads(2):
        check_stable(x, 1)
        check_stable(x.T.copy(), 0)
        check_partition(x.T.copy(), 1234, 0)


@pytest.mark.parametrize("k", [0, 1, 300, 9000, 140_000])
def test_top_k_of_a_long_line(k):
    check_top_k(awkward(140_000, "f4"), k, 0)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_unique_floats(dtype, threads):
    with threads(2):
        for x in (awkward((5, 9), dtype), awkward(40_000, dtype), np.full(3, np.nan, dtype)):
            for options in ((0, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1)):
                check(drop_in, "unique", x, *map(bool, options))
            assert_same_bits(tc.unique(x), np.unique(x, return_index=True)[0])


@pytest.mark.parametrize("dtype", ["u1", "i2", "u4", "i8"])
def test_lines_of_few_distinct_integers(cpu_backend, dtype):
    x = (spread((3, 700), "u1") % 90).astype(dtype)
    for lines in (x, ~x, x[:, :65] // 8, np.tile(x, 9)):
        check_stable(lines, 1)
        check_partition(lines, 30, 1)


@pytest.mark.parametrize("dtype", DTYPES[:9])
def test_unique(dtype, threads):
    narrow = (spread((130, 90), "u2") % 2000).astype(dtype)
    with threads(3):
        for x in (
            awkward(16, dtype),
            spread(20_000, dtype),
            narrow.T,
            ~narrow,
            np.tile(awkward(9000, dtype), 4),
            np.tile(spread(3, dtype), 40_000),  # a run covers whole chunks
        ):
            for options in ((0, 0, 0), (0, 0, 1), (1, 0, 0), (1, 1, 1)):
                check(tc, "unique", x, *map(bool, options))
    check(drop_in, "unique", LAYOUTS["swapped"](narrow[0]), return_inverse=True, axis=0)


def test_what_numpy_takes_over():
    check(tc, "unique", [np.nan, 1.0, np.nan], return_counts=True, equal_nan=False)
    check(tc, "unique", [[1, 2], [0, 3], [1, 2]], axis=0)
    check(tc, "unique", np.empty(0, int), return_index=True)
    check(tc, "sort", np.array([2j, 1, 1j]))
    check(tc, "argsort", np.empty((0, 3)))
    assert tc.sort(["b", "a"]).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: tc.sort([1], axis=1), np.exceptions.AxisError, "axis 1"),
        (lambda: tc.sort([1], kind="stable", stable=True), tc.InvalidInputError, "not both"),
        (lambda: tc.argsort([1], order="x"), tc.InvalidInputError, "order names fields"),
        (lambda: tc.partition([1, 2], [0, -3]), tc.InvalidInputError, r"kth is \[0, -3\]"),
        (lambda: tc.argpartition([1], 0.0), TypeError, "must be integer"),
        (lambda: tc.top_k([1, 2], 3), tc.InvalidInputError, "k is 3"),
        (lambda: tc.top_k([1, 2], 1.0), TypeError, "k must be an integer"),
        (lambda: tc.top_k([1], 1, mode="max"), tc.InvalidInputError, "mode must be"),
        (lambda: tc.top_k(np.ma.masked_less([1, 2], 2), 1), TypeError, "masked array"),
        (lambda: sort_in_place(LAYOUTS["read_only"](np.ones(2))), ValueError, "read-only"),
        (lambda: sort_in_place(np.ones(2), None), TypeError, "integer"),
        (lambda: partition_in_place(np.ones(2), 2), ValueError, r"kth\(=2\) out of bounds"),
    ],
)
def test_errors(call, error, words):
    with pytest.raises(error, match=words):
        call()
