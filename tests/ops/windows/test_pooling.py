"""Pooling, against NumPy's reductions of each window."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import trueno_cy as tc
from tests.support.backends import CPU_BACKENDS
from tests.support.guard import GuardedPage
from tests.support.layouts import LAYOUTS
from trueno_cy.nn import avg_pool2d, max_pool2d

WINDOWS = [
    (1, 1, 0), (2, None, 0), (3, 2, 1), (3, 1, 1), (2, 1, 1), (3, None, 0), (5, 2, 2), (2, 5, 0),
    ((1, 4), (2, 3), (0, 2)), ((7, 2), (1, 19), (3, 0)),
]  # fmt: skip


def windows_of(x, size, stride, padding, **fill):
    size, stride, padding = (np.broadcast_to(n, 2) for n in (size, stride or size, padding))
    padded = np.pad(x, [(0, 0)] * (x.ndim - 2) + [(n, n) for n in padding], **fill)
    return sliding_window_view(padded, size, (-2, -1))[..., :: stride[0], :: stride[1], :, :]


def check(x, *options):
    largest = windows_of(x, *options, mode="edge").max((-2, -1))
    np.testing.assert_array_equal(max_pool2d(x, *options), largest, strict=True)
    mean, dtype = avg_pool2d(x, *options), x.dtype if x.dtype.kind == "f" else np.float64
    windows = windows_of(x.astype(np.longdouble), *options)
    assert (mean.dtype, mean.shape) == (dtype, largest.shape)
    bound = 4 * np.finfo(dtype).eps * abs(windows).mean((-2, -1))
    np.testing.assert_array_equal(np.isnan(mean), np.isnan(largest))
    assert not (abs(mean - windows.mean((-2, -1))) > bound).any()


def images(shape, dtype=np.float32):
    return np.random.default_rng(3).uniform(-2, 1, shape).astype(dtype)


@pytest.mark.parametrize("options", WINDOWS, ids=str)
def test_every_kind_of_window(options, cpu_backend):
    for shape, dtype in (((2, 3, 7, 6), "f"), ((19, 37), "f"), ((2, 9, 17), "d"), ((5, 1100), "d")):
        x = images(shape, dtype)
        x.flat[::101] = np.nan
        check(x, *options)


@pytest.mark.parametrize("dtype", "?bBhHiIlLe")
def test_other_dtypes_over_their_whole_range(dtype):
    bits = np.frombuffer(np.random.default_rng(4).bytes(2 * 9 * 40 * 8), np.uint8)
    x = bits % 7 == 0 if dtype == "?" else images(720, dtype) if dtype == "e" else bits.view(dtype)
    check(x[:720].reshape(2, 9, 40), 3, 2, 1)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout):
    x = images((2, 3, 12, 35))
    for pool in (max_pool2d, avg_pool2d):
        np.testing.assert_array_equal(pool(LAYOUTS[layout](x), 3, 2, 1), pool(x, 3, 2, 1))


def test_same_bits_on_every_backend_and_thread_count(threads):
    x = images((3, 200, 150))
    first = avg_pool2d(x, 3, 2, 1)
    check(x, 3, 2, 1)
    for count, backend in enumerate(CPU_BACKENDS, 2):
        with threads(count), tc.use_backend(backend):
            np.testing.assert_array_equal(avg_pool2d(x, 3, 2, 1), first)


def test_nothing_is_read_beyond_the_array(cpu_backend):
    page = GuardedPage()
    for side in ("start", "end"):
        for width in (3, 17):
            x = page.holding(images(20 * width), side).reshape(4, 5, width)
            check(x, 2, 1, 1)
            check(x[::-1, ::-1], 2, 1, 1)


def test_a_window_with_a_masked_element_is_masked():
    x = np.ma.masked_equal([[1, 2, 3, 4], [5, 6, 7, 99]], 99)
    assert max_pool2d(x, 2).tolist() == [[6, None]]


def test_an_empty_stack():
    assert max_pool2d(np.ones((0, 4, 4)), [2, np.int8(1)]).shape == (0, 2, 4)


def test_dask_arrays_stay_lazy():
    da = pytest.importorskip("dask.array")
    x = images((4, 9, 10))
    lazy = max_pool2d(da.from_array(x, (3, 4, 5)), 3, 2, 1)
    wanted = windows_of(x, 3, 2, 1, mode="edge").max((-2, -1))
    assert (type(lazy), lazy.shape) == (da.Array, wanted.shape)
    np.testing.assert_array_equal(lazy.compute(), wanted)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((np.ones(4), 2), tc.ShapeError, "x must end in two axes"),
        ((np.ones((4, 0)), 2, 2, 1), tc.ShapeError, "x must end in two axes"),
        ((np.ones((4, 4)), 5), tc.ShapeError, "does not fit"),
        ((np.ones((4, 4)), 0), tc.InvalidInputError, "kernel_size must be at least 1"),
        ((np.ones((4, 4)), 2, 0), tc.InvalidInputError, "stride must be at least 1"),
        ((np.ones((4, 4)), 2, 2, -1), tc.InvalidInputError, "padding must be at least 0"),
        ((np.ones((4, 4)), 2, 2, 2), tc.InvalidInputError, "at most half"),
        ((np.ones((4, 4)), (2, 2, 2)), TypeError, "kernel_size must be an integer or a pair"),
        ((np.ones((4, 4), complex), 2), TypeError, "x has dtype complex128"),
    ],
)
def test_errors(arguments, error, words):
    with pytest.raises(error, match=words):
        max_pool2d(*arguments)
