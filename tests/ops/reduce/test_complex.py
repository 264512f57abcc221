"""Reductions of complex numbers, against NumPy's in extended precision."""

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.drop_in.recording import outcome_of
from tests.drop_in.watcher import watching
from tests.support.backends import CPU_BACKENDS
from tests.support.guard import GuardedPage
from tests.support.layouts import LAYOUTS, steps


def sample(shape, dtype, seed=7):
    rng = np.random.default_rng(seed)
    return (rng.uniform(1, 2, shape) + 1j * rng.uniform(-3, -2, shape)).astype(dtype)


def check(name, *arrays, **options):
    ours, theirs = (getattr(m.linalg if name == "norm" else m, name) for m in (tc, np))
    with watching() as watcher:
        result = ours(*arrays, **options)
    assert watcher.fallbacks == []
    like = theirs(*arrays, **options)
    assert (type(result), result.dtype, result.shape) == (type(like), like.dtype, like.shape)
    assert steps(result) == steps(like)
    wanted = theirs(*(a.astype(np.clongdouble) for a in arrays), **options)
    np.testing.assert_allclose(result, wanted, 32 * np.finfo(result.dtype).eps)


@pytest.mark.parametrize("dtype", "FD")
@pytest.mark.parametrize("name", ["sum", "mean", "cumsum", "norm"])
def test_every_axis(name, dtype):
    for shape in ((1,), (16,), (3001,), (70, 45), (40, 3, 9)):
        for axis in (None, *range(len(shape))):
            check(name, sample(shape, dtype), axis=axis)
    if name != "cumsum":
        check(name, sample((4, 5, 6), dtype), axis=(0, 2), keepdims=True)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout):
    a, b = (LAYOUTS[layout](sample((40, 5, 37), "F", seed)) for seed in (1, 2))
    for axis in (0, 1, 2):
        for name in ("sum", "cumsum", "norm"):
            check(name, a, axis=axis)
    assert tc.vdot(a, b) == tc.vdot(a.astype("F", "C"), b.astype("F", "C"))
    check("dot", a[0, 0], b[:37, 0, 0])


@pytest.mark.parametrize("dtypes", ["FF", "DD", "FD"])
def test_inner_products(dtypes, cpu_backend):
    for length in (1, 16, 1037, 40_001):
        a, b = sample(length, dtypes[0]), sample(length, dtypes[1], 8)
        check("dot", a, b)
        check("vdot", a, b)


@pytest.mark.parametrize("dtype", "?bilefd")
def test_inner_products_with_reals(dtype):
    a, b = sample(2100, "F"), sample(2100, "D").real.astype(dtype)
    for pair in ((a, b), (b, a)):
        check("dot", *pair)
        check("vdot", *pair)


def test_long_sums_stay_accurate():
    a = np.full(1 << 20, 0.1 + 0.3j, np.complex64)
    one, bound = complex(a[0]), 32 * 2.0**-23
    np.testing.assert_allclose(tc.sum(a), a.size * one, bound)
    np.testing.assert_allclose(tc.cumsum(a)[-1], a.size * one, bound)
    np.testing.assert_allclose(tc.dot(a, a), a.size * one * one, bound)
    np.testing.assert_allclose(tc.linalg.norm(a * np.float32(2.0**100)), 2.0**110 * abs(one), bound)


def test_same_bits_on_every_backend_and_thread_count(threads):
    a, b = sample(70_001, "F"), sample(70_001, "F", 8)
    first = tc.dot(a, b), tc.sum(a)
    for count, backend in enumerate(set(CPU_BACKENDS) - {tc.Backend.SSE2}, 2):
        with threads(count), tc.use_backend(backend):
            assert (tc.dot(a, b), tc.sum(a)) == first


def test_nothing_is_read_beyond_the_arrays(cpu_backend):
    a = GuardedPage().holding(sample(37, "D"), "end")
    check("dot", a, a)
    check("sum", a)


def test_out():
    a, out = sample((5, 3), "D"), np.empty(3, "D")
    assert tc.sum(a, 0, out=out) is out
    np.testing.assert_allclose(out, a.sum(0))
    wanted = a.cumsum(0)
    assert tc.cumsum(a, 0, out=a) is a
    np.testing.assert_allclose(a, wanted)


@pytest.mark.parametrize("name", ["sum", "cumsum"])
@pytest.mark.parametrize("a", [[1e308j, 1e308j], [complex(np.inf), complex(-np.inf)], [np.nan, 1j]])
def test_the_drop_in_warns_as_numpy_does(name, a):
    np.testing.assert_equal(*(outcome_of(getattr(m, name), np.array(a)) for m in (drop_in, np)))
