"""`out` may overlap the inputs: the result is as if they were copied first."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.support import samples
from tests.support.bits import assert_same_bits
from tests.support.table import CASES, each


def square(memory):
    side = int(len(memory) ** 0.5)
    return memory[: side * side].reshape(side, side)


def bytes_later(memory, count):
    return memory.view(np.uint8)[count : count - memory.itemsize].view(memory.dtype)


# Each gives x1, x2 and out, as views of one float32 array of even length.
OVERLAPS = {
    "in_place": lambda m: (m, m[::-1].copy(), m),
    "one_later": lambda m: (m[:-1], 1, m[1:]),
    "one_earlier": lambda m: (m[1:], 1, m[:-1]),
    "far_later": lambda m: (m[: -len(m) // 3], 1, m[-(-len(m) // 3) :]),
    "between_the_inputs": lambda m: (m[:-2], m[2:], m[1:-1]),
    "reversed": lambda m: (m[::-1], 1, m),
    "in_place_and_reversed": lambda m: (m, m[::-1], m),
    "interleaved": lambda m: (m[::2], 1, m[1::2]),
    "spread_out": lambda m: (m[: len(m) // 2], 1, m[::2]),
    "one_element_shared": lambda m: (m[: len(m) // 2], 1, m[len(m) // 2 - 1 : -1]),
    "own_first_element": lambda m: (m, m[:1], m),
    "own_element_as_0d": lambda m: (m, m[3, ...], m),
    "transposed": lambda m: (square(m), square(m).T, square(m)),
    "own_row": lambda m: (square(m), square(m)[0], square(m)),
    "own_column": lambda m: (square(m), square(m)[:, :1], square(m)),
    "wider_out": lambda m: (m[: len(m) // 2], 1, m.view(np.float64)),
    "narrower_out": lambda m: (m.view(np.float64), 1, m[: len(m) // 2]),
    "other_dtype": lambda m: (m.view(np.int32), 1, m),
    "swapped_out": lambda m: (m, 1, m.view(m.dtype.newbyteorder())),
    "one_byte_later": lambda m: (m[:-1], 1, bytes_later(m, 1)),
}


@pytest.mark.parametrize("length", [100, 10_000, 900_000])
@pytest.mark.parametrize("name", OVERLAPS)
def test_overlapping_views(name, length, backend, threads):
    memory = np.random.default_rng(0).random(length, np.float32)
    model = memory.copy()
    x1, x2, out = OVERLAPS[name](model)
    out[...] = np.subtract(x1, x2)
    x1, x2, out = OVERLAPS[name](memory)
    with threads(3):
        assert tc.subtract(x1, x2, out=out) is out
    assert_same_bits(memory.view(np.uint32), model.view(np.uint32))


@each(case for case in CASES if case.output in case.inputs)
def test_every_kernel_in_place(case, backend):
    """Slow paths that reread an argument must not find a result there."""
    arrays = samples.mixed(case, 203)
    expected = case(*arrays)
    for position, dtype in enumerate(case.inputs):
        if dtype == case.output:
            copies = [a.copy() for a in arrays]
            case(*copies, out=copies[position])
            assert_same_bits(copies[position], expected, arrays)


def test_condition_overlaps_out(backend):
    flags = np.random.default_rng(0).random(10_000) < 0.5
    expected = flags.copy()
    expected[1:] = np.where(flags[:-1], ~flags[1:], flags[1:])
    tc.logical_not(flags[1:], out=flags[1:], where=flags[:-1])
    assert_same_bits(flags, expected)
