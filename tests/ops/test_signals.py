"""What all these functions promise: equal bits, no stray access, little memory, Ctrl-C."""

import itertools
import mmap
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import trueno_cy as tc
from tests.support.bits import assert_same_bits
from tests.support.guard import GuardedPage
from tests.support.layouts import LAYOUTS
from tests.support.programs import python
from tests.support.signals import BOUNDARIES, METRICS, MODES, each_real, noise, symmetric

EXACT_BACKENDS = [b for b in tc.available_backends() if b not in ("sse2", "cuda")]


def results(dtype, layout=np.asarray):
    def made(*shape):
        return layout(noise(shape, dtype))

    found = [tc.convolve2d(made(75, 300), made(4, 5), "same", rule) for rule in BOUNDARIES]
    found.append(tc.correlate2d(made(30, 20), made(19, 18)))
    for n, m, depth in ((90, 150, 3), (30, 40, 70), (200, 3, 40), (14, 20, 530), (13, 300, 65)):
        found += [tc.cdist(made(n, depth), made(m, depth), metric) for metric in METRICS]
    for shape in ((300, 3), (40, 8), (17, 15), (3, 37)):
        found += tc.linalg.eigh(layout(symmetric(shape, dtype)))
    return [*found, tc.ascontiguousarray(made(300, 270).T, dtype)]


def assert_all_same(got, expected):
    for index, pair in enumerate(zip(got, expected, strict=True)):
        assert_same_bits(*pair, note=f"result {index}")


@each_real
def test_same_bits_on_every_backend_thread_count_and_layout(dtype, threads):
    with tc.use_backend("scalar"), threads(1):
        expected = results(dtype)
    for backend in EXACT_BACKENDS[1:]:
        for count in (1, 2, 5):
            with tc.use_backend(backend), threads(count):
                assert_all_same(results(dtype), expected)
    with tc.use_backend(EXACT_BACKENDS[-1]):
        for layout in LAYOUTS.values():
            assert_all_same(results(dtype, layout), expected)


def test_calls_from_several_threads_at_once():
    expected = results(np.float32)
    with ThreadPoolExecutor(4) as pool:
        for got in pool.map(results, [np.float32] * 4):
            assert_all_same(got, expected)


@each_real
@pytest.mark.parametrize("side", ["start", "end"])
def test_arrays_beside_an_unreadable_page(cpu_backend, dtype, side):
    page, other = GuardedPage(), GuardedPage()
    kernel = other.holding(noise(2, dtype), side).reshape(1, 2)
    for length in range(1, 140):
        plain = noise((3, length), dtype)
        guarded = page.holding(plain.ravel(), side).reshape(plain.shape)
        for call in (
            lambda x: tc.correlate2d(x, kernel, "same"),
            lambda x: tc.correlate2d(x, kernel[:, :1], "valid"),
            lambda x: tc.cdist(x, x),
            lambda x: tc.cdist(x.reshape(-1, 3), x.reshape(-1, 3)[-9:]),
            lambda x: tc.ascontiguousarray(x.T),
            lambda x: tc.ascontiguousarray(x.reshape(-1, 3).T),
            lambda x: tc.linalg.eigvalsh(x.ravel()[x.size % 9 :].reshape(-1, 3, 3)),
        ):
            assert_same_bits(call(guarded), call(plain))
    for length in range(1, 140):
        points, out = noise((length, 2), dtype), page.array(dtype, 3 * length, side)
        tc.cdist(points[[0, 0, -1]], points, out=out.reshape(3, length))
        tc.cdist(points, points[[0, 0, -1]], out=out.reshape(length, 3))
        assert out[-1] == 0


def test_offsets_past_two_gibibytes():
    """Only the pages that are touched take memory."""
    memory = np.frombuffer(mmap.mmap(-1, 2**32 + 2**20), np.float32)
    far = np.lib.stride_tricks.as_strided(memory, (9, 100), (2**29, 4))
    far[:] = near = noise((9, 100), np.float32)
    for call in (
        lambda x: tc.convolve2d(x, near[:3, :3], "valid"),
        lambda x: tc.convolve2d(near, x, "same", "symm"),
        lambda x: tc.cdist(x, x[::-1]),
        lambda x: tc.ascontiguousarray(x.T),
        lambda x: tc.linalg.eigvalsh(x[:, :9]),
    ):
        assert_same_bits(call(far), call(near))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: tc.convolve2d(x.reshape(2000, -1).T, np.ones((3, 3)), "same", "wrap"),
        lambda x: tc.correlate2d(x.reshape(2000, -1), x.reshape(2000, -1), "valid"),
        lambda x: tc.cdist(x.reshape(-1, 3), x[None, :3], "cosine"),
        lambda x: tc.cdist(x.reshape(6, -1), x.reshape(6, -1)),
        lambda x: tc.linalg.eigvalsh(x.reshape(-1, 2, 2)),
        lambda x: tc.ascontiguousarray(x.reshape(2000, -1).T, float),
    ],
)
def test_foreign_input_is_never_copied_whole(call, threads):
    x = np.ones(3_000_000, ">i8")
    tracemalloc.start()  # scratch memory comes from NumPy, which reports to it
    try:
        with threads(2):
            result = call(x)
        extra = tracemalloc.get_traced_memory()[1] - result.nbytes
    finally:
        tracemalloc.stop()
    assert 0 < extra < 4_000_000


def test_ctrl_c_stops_calls_that_would_take_minutes():
    code = """
        import signal, numpy as np, trueno_cy as tc
        x = np.broadcast_to(np.float32(1), (3000, 10**6))
        one_sum = np.broadcast_to(np.float32(1), (2, 10**11))
        stack = np.broadcast_to(np.random.default_rng(0).random((16, 16)), (10**7, 16, 16))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for call in (
            lambda: tc.convolve2d(x[:, :3000], x[:, :3000], "same", "wrap"),
            lambda: tc.cdist(x, x),
            lambda: tc.linalg.eigvalsh(stack),
            lambda: tc.cdist(one_sum, one_sum),
            lambda: tc.cdist(one_sum, one_sum, "cosine"),
            lambda: tc.correlate2d(one_sum, one_sum, "valid"),
        ):
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            try:
                call()
            except KeyboardInterrupt:
                print("stopped")
    """
    assert python(code).split() == ["stopped"] * 6


@pytest.mark.parametrize(
    ("function", "first", "second", "ours"),
    [
        (tc.convolve2d, "in1", "in2", "image"),
        (tc.correlate2d, "in1", "in2", "image"),
        (tc.cdist, "XA", "XB", "a"),
    ],
)
def test_scipys_names_for_the_arrays(function, first, second, ours):
    a, b = noise((5, 3)), noise((2, 3))
    assert_same_bits(function(**{second: b, first: a}), function(a, b))
    assert_same_bits(function(a, **{second: b}), function(a, b))
    with pytest.raises(TypeError, match=f"{first} is another name for {ours}"):
        function(**{first: a, second: b, ours: a})


@pytest.mark.parametrize("dtypes", ["ff", "fd", "df", "dd"])
def test_fast_calls_have_the_bits_of_the_slow_path(dtypes):
    a, b = noise((9, 4), dtypes[0]), noise((3, 4), dtypes[1])
    calls = [(tc.cdist, (metric,)) for metric in METRICS]
    for options in itertools.product(MODES, BOUNDARIES, (0.1, 1e300)):
        calls += [(tc.convolve2d, options), (tc.correlate2d, options)]
    for function, options in calls:
        assert_same_bits(function(a, b, *options), function(memoryview(a), b, *options))


def test_the_functions_can_be_pickled():
    for function in (tc.convolve2d, tc.cdist, tc.linalg.eigh, tc.ascontiguousarray):
        assert pickle.loads(pickle.dumps(function)) is function
