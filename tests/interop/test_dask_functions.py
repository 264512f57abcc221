"""Elementwise functions, products, distances, convolutions and layers on Dask arrays."""

import threading

import dask
import dask.array as da
import numpy as np
import pytest
import scipy.signal
import scipy.spatial

import trueno_cy as tc
from tests.interop.watching import computed, kernels, lazily
from tests.support import samples
from tests.support.bits import assert_same_bits
from tests.support.table import ROWS, each
from trueno_cy._interop.dask.tasks import Task

RANDOM = np.random.default_rng(0)
A = RANDOM.standard_normal((7, 64)).astype("f4")
LAZY = da.from_array(A, (3, 24))


def whole_numbers(shape, dtype="f8"):
    """Sums of their products are exact in any order."""
    return RANDOM.integers(-9, 10, shape).astype(dtype)


def check(function, *arguments, chunks, **keywords):
    """Assert that the kernel runs, lazily, and return the value."""
    inputs = [
        x if c is None else da.from_array(x, c) for x, c in zip(arguments, chunks, strict=True)
    ]
    with kernels() as seen:
        value = computed(lazily(function, *inputs, **keywords))
    assert seen.names and not seen.fallbacks
    return value


@each({case.op.name: case for case in ROWS}.values())
def test_every_elementwise_function(case):
    arrays = samples.dense(case, 50)
    got = check(case, *arrays, chunks=[30, None, 20][: len(arrays)])
    assert_same_bits(got, case(*arrays))


def test_broadcasting_and_keywords():
    assert_same_bits(computed(lazily(tc.power, LAZY[:, :1], [1, 2])), A[:, :1] ** np.array([1, 2]))
    assert_same_bits(computed(tc.add(LAZY, 0.1, dtype="f8")), np.add(A, 0.1, dtype="f8"))
    assert_same_bits(computed(tc.subtract(LAZY, tc.max(LAZY))), A - A.max())
    assert_same_bits(computed(lazily(tc.clip, LAZY, max=0.5)), np.minimum(A, 0.5))
    assert_same_bits(computed(lazily(tc.nn.swiglu, up=A, gate=LAZY)), tc.nn.swiglu(A, A))
    out = da.zeros_like(LAZY)
    assert lazily(tc.negative, LAZY, out=out, where=LAZY > 0) is out
    assert_same_bits(computed(out), np.where(A > 0, -A, 0))


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: tc.add(LAZY, A.T), tc.ShapeError, r"x1 of shape \(7, 64\)"),
        (lambda: tc.integer.clz(LAZY), TypeError, "float32"),
        (lambda: tc.clip(LAZY, 0), TypeError, "both a_min and a_max"),
        (lambda: tc.matmul(LAZY, A), tc.ShapeError, "not aligned"),
        (lambda: tc.dot(LAZY, A), tc.ShapeError, "not aligned"),
        (lambda: tc.cdist(LAZY, A.T), tc.ShapeError, "same number of columns"),
        (lambda: tc.cdist(LAZY, A, "far"), tc.InvalidInputError, "metric"),
        (lambda: tc.convolve2d(LAZY, A[0]), tc.ShapeError, "2-D"),
        (lambda: tc.convolve2d(LAZY, A.T, "valid"), tc.ShapeError, "at least as large"),
        (lambda: tc.convolve2d(LAZY, A, "half"), tc.InvalidInputError, "mode"),
        (lambda: tc.nn.rms_norm(LAZY, A[0, :5]), tc.ShapeError, r"weight must have shape \(64,\)"),
    ],
)
def test_mistakes_are_raised_at_once(call, kind, message):
    with pytest.raises(kind, match=message):
        lazily(call)


@pytest.mark.parametrize(
    ("left", "right", "chunks"),
    [
        ((7, 30), (30, 5), [(3, 4), (11, 2)]),
        ((7, 9), (9, 5), [(3, -1), None]),
        ((9,), (9, 5), [None, 4]),
        ((2, 7, 9), (9,), [4, 4]),
        ((9,), (9,), [4, 5]),
        ((3, 1, 4, 6), (2, 6, 5), [2, (1, 3, 5)]),
    ],
)
@pytest.mark.parametrize("dtype", ["f4", "i4"])
def test_matmul(left, right, chunks, dtype):
    a, b = whole_numbers(left, dtype), whole_numbers(right, dtype)
    a *= 2**27 if dtype == "i4" else 1  # so that sums wrap
    np.testing.assert_array_equal(check(tc.matmul, a, b, chunks=chunks), a @ b, strict=True)
    if b.ndim <= 2:
        np.testing.assert_array_equal(check(tc.dot, a, b, chunks=chunks), a @ b, strict=True)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_cdist(metric):
    got = check(tc.cdist, A, A[:5], chunks=[(3, 24), (2, 40)], metric=metric)
    assert_same_bits(got, tc.cdist(A, A[:5], metric))
    np.testing.assert_allclose(got, scipy.spatial.distance.cdist(A, A[:5], metric), 1e-6, 1e-6)
    assert_same_bits(computed(tc.cdist(LAZY, LAZY, metric)), tc.cdist(A, A, metric))


@pytest.mark.parametrize("name", ["convolve2d", "correlate2d"])
@pytest.mark.parametrize(
    ("mode", "boundary", "kernel"),
    [
        ("same", "fill", (4, 3)),
        ("same", "symm", (2, 6)),
        ("full", "wrap", (3, 1)),
        ("full", "symm", (12, 2)),
        ("same", "wrap", (2, 23)),
        ("valid", "fill", (6, 2)),
        ("valid", "fill", (10, 12)),
    ],
)
def test_convolution_overlaps_its_chunks(name, mode, boundary, kernel):
    image, weights = whole_numbers((9, 10), "i4"), whole_numbers(kernel)
    options = {"mode": mode, "boundary": boundary, "fillvalue": 2.5}
    chunks = [((4, 1, 4), 6), 2 if boundary == "wrap" else None]
    got = check(getattr(tc, name), image, weights, chunks=chunks, **options)
    expected = getattr(scipy.signal, name)(image, weights, **options)
    np.testing.assert_array_equal(got, expected, strict=True)


def test_convolution_keeps_the_chunks_and_the_bits():
    lazy = tc.convolve2d(LAZY, A[:3, :5], "same")
    assert lazy.chunks == LAZY.chunks
    assert_same_bits(computed(lazy), tc.convolve2d(A, A[:3, :5], "same"))


def test_layers():
    got = check(tc.nn.layer_norm, A, A[0], A[1], chunks=[(3, 24), 10, None], eps=0.1)
    assert_same_bits(got, tc.nn.layer_norm(A, A[0], A[1], 0.1))
    assert_same_bits(check(tc.nn.rms_norm, A[0], chunks=[24]), tc.nn.rms_norm(A[0]))
    packed = tc.quant.quantize(A[:5], "q8_0")
    assert_same_bits(check(tc.nn.linear, A, packed, chunks=[4, None]), tc.nn.linear(A, packed))


def test_equal_calls_share_their_tasks_and_others_do_not():
    assert tc.std(LAZY, ddof=1).name == tc.std(LAZY, ddof=1).name != tc.std(LAZY).name
    assert tc.gelu(LAZY).name == tc.gelu(LAZY).name != tc.gelu(LAZY, "tanh").name


class Probe(np.ndarray):
    """A chunk that notes how a kernel's task is set up."""

    seen = None

    def __array_wrap__(self, array, context=None, return_scalar=False):
        if array.size > 1:
            self.seen.add((tc.get_num_threads(), tc.get_backend()))
        return array


def settings_in_tasks(make, scheduler):
    Probe.seen = set()
    make(da.ones(8, chunks=2).map_blocks(np.ndarray.view, Probe, dtype=float)).compute(
        scheduler=scheduler
    )
    return Probe.seen


def test_a_task_takes_one_thread_unless_it_runs_alone(threads):
    with threads(3):
        everything = tc.get_num_threads(), tc.get_backend()
        assert settings_in_tasks(tc.exp, "threads") == {(1, tc.get_backend())}
        assert settings_in_tasks(tc.exp, "synchronous") == {everything}
        after = []
        thread = threading.Thread(
            target=lambda: after.extend([Task("f", tc.get_num_threads)(), tc.get_num_threads()])
        )
        thread.start(), thread.join()
        assert after == [1, everything[0]]


def test_a_task_keeps_the_backend_that_was_chosen_for_the_call():
    def on_scalar(x):
        with tc.use_backend("scalar"):
            return tc.exp(x)

    assert settings_in_tasks(on_scalar, "threads") == {(1, "scalar")}


@pytest.mark.slow
def test_the_process_scheduler():
    count = dask.delayed(Task("count", tc.get_num_threads))()
    got = dask.compute(tc.std(tc.gelu(LAZY), 0), count, scheduler="processes", num_workers=2)
    np.testing.assert_allclose(got[0], np.std(tc.gelu(A), 0, dtype="f8"), 1e-6)
    assert got[1] == 1
