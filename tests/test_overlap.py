"""The one rule for writing into `out`, against the addresses of every byte."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

from trueno_cy._array.layout import may_write_into


def addresses(array):
    """Return the addresses of each element's bytes."""
    firsts = (array.ctypes.data + np.dot(index, array.strides) for index in np.ndindex(array.shape))
    return [set(range(int(first), int(first) + array.itemsize)) for first in firsts]


def views(memory):
    for dtype, offset in itertools.product(["u1", "f4", "f8", "c16"], [0, 16, 128]):
        flat = memory[offset : offset + 128].view(dtype)
        square = flat[:4].reshape(2, 2)
        yield from (square, square.T, square[::-1], flat[:8:2].reshape(2, 2))
        yield as_strided(flat, (2, 2), (0, flat.itemsize))


def test_a_write_that_is_allowed_changes_nothing_that_is_yet_to_be_read():
    described = [(view, addresses(view)) for view in views(np.zeros(256, np.uint8))]
    for (out, written), (x, read) in itertools.product(described, repeat=2):
        distinct = len(set().union(*written)) == out.nbytes
        apart = not np.may_share_memory(out, x)
        assert may_write_into(out, beside=[x]) == (distinct and apart)
        assert may_write_into(out, over=[x]) == (distinct and (apart or written == read))


def test_broadcast_empty_and_absent_inputs():
    out = np.zeros((3, 4))
    assert not may_write_into(out, over=[out[0]])
    assert may_write_into(out[:1], over=[out[0]])
    assert may_write_into(out, beside=[out[1:1], None])


@pytest.mark.parametrize(("pointer", "allowed"), [(4096, True), (4100, False), (4112, True)])
def test_views_of_device_memory(pointer, allowed):
    out, x = (
        SimpleNamespace(pointer=start, shape=(4,), strides=(4,), dtype=np.dtype("f4"))
        for start in (4096, pointer)
    )
    assert may_write_into(out, over=[x]) == allowed
