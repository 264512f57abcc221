"""`bincount` against NumPy's, and its sums against exact ones."""

import math
import tracemalloc

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.support.backends import CPU_BACKENDS
from tests.support.bits import assert_same_bits
from tests.support.guard import GuardedPage
from tests.support.layouts import LAYOUTS
from tests.support.programs import python
from tests.support.versions import since


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u4", "i8"])
@pytest.mark.parametrize(("size", "bins"), [(0, 1), (16, 5), (5000, 10**5), (300_001, 9000)])
def test_counts_and_exact_sums(cpu_backend, dtype, size, bins, threads):
    rng = np.random.default_rng(0)
    x = (rng.integers(0, bins, size) % (1 << 8 * np.dtype(dtype).itemsize - 2)).astype(dtype)
    for weights in (None, rng.integers(-99, 99, size).astype("f4")):
        for minlength, count in ((0, 1), (3, 3), (9500, 2)):
            with threads(count):
                got = tc.bincount(x, weights, minlength)
            assert_same_bits(got, np.bincount(x, weights, minlength))


def test_sums_are_accurate_and_the_same_everywhere(threads):
    rng = np.random.default_rng(0)
    x, weights = rng.integers(0, 5, 1_000_003), rng.random(1_000_003)
    exact = np.array([math.fsum(weights[x == i]) for i in range(5)])
    first = tc.bincount(x, weights)
    assert abs(first - exact).max() <= abs(np.bincount(x, weights) - exact).max()
    for backend in CPU_BACKENDS:
        for count in (1, 2, 5):
            with tc.use_backend(backend), threads(count):
                assert_same_bits(tc.bincount(x, weights), first)
    for layout in LAYOUTS.values():
        assert_same_bits(tc.bincount(layout(x), layout(weights)), first)


@pytest.mark.parametrize("side", ["start", "end"])
def test_arrays_beside_an_unreadable_page(cpu_backend, side):
    pages = GuardedPage(), GuardedPage()
    for size in range(1, 70):
        plain = np.arange(size) % 7, np.arange(size) / 4
        guarded = [page.holding(x, side) for page, x in zip(pages, plain, strict=True)]
        assert_same_bits(tc.bincount(*guarded), np.bincount(*plain))


@pytest.mark.parametrize("bins", [10, 20_000, 2_000_000])
def test_memory_stays_under_a_byte_for_each_element(bins, threads):
    x, weights = (np.arange(3_000_000) % bins).astype(">i4"), np.ones(3_000_000, "f4")
    tracemalloc.start()
    try:
        with threads(4):
            result = tc.bincount(x, weights)
        extra = tracemalloc.get_traced_memory()[1] - result.nbytes
    finally:
        tracemalloc.stop()
    assert 0 <= extra < x.size
    assert_same_bits(result, np.bincount(x, weights))


def test_ctrl_c():
    code = """
        import signal, numpy as np, trueno_cy as tc
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        try:
            tc.bincount(np.broadcast_to(np.int8(1), 10**13))
        except KeyboardInterrupt:
            print("stopped")
    """
    assert python(code).strip() == "stopped"


def test_lists_and_other_array_types():
    da = pytest.importorskip("dask.array")
    assert_same_bits(tc.bincount([], minlength=np.int8(2)), np.zeros(2, int))
    assert_same_bits(tc.bincount(range(3), weights=(1, 2, 3)), np.array([1.0, 2, 3]))
    assert tc.bincount(da.arange(4, chunks=2) // 2).compute().tolist() == [2, 2]


@pytest.mark.parametrize(
    ("arguments", "kind", "words"),
    [
        (([1, -2],), ValueError, "x holds -2"),
        since("2.3.0", (np.array([1, 2**63], "u8"),), ValueError, f"x holds {2**63}"),
        (([[1]],), ValueError, "x must have one axis"),
        ((3,), ValueError, "x must have one axis"),
        ((np.ones(2),), TypeError, "x has dtype float64"),
        (([1, 2], [1]), ValueError, "weights has shape"),
        (([1], np.ones(1, complex)), TypeError, "complex128"),
        (([1], None, -1), ValueError, "minlength must not be negative"),
        since("2.3.0", ([1], None, None), TypeError, "minlength must be an integer"),
        (([2**62],), ValueError, "too big"),
    ],
)
def test_mistakes_raise_what_numpy_raises(arguments, kind, words):
    with pytest.raises(kind, match=words):
        tc.bincount(*arguments)
    with pytest.raises(kind) as theirs:
        np.bincount(*arguments)
    with pytest.raises(theirs.type) as swapped:
        drop_in.bincount(*arguments)
    assert str(swapped.value) == str(theirs.value)


@pytest.mark.parametrize("outlier", [150, 460, 9000, 10**6, -1])
def test_an_index_that_the_ends_do_not_foretell(threads, outlier):
    rng = np.random.default_rng(0)
    x, weights = rng.integers(0, 100, 270_000), rng.random(270_000)
    x[140_000] = outlier
    if outlier < 0:
        with pytest.raises(ValueError, match="x holds -1"):
            tc.bincount(x)
        return
    with threads(3):
        assert_same_bits(tc.bincount(x), np.bincount(x))
        assert_same_bits(tc.bincount(x, weights), tc.bincount(x, weights, outlier + 1))
