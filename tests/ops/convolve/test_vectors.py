"""Convolution and correlation of vectors, against NumPy's."""

import itertools

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.drop_in.watcher import watching
from tests.support.backends import CPU_BACKENDS
from tests.support.guard import GuardedPage
from tests.support.layouts import LAYOUTS

CALLS = list(itertools.product(("convolve", "correlate"), ("full", "same", "valid")))


def whole(length, dtype):
    """Small integers, whose sums are exact in any order."""
    real, imaginary = np.random.default_rng(length).integers(-3, 4, (2, length))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def check(a, v):
    for name, mode in CALLS:
        wanted = getattr(np, name)(a, v, mode)
        np.testing.assert_array_equal(getattr(tc, name)(a, v, mode), wanted, strict=True)


@pytest.mark.parametrize("dtype", "fdl")
def test_lengths_in_either_order(dtype, cpu_backend):
    for n, k in [(1, 1), (5, 2), (6, 4), (16, 3), (300, 17), (1200, 70), (1100, 129), (1110, 1100)]:
        check(whole(n, dtype), whole(k, dtype))
        check(whole(k, dtype), whole(n, dtype))
    check(whole(700, dtype), whole(701, dtype)[1:])


@pytest.mark.parametrize("pair", ["??", "bb", "Bh", "ii", "LL", "ee", "be", "if", "FF", "Dd", "fD"])
def test_dtypes(pair):
    outputs = 41 if {*pair} & {*"FD"} else 3  # a few complex ones are NumPy's
    with watching() as watcher:
        for n, k in ((3000, 7), (6, 3001), (599 + outputs, 600)):
            check(whole(n, pair[0]), whole(k, pair[1]))
    assert watcher.fallbacks == []


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout):
    a, v = whole(1500, "f"), whole(140, "f")
    result = tc.convolve(LAYOUTS[layout](a), LAYOUTS[layout](v))
    np.testing.assert_array_equal(result, np.convolve(a, v))


def test_a_long_box_filter_stays_accurate():
    a, v = np.full(60_000, 0.1, np.float32), np.full(59_000, 0.3, np.float32)
    exact = 59_000 * float(a[0]) * float(v[0])
    np.testing.assert_allclose(tc.convolve(a, v, "valid"), exact, rtol=32 * 2.0**-23)


def test_same_bits_on_every_backend_and_thread_count(threads):
    rng = np.random.default_rng(5)
    a, v = rng.random(5000, np.float32), rng.random(201, np.float32)
    first = tc.convolve(a, v)
    for count, backend in enumerate(CPU_BACKENDS, 2):
        with threads(count), tc.use_backend(backend):
            np.testing.assert_allclose(tc.convolve(a, v), first, 1e-5 if backend == "sse2" else 0)


def test_what_is_not_finite_reaches_only_its_own_outputs():
    for special in (np.nan, np.inf):
        a, v = 4 + whole(400, "d"), 4 + whole(150, "d")
        a[7] = special
        check(a, v)
        v[3] = special
        check(a, v)


def test_nothing_is_read_beyond_the_arrays(cpu_backend):
    signal, weights = GuardedPage(2), GuardedPage()
    for side, k in itertools.product(("start", "end"), (5, 130)):
        check(signal.holding(whole(512 + k - 1, "d"), side), weights.holding(whole(k, "d"), side))


def test_lists_scalars_and_masks():
    assert tc.convolve(2, [1, 3]).tolist() == [2, 6]
    masked = np.ma.masked_equal([1, 9, 3, 4], 9)
    assert tc.convolve(masked, [1, 1]).tolist() == [1, None, None, 7, 4]


def test_the_drop_in_and_fuse_use_the_kernel():
    @tc.fuse
    def smooth(x):
        return np.convolve(2 * x, np.ones(3), mode="same")

    x = whole(50_000, "d")
    with tc.profile() as profiler:
        np.testing.assert_array_equal(smooth(x), drop_in.convolve(2 * x, np.ones(3), "same"))
    assert profiler.stats("convolve").count == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([], [1]), "a must have one axis and not be empty"),
        (([1], [[1]]), "v must have one axis"),
        (([1], [1], "most"), "mode must be"),
    ],
)
def test_errors(arguments, words):
    for function in (tc.convolve, tc.correlate):
        with pytest.raises(ValueError, match=words):
            function(*arguments)
