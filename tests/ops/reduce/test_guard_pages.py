"""No reduction reads or writes a byte outside its arrays."""

import itertools
import math

import numpy as np
import pytest

import trueno_cy as tc
from tests.ops.reduce import data
from tests.ops.reduce.functions import WITH_AXIS, each, each_dtype, named
from tests.support.bits import assert_same_bits
from tests.support.guard import GuardedPage

FILLER = 0xA5
VECTORS = [(n,) for n in range(1, 140)]
MATRICES = [
    shape
    for shape in itertools.product([1, 2, 3, 5, 9, 15, 17, 33, 65], repeat=2)
    if math.prod(shape) <= 512
]
CALLS = [(shape, 0) for shape in VECTORS] + list(itertools.product(MATRICES, [0, 1]))
SIDES = ["start", "end"]


@pytest.fixture(scope="module")
def pages():
    return GuardedPage(), GuardedPage()


def check(f, dtype, pages, calls, view=lambda x: x):
    source, target = pages
    values = data.ordinary(max(math.prod(shape) for shape, _ in calls), dtype)
    source.bytes[:] = 0xFF  # NaN, so that a stray read within the page shows too
    for shape, axis in calls:
        flat = values[: math.prod(shape)]
        expected = np.asarray(f(view(flat.reshape(shape)), axis))
        for side in SIDES:
            x, keywords = view(source.holding(flat, side).reshape(shape)), {}
            if f.has_out:
                target.bytes[:] = FILLER
                out = target.array(expected.dtype, expected.size, side)
                keywords["out"] = view(out.reshape(expected.shape))
            assert_same_bits(f(x, axis, **keywords), expected, note=f"{shape}, {axis}, {side}")
            if f.has_out:
                if len(shape) == 1:  # without an out, a vector is read in another way
                    assert_same_bits(f(x, axis), expected, note=f"{shape}, {side}")
                out.view(np.uint8)[:] = FILLER
                assert target.bytes.tobytes().count(FILLER) == len(target.bytes)
            source.bytes[:] = 0xFF


@each_dtype()
@each(WITH_AXIS)
def test_floats(f, dtype, cpu_backend, pages):
    check(f, dtype, pages, CALLS)


@each_dtype(["?", "i1", "u2", "i4", "u4", "i8", ">f4"])
@each(named("sum max argmin all cumsum"))
def test_other_dtypes(f, dtype, cpu_backend, pages):
    check(f, dtype, pages, CALLS)


@each_dtype()
@each(named("sum var argmax all softmax zscore"))
def test_long_rows(f, dtype, cpu_backend):
    calls = [((2048,), 0), ((4097,), 0), ((6207,), 0), ((16, 2049), 1)]
    check(f, dtype, (GuardedPage(65), GuardedPage(65)), calls)


@each(named("sum var argmax cumsum softmax"))
def test_reversed(f, cpu_backend, pages):
    check(f, np.float32, pages, CALLS, lambda x: x[::-1] if x.ndim else x)


@each_dtype(["f4", "f8", "i4", "i8"])
def test_dot(dtype, cpu_backend, pages):
    a, b = np.random.default_rng(0).integers(-9, 10, (2, 139)).astype(dtype)
    for (n,), left, right in itertools.product(VECTORS, SIDES, SIDES):
        got = tc.dot(pages[0].holding(a[:n], left), pages[1].holding(b[:n], right))
        assert got == (a[:n] * b[:n]).sum()
