"""Awkward arguments are gathered block by block, never copied whole."""

import tracemalloc

import numpy as np
import pytest

import trueno_cy as tc
from tests.support import layouts

ALLOWANCE = 8_000_000  # bytes per thread
SHAPE = (2200, 2000)  # a float32 copy takes more than two threads' allowance

# Each takes a float32 array and returns the function, its arguments and its keywords.
CALLS = {
    "strided": lambda x: (tc.negative, [layouts.strided(x)], {}),
    "reversed": lambda x: (tc.add, [x, x[::-1, ::-1]], {}),
    "crossed": lambda x: (tc.add, [x, np.asfortranarray(x)], {}),
    "broadcast": lambda x: (tc.add, [x[:, :1], x[0]], {}),
    "broadcast_view": lambda x: (tc.negative, [np.broadcast_to(x[0], SHAPE)], {}),
    "short_rows": lambda x: (tc.add, [x.reshape(-1, 2), x[0, :2]], {}),
    "unaligned": lambda x: (tc.negative, [layouts.at_offset(x, 1)], {}),
    "swapped": lambda x: (tc.negative, [layouts.swapped(x)], {}),
    "cast": lambda x: (tc.add, [x, x.astype(np.int32)], {}),
    "cast_from_int8": lambda x: (tc.add, [x, x.astype(np.int8)], {}),
    "float16": lambda x: (tc.relu, [x.astype(np.float16)], {}),
    "cast_out": lambda x: (tc.negative, [x], {"out": np.empty(SHAPE)}),
    "strided_out": lambda x: (tc.negative, [x], {"out": layouts.strided(x)}),
    "in_place": lambda x: (tc.add, [x, x], {"out": x}),
    "in_place_view": lambda x: (tc.negative, [x[::-1]], {"out": x[::-1]}),
    "dtype_keyword": lambda x: (tc.negative, [x], {"dtype": np.float64}),
    "where_keyword": lambda x: (tc.negative, [x], {"out": x.copy(), "where": x > 0}),
    "where": lambda x: (tc.where, [x > 0, x[0], 0], {}),
    "clip": lambda x: (tc.clip, [x[::-1], 0, x[0]], {}),
}


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("name", CALLS)
def test_memory_beyond_the_result(name, count, threads):
    call, arguments, keywords = CALLS[name](np.ones(SHAPE, np.float32))
    with threads(count):
        tracemalloc.start()
        try:
            result = call(*arguments, **keywords)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    extra = peak - (0 if "out" in keywords else result.nbytes)
    # Below zero, the result was not allocated through NumPy.
    assert 0 <= extra <= count * ALLOWANCE
