"""Products stay inside their arrays and their scratch allowance, and can be interrupted."""

import itertools
import signal
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import trueno_cy as tc
from tests.ops.matmul.oracles import factors, small_integers
from tests.support.bits import assert_same_bits
from tests.support.guard import GuardedPage
from tests.support.programs import posix

FILLER = 0xA5
THREADS = 2


@pytest.fixture(scope="module")
def pages():
    return GuardedPage(), GuardedPage(), GuardedPage()


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
def test_arrays_that_touch_unreadable_pages(dtype, cpu_backend, pages):
    shapes = [((3, 3), (3, n)) for n in range(1, 140)] + [((3, k), (k, 1)) for k in range(1, 140)]
    shapes += [((5, k), (k,)) for k in range(15, 100, 7)] + [((300, 1), (1, 1)), ((257,), (257, 1))]
    shapes += [((1, 1, k), (2, k, n)) for k in (1, 3) for n in (17, 35, 67)]
    shapes += [((9, s, s), (9, s, s)) for s in (2, 3, 5, 7)] + [((1, 1), (1, 299))]
    shapes += [((m, k), (k, n)) for m in (96, 101, 127) for k in (1, 2, 3, 4) for n in (1, 2, 3, 4)]
    for (first, second), side in itertools.product(shapes, ["start", "end"]):
        a, b = small_integers(first, dtype, 1), small_integers(second, dtype, 2)
        x, y = (
            p.holding(v.ravel(), side).reshape(v.shape) for p, v in zip(pages, (a, b), strict=False)
        )
        expected = a @ b
        pages[2].bytes[:] = FILLER
        out = pages[2].array(dtype, expected.size, side).reshape(expected.shape)
        assert np.array_equal(tc.matmul(x, y, out=out), expected)
        out.view(np.uint8)[:] = FILLER
        assert pages[2].bytes.tobytes().count(FILLER) == len(pages[2].bytes)
        assert np.array_equal(tc.matmul(x[::-1], y[::-1]), a[::-1] @ b[::-1])
        if y.ndim == 2:
            assert np.array_equal(tc.matmul(y.T, x.T), expected.T)


def calls_on(x):
    square, wide = x[:, :600], np.broadcast_to(x[0, :5], (3_000_000, 5))
    swapped = x.view(x.dtype.newbyteorder())
    yield "transposed", lambda: tc.matmul(x.T[:2500], square[:, :100])
    yield "strided", lambda: tc.matmul(x[:30, :900], x[:, ::-1])
    yield "converted", lambda: tc.matmul(swapped[:50], x.view("i8").T)
    yield "long inner length", lambda: tc.matmul(x[:800], x.T)
    yield "very long inner length", lambda: tc.matmul(wide.T, wide)
    yield (
        "matrix-vector",
        lambda: tc.matmul(x.ravel()[::-1].reshape(3, -1), x.ravel()[: x.size // 3]),
    )
    yield "cov", lambda: tc.cov(x.reshape(-1, 20), rowvar=False)
    yield "corrcoef", lambda: tc.corrcoef(x.reshape(-1)[: 1600 * 30].reshape(1600, 30))


def test_scratch_memory(threads):
    """Scratch comes from NumPy's allocator, which `tracemalloc` sees."""
    x = np.zeros((900, 4200))
    with threads(THREADS):
        for name, call in calls_on(x):
            tracemalloc.start()
            nbytes = call().nbytes
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            assert nbytes <= peak <= nbytes + 8_000_000 * THREADS, name


@pytest.mark.slow
def test_offsets_past_2_gib():
    memory = np.zeros((40, 2**24), np.float32)  # only the pages that are written exist
    a = memory[:, :300]
    a[:] = small_integers(a.shape, "f")
    for x, y in [(a, a.T), (a.T, a), (a, a[0]), (a[:, 0], a), (a[::-1], a.T[:, ::-1])]:
        assert np.array_equal(tc.matmul(x, y), x.copy() @ y.copy())


@pytest.mark.parametrize("sizes", [(3000, 4000, 3000), (500, 10**9, 500), (2, 10**13, 1)])
@posix
def test_a_signal_interrupts_a_long_product(sizes, cpu_backend):
    def interrupt(number, frame):
        raise InterruptedError

    m, k, n = sizes
    a, b = np.broadcast_to(1.0, (m, k)), np.broadcast_to(2.0, (k, n))
    before, began = signal.signal(signal.SIGVTALRM, interrupt), time.process_time()
    with pytest.raises(InterruptedError):
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)
        [tc.matmul(a, b) for _ in range(100)]
    signal.signal(signal.SIGVTALRM, before)
    assert time.process_time() - began < tc.get_num_threads()


def test_many_threads_may_multiply_at_once():
    pairs = [factors(60 + i, 300, 70, "float32") for i in range(8)]
    expected = [tc.matmul(a, b) for a, b in pairs]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(tc.matmul, *zip(*pairs * 20, strict=True)))
    for got, wanted in zip(results, itertools.cycle(expected)):
        assert_same_bits(got, wanted)
