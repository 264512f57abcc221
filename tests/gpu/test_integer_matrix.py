"""Every 32-bit integer operation on device arrays, against the CPU and Python's integers."""

import hashlib

import numpy as np
import pytest

import trueno_cy as tc
from tests.gpu.transfers import no_transfers
from tests.support import integers
from tests.support.bits import assert_same_bits
from tests.support.table import CASES, each

pytestmark = pytest.mark.usefixtures("gpu")

EDGES = [0, 1, 2, 31, 32, 33, 63, 64, 255, 0x55555555, 0xAAAAAAAA, 0xFFFF, 0x10000]
EDGES += [2**31 - 1, 2**31, 2**31 + 1, 2**32 - 2, 2**32 - 1]  # INT_MAX, INT_MIN and -1 among them
LANES = 1024
MATRIX = [case for case in CASES if case.dtype in (np.int32, np.uint32) and case.op.arity < 3]


def lanes(dtype):
    """Return two buffers: every pair of edge values, then hashed ones."""
    pairs = np.array([(a, b) for a in EDGES for b in EDGES], np.uint32)
    hashed = np.frombuffer(hashlib.shake_128(b"lanes").digest(8 * (LANES - len(pairs))), "<u4")
    return np.concatenate([pairs, hashed.reshape(-1, 2)]).T.astype(dtype, order="C")


def test_the_matrix_has_every_operation():
    required = "add subtract multiply div_total rem_total bitwise_and bitwise_or bitwise_xor"
    required += " shl_masked shr_masked invert reverse_bits popcount clz ctz negative abs"
    present = {(case.op.name, case.dtype.name) for case in MATRIX}
    assert {(name, dtype) for name in required.split() for dtype in ("int32", "uint32")} <= present


@each(MATRIX)
def test_every_lane(case):
    arrays = list(lanes(case.dtype)[: case.op.arity])
    if case.op.name == "power":
        arrays[1] &= 2**31 - 1
    on_device = [tc.gpu.asarray(array) for array in arrays]
    if case.op.name == "power":
        result = case(*on_device)  # looks for a negative exponent
    else:
        with no_transfers():
            result = case(*on_device)
    got, expected = result.get(), integers.oracle(case.op, case.dtype, *arrays)
    assert_same_bits(got, case(*arrays), arrays)
    assert_same_bits(got, expected, arrays)
    assert np.count_nonzero(got == expected) == LANES >= 512
