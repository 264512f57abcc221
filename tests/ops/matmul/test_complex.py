"""Products of complex matrices. Small integers make every order of sums exact."""

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.drop_in.watcher import watching
from tests.support.backends import CPU_BACKENDS
from tests.support.guard import GuardedPage
from tests.support.layouts import LAYOUTS, WRITABLE, steps, strided

# Tiny, tiles, several runs and sections, few rows, few columns, vectors and stacks.
SHAPES = [
    ((1, 1), (1, 1)),
    ((3, 2), (2, 5)),
    ((37, 1), (1, 23)),
    ((50, 140), (140, 75)),
    ((7, 2500), (2500, 5)),
    ((3, 150), (150, 230)),
    ((230, 150), (150, 2)),
    ((150,), (150, 230)),
    ((40, 70), (70,)),
    ((3000,), (3000,)),
    ((70, 3, 3), (70, 3, 3)),
    ((70, 2, 4), (4, 3)),
    ((2, 1, 20, 40), (3, 40, 9)),
    ((9, 5, 4), (4,)),
]
EACH_SHAPE = pytest.mark.parametrize("shapes", SHAPES, ids=str)
EACH_DTYPE = pytest.mark.parametrize("dtype", ["complex64", "complex128"])


def factors(shapes, dtype, are_whole=True):
    rng = np.random.default_rng(0)
    parts = (
        rng.integers(-3, 4, (2, *x)) if are_whole else rng.normal(size=(2, *x)) for x in shapes
    )
    return [(re + 1j * im).astype(dtype) for re, im in parts]


def assert_like_numpy(a, b, name="matmul"):
    got, expected = getattr(tc, name)(a, b), getattr(np, name)(a, b)
    assert (type(got), steps(np.asarray(got))) == (type(expected), steps(np.asarray(expected)))
    np.testing.assert_array_equal(got, expected, strict=True)


@EACH_SHAPE
@EACH_DTYPE
def test_each_order_of_the_factors(shapes, dtype, cpu_backend):
    a, b = factors(shapes, dtype)
    with watching() as watcher:
        for left in (a, np.asfortranarray(a)):
            for right in (b, np.asfortranarray(b)):
                assert_like_numpy(left, right)
    assert watcher.fallbacks == []


@EACH_SHAPE
@pytest.mark.filterwarnings("ignore:numpy.dot received")  # NumPy 2.6 deprecates some ranks
def test_each_layout_dtype_and_out(shapes):
    a, b = factors(shapes, "complex128")
    assert_like_numpy(a, b, "dot")
    for layout in LAYOUTS.values():
        assert_like_numpy(layout(a), b)
        assert_like_numpy(a, layout(b))
    for dtype in "bfd":
        assert_like_numpy(a.real.astype(dtype), b.astype("F"))
        assert_like_numpy(a.astype("F"), b.real.astype(dtype))
    expected = a @ b
    for layout in (*WRITABLE.values(), np.complex64) if expected.ndim else ():
        out = layout(np.zeros_like(expected))
        assert tc.matmul(a, b, out=out) is out
        np.testing.assert_array_equal(out, expected)
    out = np.zeros(np.shape(expected), "D")
    np.testing.assert_array_equal(tc.matmul(a.real, b.real, out=out), a.real @ b.real)


@EACH_SHAPE
@EACH_DTYPE
def test_accuracy_and_same_bits(shapes, dtype, threads):
    a, b = factors(shapes, dtype, are_whole=False)
    with tc.use_backend("scalar"):
        got = tc.matmul(a, b)
    error = abs(got - a.astype("G") @ b.astype("G"))
    assert np.all(error <= 8 * np.finfo(dtype).eps * (abs(a) @ abs(b)))
    for backend in set(CPU_BACKENDS) - {tc.Backend.SSE2}:
        with tc.use_backend(backend), threads(3):
            assert tc.matmul(a, b).tobytes() == got.tobytes()
    assert tc.matmul(strided(a), strided(b)).tobytes() == got.tobytes()


def test_a_small_imaginary_part_keeps_its_digits():
    a = np.full((40, 40), 1 + 1e-30j)
    np.testing.assert_allclose(tc.matmul(a, a).imag, 80e-30, 1e-14)


def test_a_long_sum_with_a_large_result(threads):
    a, b = factors(((300, 2100), (2100, 331)), "complex128")
    with threads(2):
        assert_like_numpy(a, b)


@EACH_DTYPE
def test_nothing_is_read_beyond_the_arrays(dtype, cpu_backend):
    for shapes in (((5, 7), (7, 3)), ((3, 41), (41,)), ((6, 3, 3), (6, 3, 3))):
        guarded = (
            GuardedPage().holding(x.ravel(), "end").reshape(x.shape) for x in factors(shapes, dtype)
        )
        assert_like_numpy(*guarded)


def test_an_overflow_warns_in_the_drop_in():
    a = np.full((40, 40), 1e200j)
    with pytest.warns(RuntimeWarning, match="(overflow|invalid value) encountered in matmul"):
        drop_in.matmul(a, a)
