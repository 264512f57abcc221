"""Accuracy at 10**8 elements, and indices past 2**31."""

import math
import mmap
from fractions import Fraction

import numpy as np
import pytest

import trueno_cy as tc
from tests.ops.reduce.functions import each_dtype, named
from tests.support.bits import assert_same_bits
from tests.support.programs import posix

pytestmark = pytest.mark.slow

SIZE = 10**8
PERIOD = 125
SHAPES = [((SIZE,), 0), ((SIZE // 2, 2), 0), ((10**6, 100), 0), ((10**4, 10**4), 0)]
SHAPES += [((2, SIZE // 2), 1), ((10**5, 1000), 1)]


def periodic(shape, axis, dtype):
    """Return one period, and an array that repeats it, so that rounding errors do not cancel."""
    period = (100.1 + np.random.default_rng(0).random(PERIOD)).astype(dtype)
    row = np.tile(period, shape[axis] // PERIOD)
    return period, np.ascontiguousarray(
        np.broadcast_to(row[:, None] if axis < len(shape) - 1 else row, shape)
    )


@each_dtype()
@pytest.mark.parametrize(("shape", "axis"), SHAPES, ids=str)
def test_accuracy(shape, axis, dtype):
    period, x = periodic(shape, axis, dtype)
    values, n, eps = [Fraction(v) for v in period.tolist()], shape[axis], np.finfo(dtype).eps
    mean, square = sum(values) / PERIOD, sum(v * v for v in values) / PERIOD
    variance, top = square - mean**2, max(values)
    terms = [math.exp(v - top) for v in values]
    total = math.fsum(terms) * (n // PERIOD)

    def assert_close(got, truth, note, absolute=0):
        for extreme in (np.min(got), np.max(got)):
            error = abs(float(extreme) - float(truth))
            assert error <= 32 * float(eps) * max(abs(float(truth)), absolute), note

    for names, truth in {
        "sum nansum norm_1": n * mean,
        "mean nanmean": mean,
        "var nanvar": variance,
        "std nanstd": math.sqrt(variance),
        "norm_2": math.sqrt(n * square),
        "logsumexp": top + math.log(total),
    }.items():
        for f in named(names):
            assert_close(f(x, axis), truth, f.name)
    if x.ndim == 1:
        assert_close(tc.dot(x, x), n * square, "dot")

    out = np.empty_like(x)
    last = np.moveaxis(out, axis, 0)[-1:]
    for names, truth in {
        "cumsum": n * mean,
        "softmax": terms[-1] / total,
        "zscore": (values[-1] - mean) / math.sqrt(variance),
    }.items():
        (f,) = named(names)
        f(x, axis, out=out)
        assert_close(last, truth, f.name, absolute=f.name == "zscore")


def test_random_sum_against_fsum():
    x = np.random.default_rng(0).random(SIZE)
    truth = math.fsum(math.fsum(part.tolist()) for part in x.reshape(1000, -1))
    assert abs(tc.sum(x) - truth) <= 32 * np.finfo(float).eps * truth


@pytest.mark.parametrize(("width", "axis"), [(1, 0), (2, 0), (1000, 0), (4, 1), (1000, 1)])
def test_thread_counts_where_threads_are_never_spared(width, axis, threads):
    """Shorter calls fall back on one thread when the machine is busy."""
    x = np.random.default_rng(0).random((SIZE // width, width), np.float32)
    for f in named("var logsumexp argmax"):
        with threads(1):
            expected = f(x, axis)
        for count in (2, 7):
            with threads(count):
                assert_same_bits(f(x, axis), expected, note=f"{f} on {count} threads")


@posix
def test_past_two_to_the_31():
    n = 2**31 + 1000
    # Private pages that are only read all share one page of zeros.
    x = np.frombuffer(mmap.mmap(-1, 4 * n, flags=mmap.MAP_PRIVATE), np.float32)
    x[[7, n - 9, n - 2]] = 1, 5, 5
    assert tc.argmax(x) == n - 9
    assert tc.sum(x) == 11
    assert tc.max(x.reshape(2, -1), axis=1).tolist() == [1, 5]
    assert tc.sum(np.broadcast_to(np.True_, n)) == n
