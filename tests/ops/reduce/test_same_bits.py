"""Bits depend on the values, the shape and the order of axes, and on nothing else."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.ops.reduce import data
from tests.ops.reduce.functions import FUNCTIONS, WITH_AXIS, each, each_dtype, named
from tests.support import layouts
from tests.support.bits import assert_same_bits
from trueno_cy._ops.reduce.table import REDUCERS

EXACT_BACKENDS = [b for b in tc.available_backends() if b != tc.Backend.SSE2]
SAME_ORDER = [name for name in layouts.LAYOUTS if name not in ("compact", "fortran", "permuted")]
ONE_OF_EACH = [
    ((33, 67), 0),
    ((70, 3), 1),
    ((29, 33), 1),
    ((3, 2049), 1),
    ((1025, 3), 0),
    ((2049,), 0),
    ((4, 23, 25), (0, 2)),
    ((25, 41), None),
]
THREADED_NS = 300_000


@each_dtype()
@each(FUNCTIONS)
def test_backends(f, dtype):
    for shape, axis in data.SHAPES:
        if f.takes(len(shape), axis):
            for x, _ in data.hard_arrays(shape, axis, dtype):
                expected = f(x, axis)
                for backend in set(EXACT_BACKENDS) - {tc.get_backend()}:
                    with tc.use_backend(backend):
                        assert_same_bits(f(x, axis), expected, note=f"{shape}, {axis}, {backend}")


@each_dtype()
@each(named("min max nanmin nanmax minmax"))
def test_sign_of_a_zero_extreme_is_the_same_on_all_backends(f, dtype):
    for shape, axis in data.SHAPES:
        x = np.copysign(0, data.ordinary(shape, dtype))
        expected = f(x, axis)
        assert not np.any(expected)
        for backend in tc.available_backends():
            with tc.use_backend(backend):
                assert_same_bits(f(x, axis), expected, note=f"{shape}, {axis}, {backend}")


@pytest.fixture(scope="module")
def pool():
    """Values with ties, near enough to 1 for a product, and with a trend that takes two passes."""
    size = int(THREADED_NS / min(row.cost for row in REDUCERS.values()))
    noise = np.random.default_rng(0).integers(-2000, 2000, size)
    values = 1 + noise * 1e-7 + np.sin(np.arange(size) / 3000) * 1e-3
    return {np.dtype(name): values.astype(name) for name in ("float32", "float64")}


@each_dtype()
@each(FUNCTIONS)
def test_thread_counts(f, dtype, pool, threads):
    cost = REDUCERS[f.name].cost if f.name in REDUCERS else 0.5
    values = pool[dtype][: int(THREADED_NS / cost * 4 / dtype.itemsize)]
    for width, axis in [(None, 0), (3, 0), (1031, 0), (7, 1), (300, 1)]:
        x = values[: len(values) // width * width].reshape(-1, width) if width else values
        if f.takes(x.ndim, axis):
            with threads(1):
                expected = f(x, axis)
            for count in (2, 3, 7):
                with threads(count):
                    assert_same_bits(f(x, axis), expected, note=f"{x.shape}, {axis}, {count}")


@each_dtype()
@each(WITH_AXIS)
def test_row_alone_and_in_a_batch(f, dtype, backend):
    for n in (2, 17, 32, 33, 100, 1025, 2049, 6207):
        rows = data.hard_rows(n, dtype)
        alone = np.concatenate([data.by_row(f, f(row, 0), (n,), 0) for row in rows])
        for count in (3, 71):
            kinds = np.random.default_rng(n).permutation(71)[:count] % len(rows)
            got = data.by_row(f, f(rows[kinds], 1), (count, n), 1)
            assert_same_bits(got, alone[kinds], note=f"{count} rows of {n}")


@each_dtype()
@each(WITH_AXIS)
def test_column_does_not_depend_on_its_neighbours(f, dtype):
    for shape in [(17, 23), (100, 23), (2049, 3), (100, 67)]:
        calm = data.ordinary(shape, dtype)
        expected = data.by_row(f, f(calm, 0), shape, 0)
        for x, _ in data.hard_arrays(shape, 0, dtype):
            for first in (0, 1):
                mixed = x.copy()
                mixed[:, first::2] = calm[:, first::2]
                got = data.by_row(f, f(mixed, 0), shape, 0)
                assert_same_bits(got[first::2], expected[first::2], note=str(shape))


@each_dtype(["float32", "float64", "int32", "bool"])
@each(FUNCTIONS)
def test_view_is_like_its_compact_copy(f, dtype):
    for shape, axis in ONE_OF_EACH:
        if f.takes(len(shape), axis):
            x = data.ordinary(shape, dtype)
            expected = f(x, axis)
            for name in SAME_ORDER:
                got = f(layouts.LAYOUTS[name](x), axis)
                assert_same_bits(got, expected, note=f"{shape}, {axis}, {name}")


@each_dtype()
@each(named("sum var argmax minmax cumsum dot softmax zscore"))
def test_views_on_each_backend(f, dtype, backend):
    for shape, axis in ONE_OF_EACH:
        if f.takes(len(shape), axis):
            x = data.ordinary(shape, dtype)
            views = [layouts.LAYOUTS[name](x) for name in SAME_ORDER]
            for view in [*views, *(layouts.at_offset(x, offset) for offset in (0, 8, 24))]:
                assert_same_bits(f(view, axis), f(x, axis), note=f"{shape}, {view.strides}")


@each_dtype()
@each(WITH_AXIS)
def test_fortran_order_is_like_the_transpose(f, dtype):
    for shape in [(33, 67), (70, 3), (3, 2049)]:
        x = data.ordinary(shape, dtype)
        for axis in (0, 1):
            expected = f(x, axis)
            assert_same_bits(f(x.T, 1 - axis), expected.T if f.keeps_shape else expected)
