"""The order of additions is a promise: written out here in NumPy, and compared bit for bit."""

import math

import numpy as np
import pytest

import trueno_cy as tc
from tests.ops.reduce import data
from tests.ops.reduce.functions import each_dtype
from tests.support import layouts, rational
from tests.support.bits import assert_same_bits

RUN = 32
RUNS_IN_A_BLOCK = 16
STEP_BYTES = 256
LENGTHS = [1, 2, 31, 32, 33, 64, 65, 97, 1024, 1025, 2048, 2049, 6200, 14_400]


def lane_count(n, width, itemsize):
    lanes = 1
    while n > RUN and lanes * width * itemsize < STEP_BYTES:
        lanes *= 2
    return lanes


def in_pieces(rows, *shape):
    """Pad each row with zeros, and cut it into pieces of `shape`."""
    padded = np.pad(rows, [(0, 0), (0, -rows.shape[1] % math.prod(shape))])
    return padded.reshape(len(rows), -1, *shape)


def model_total(operands, lanes, step):
    """Total each row; ``step(*terms, total)`` takes in one term of each operand."""
    pieces = [in_pieces(rows, RUN, lanes) for rows in operands]
    runs = np.zeros_like(pieces[0][:, :, 0])
    for i in range(RUN):
        runs = step(*(piece[:, :, i] for piece in pieces), runs)
    while (count := runs.shape[1]) > 1:
        pairs = runs[:, 0 : count - 1 : 2] + runs[:, 1::2]
        runs = np.concatenate([pairs, runs[:, count - count % 2 :]], axis=1)
    totals = runs[:, 0]
    while lanes := lanes // 2:
        totals = totals[:, :lanes] + totals[:, lanes:]
    return totals[:, 0]


def model_sum(x, axis):
    """The sum of an array in any order of axes, with the reduced ones kept."""
    slowest_first = sorted(range(x.ndim), key=lambda i: -abs(x.strides[i]))
    reduced = sorted(slowest_first.index(i) for i in data.split(x.shape, axis)[1])
    x = x.transpose(slowest_first)
    fastest = max((i for i in reduced if x.shape[i] > 1), default=0)
    rows = data.rows_of(x, tuple(reduced))
    lanes = lane_count(rows.shape[1], math.prod(x.shape[fastest + 1 :]), x.itemsize)
    shape = [1 if i in reduced else n for i, n in enumerate(x.shape)]
    return model_total([rows], lanes, np.add).reshape(shape).transpose(np.argsort(slowest_first))


def two_sum(a, b):
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def model_cumsum(rows):
    partial = np.cumsum(in_pieces(rows, RUNS_IN_A_BLOCK, RUN), axis=3)
    ends = np.cumsum(partial[..., -1], axis=2)
    earlier = np.concatenate([np.zeros_like(ends[..., :1]), ends[..., :-1]], axis=2)
    result = earlier[..., None] + partial
    high = low = np.zeros((len(rows), 1, 1), rows.dtype)
    for block in range(result.shape[1]):
        result[:, block] = high + (low + result[:, block])
        high, low = two_sum(high, low + ends[:, block, -1, None, None])
    return result.reshape(len(rows), -1)[:, : rows.shape[1]]


def assert_sums_as_modelled(x, axis):
    expected = model_sum(x, axis)
    for backend in tc.available_backends():
        with tc.use_backend(backend):
            note = f"{x.shape} with strides {x.strides} along {axis} on {backend}"
            assert_same_bits(tc.sum(x, axis, keepdims=True), expected, note=note)
            assert_same_bits(tc.nansum(x, axis, keepdims=True), expected, note=note)


@each_dtype()
@pytest.mark.parametrize("width", [1, 2, 3, 4, 5, 8, 15, 16, 17, 31, 32, 33, 63, 64, 65])
def test_sum_at_each_width(width, dtype):
    for n in LENGTHS[: None if width < 10 else -2]:
        assert_sums_as_modelled(data.ordinary((2, n, width), dtype), 1)


@each_dtype()
@pytest.mark.parametrize("runs", [1, 2, 3, 4, 7, 8, 11, 31, 32])
def test_rows_of_several_runs(runs, dtype):
    whole = runs * RUN * STEP_BYTES // dtype.itemsize
    for n in (whole - 1, whole, whole + 1, whole + 100):
        x = data.ordinary((17, n), dtype)
        assert_sums_as_modelled(x, 1)
        assert_same_bits(tc.sum(x[0]), model_sum(x[0], 0)[0], note=f"one row of {n}")


@each_dtype()
@pytest.mark.parametrize("runs", [3, 4, 5, 8, 33, 34, 63, 64, 65, 100])
def test_columns_of_several_subtrees(runs, dtype, threads):
    step = STEP_BYTES // dtype.itemsize
    with threads(1):
        for width in (1, 4, step):
            x = data.ordinary((runs * RUN * step // width - 1, width), dtype)
            assert_sums_as_modelled(x, 0)
            assert_same_bits(tc.max(x, 0), x.max(0))


@each_dtype()
@pytest.mark.parametrize("layout", ["compact", "fortran", "permuted", "reversed"])
def test_sum_follows_the_order_in_memory(layout, dtype):
    for shape, axis in data.SHAPES:
        assert_sums_as_modelled(layouts.LAYOUTS[layout](data.ordinary(shape, dtype)), axis)


@each_dtype()
@pytest.mark.parametrize("shape", [(3_000_017,), (700_001, 3), (20_011, 100)], ids=str)
def test_threaded_sum(shape, dtype, threads):
    with threads(3):
        assert_sums_as_modelled(data.ordinary(shape, dtype), 0)


@each_dtype()
@pytest.mark.parametrize("n", [1, 5, 32, 33, 139, 2049, 6200])
def test_dot(n, dtype):
    x, y = data.ordinary((2, 1, n), dtype)
    (expected,) = model_total([x, y], lane_count(n, 1, dtype.itemsize), rational.fma)
    for backend in set(tc.available_backends()) - {tc.Backend.SSE2}:
        with tc.use_backend(backend):
            assert_same_bits(tc.dot(x[0], y[0]), expected, note=backend)


@each_dtype()
def test_cumsum(dtype, backend, threads):
    lengths = [((n,), 0) for n in (1, 31, 32, 33, 511, 512, 513, 1024, 1025)]
    for shape, axis in [*lengths, *data.SHAPES, ((2_200_003,), 0), ((200_003, 3), 0)]:
        if not isinstance(axis, tuple):
            x = data.ordinary(shape, dtype)
            with threads(3):
                got = data.rows_of(tc.cumsum(x, axis).reshape(shape), axis)
            assert_same_bits(got, model_cumsum(data.rows_of(x, axis)), note=f"{shape}, {axis}")


@each_dtype()
@pytest.mark.parametrize("shape", [(300_000,), (50_000, 3), (3000, 70)], ids=str)
def test_cumsum_of_non_negative_terms_never_falls(shape, dtype, backend):
    rng = np.random.default_rng(0)
    sizes = np.finfo(dtype).eps ** rng.uniform(0, 1.5, shape)
    for density in (1, 0.5, 0.01):
        x = (sizes * (rng.random(shape) < density)).astype(dtype)
        assert np.diff(tc.cumsum(x, 0), axis=0).min() >= 0
