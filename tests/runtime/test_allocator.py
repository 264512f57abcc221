"""Large results take the memory of earlier ones, and are ordinary arrays all the same."""

import gc
import tracemalloc

import numpy as np
import pytest
from numpy._core.multiarray import get_handler_name

import trueno_cy as tc
from trueno_cy._runtime.allocator import spare_bytes

ONES = np.broadcast_to(1.0, 1 << 22)  # a float64 result just reaches the size that is cached
CALLS = {
    "elementwise": tc.negative,
    "softmax": tc.softmax,
    "cumsum": tc.cumsum,
    "fused": tc.fuse(lambda x: 2 * x + 1),
}


@pytest.fixture(autouse=True)
def no_spares():
    """A result of another size also makes the handler forget what it has seen."""
    tc.negative(np.broadcast_to(1.0, ONES.size + 1))
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("name", CALLS)
def test_only_a_size_that_comes_back_is_kept(name):
    CALLS[name](ONES)
    assert spare_bytes() == 0
    address = CALLS[name](ONES).ctypes.data
    assert spare_bytes() == 8 * ONES.size
    result = CALLS[name](ONES)
    assert (result.ctypes.data, spare_bytes()) == (address, 0)


def test_live_results_never_share_memory_and_spares_are_bounded():
    tc.negative(ONES)
    for _ in range(2):
        results = [tc.multiply(ONES, factor) for factor in range(6)]
        assert [tc.minmax(x) for x in results] == [(factor, factor) for factor in range(6)]
        del results
        assert spare_bytes() == 4 * 8 * ONES.size


def test_a_full_collection_frees_the_spares():
    for _ in range(2):
        tc.negative(ONES)
    gc.collect(0)
    assert spare_bytes()
    gc.collect()
    assert spare_bytes() == 0


def test_a_recycled_result_is_traced_owned_and_resizable():
    for _ in range(2):
        tc.negative(ONES)
    tracemalloc.start()
    try:
        result = tc.negative(ONES)
        assert tracemalloc.get_traced_memory()[0] >= result.nbytes
    finally:
        tracemalloc.stop()
    assert result.flags.owndata
    result.resize(ONES.size + 3, refcheck=False)
    assert result[-4:].tolist() == [-1, 0, 0, 0]


def test_numpy_keeps_its_own_handler_even_after_a_failure():
    with pytest.raises(MemoryError):
        tc.negative(np.broadcast_to(1.0, 1 << 55))
    assert get_handler_name() == get_handler_name(tc.negative(ONES[:9])) == "default_allocator"
