"""Small systems, inverses, determinants and Cholesky factors, against NumPy and exact fractions."""

import warnings
from fractions import Fraction

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.drop_in.watcher import watching
from tests.support.backends import CPU_BACKENDS
from tests.support.guard import GuardedPage
from tests.support.layouts import LAYOUTS, steps

NAMES = ("solve", "inv", "det", "slogdet", "cholesky")
EACH_FUNCTION = pytest.mark.parametrize("name", NAMES)
DTYPES = ("float64", "float32", "complex128", "complex64")


def noise(shape, dtype="float64", seed=0):
    re, im = np.random.default_rng(seed).normal(size=(2, *shape))
    return (re + 1j * im if "complex" in dtype else re).astype(dtype)


def arguments(name, stack, order, dtype="float64", columns=2):
    """Well conditioned matrices whose rows must be exchanged, in another way in each."""
    a = np.linalg.qr(noise((*stack, order, order), dtype))[0] * np.arange(2, order + 2, dtype=dtype)
    if name == "cholesky":
        return (a @ a.mT.conj(),)
    return (a, noise((*stack, order, columns), dtype, 1)) if name == "solve" else (a,)


def parts(result):
    return result if isinstance(result, tuple) else (result,)


def assert_like_numpy(name, *given, module=tc, **keywords):
    got = getattr(module.linalg, name)(*given, **keywords)
    expected = getattr(np.linalg, name)(*given, **keywords)
    assert type(got) is type(expected)
    for ours, theirs in zip(parts(got), parts(expected), strict=True):
        assert (type(ours), ours.dtype, ours.shape) == (type(theirs), theirs.dtype, theirs.shape)
        assert steps(np.asarray(ours)) == steps(np.asarray(theirs))
        size = np.abs(np.asarray(theirs)).max(initial=0)
        ulps = 256 if theirs.real.dtype == np.float64 else 1
        np.testing.assert_allclose(ours, theirs, 0, ulps * np.finfo(theirs.dtype).eps * size)


@EACH_FUNCTION
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_order_runs_on_a_kernel(name, dtype, cpu_backend):
    with watching() as watcher:
        for order in range(1, 17):
            for stack in ((), (11,)):
                assert_like_numpy(name, *arguments(name, stack, order, dtype))
    assert watcher.fallbacks == []


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("columns", [1, 3, 4, 7, 16, 17, 40, 1100])
def test_any_number_of_columns(columns, dtype, cpu_backend):
    a, b = arguments("solve", (3,), 5, dtype, columns)
    for pair in ((a, b), (a[0], b), (a, b[0]), (a[0], np.asfortranarray(b[0])), (a, b[0, :, 0])):
        assert_like_numpy("solve", *pair)


@EACH_FUNCTION
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_layout_has_the_bits_of_a_compact_copy(name, dtype):
    given = arguments(name, (5, 3), 3, dtype)
    function = getattr(tc.linalg, name)
    for layout in LAYOUTS.values():
        assert_like_numpy(name, *map(layout, given))
        np.testing.assert_array_equal(function(*map(layout, given)), function(*given))


def test_lists_integers_and_mixed_dtypes():
    a = [[2, 1], [1, 3]]
    for name in NAMES[1:]:
        for x in (a, np.uint8(a), np.eye(2, dtype=bool), np.broadcast_to(a, (4, 2, 2))):
            assert_like_numpy(name, x, module=drop_in)
    for first, second in ("fd", "df", "fb", "if", "fF", "Dd", "Fd"):
        assert_like_numpy("solve", np.array(a, first), np.array([1, 2], second))
    assert_like_numpy("solve", a=noise((4, 1, 2, 2)), b=noise((3, 2, 5)))


@EACH_FUNCTION
@pytest.mark.parametrize("dtype", DTYPES[::2])
def test_same_bits_alone_and_on_any_backend_and_threads(name, dtype, threads):
    given, function = arguments(name, (301,), 6, dtype), getattr(tc.linalg, name)
    with tc.use_backend("scalar"):
        expected = np.array(parts(function(*given)))
    for backend in set(CPU_BACKENDS) - {tc.Backend.SSE2}:
        with tc.use_backend(backend), threads(3):
            assert np.array(parts(function(*given))).tobytes() == expected.tobytes()
            alone = np.array(parts(function(*(x[77] for x in given))))
            assert alone.tobytes() == expected[:, 77].tobytes()


def test_a_column_has_the_same_bits_among_few_and_among_many():
    a, b = arguments("solve", (), 7, columns=50)
    np.testing.assert_array_equal(tc.linalg.solve(a, b)[:, :5], tc.linalg.solve(a, b[:, :5]))


def test_the_determinant_against_fractions():
    for a in noise((20, 3, 3)):
        (p, q, r), (s, t, u), (v, w, x) = ([Fraction(x) for x in row] for row in a)
        terms = [p * t * x, q * u * v, r * s * w, -r * t * v, -q * s * x, -p * u * w]
        assert abs(Fraction(tc.linalg.det(a)) - sum(terms)) < 4 * 2**-52 * sum(map(abs, terms))


def test_a_zero_leading_pivot_and_huge_entries_need_no_fallback(cpu_backend):
    exchange = np.eye(4)[::-1]
    wide = exchange * [1e200, 1e200, 1e-200, 1e-200]
    with watching() as watcher:
        np.testing.assert_array_equal(tc.linalg.inv(exchange), exchange)
        np.testing.assert_allclose(tc.linalg.inv(wide) @ wide, np.eye(4), 1e-15)
        np.testing.assert_allclose(tc.linalg.det(wide), 1, 1e-15)
        np.testing.assert_allclose(tc.linalg.slogdet(1e200 * exchange), (1, 800 * np.log(10)))
        np.testing.assert_allclose(tc.linalg.cholesky(1e300 * np.eye(3)), 1e150 * np.eye(3))
        np.testing.assert_allclose(tc.linalg.solve([[1e20, 1e20], [1, 2]], [2e20, 3]), [1, 1])
    assert watcher.fallbacks == []


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("dtype", DTYPES)
def test_cholesky_reads_one_triangle(upper, dtype):
    (a,) = arguments("cholesky", (9,), 5, dtype)
    a[:, ~np.tri(5, dtype=bool).T if upper else ~np.tri(5, dtype=bool)] = np.nan
    with watching() as watcher:
        assert_like_numpy("cholesky", a, upper=upper)
    assert watcher.fallbacks == []


def outcome(function, given):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = parts(function(*given))
        except np.linalg.LinAlgError as error:
            result = str(error)
    return result, [str(warning.message) for warning in caught]


ODD = {
    "zero": np.zeros((3, 3)),
    "equal rows": [[49.0, 3, 7], [49, 3, 7], [1, 2, 5]],
    "rank 2": np.arange(1.0, 10).reshape(3, 3),
    "rank 1": np.outer([0.1, 0.3, 0.7], [0.1, 0.3, 0.7]),
    "nan": np.diag([1, np.nan, 1]),
    "inf": np.diag([1, np.inf, 1]),
    "huge": 1e308 * np.eye(3),
    "subnormal": 1e-310 * np.eye(3),
}


@EACH_FUNCTION
@pytest.mark.parametrize("odd", ODD.values(), ids=ODD)
def test_a_doubtful_matrix_has_numpys_result_error_and_warning(name, odd):
    for stack, place, columns in (((), (), 1), ((4, 5), (2, 3), 2), ((2,), (1,), 600)):
        given = arguments(name, stack, 3, columns=columns)
        before = parts(getattr(tc.linalg, name)(*given))
        given[0][place] = odd
        expected, warned = outcome(getattr(np.linalg, name), given)
        if not isinstance(expected, str):
            others = [np.array(x) for x in before]  # which keep our bits
            for other, theirs in zip(others, expected, strict=True):
                other[place] = theirs[place]
            expected = tuple(others)
        np.testing.assert_equal(outcome(getattr(drop_in.linalg, name), given), (expected, warned))
        np.testing.assert_equal(outcome(getattr(tc.linalg, name), given), (expected, []))


def test_a_result_beyond_the_dtype_warns_as_numpy_does():
    for name, a in (("det", 1e200 * np.eye(2)), ("det", np.float32(1e30 * np.eye(2)))):
        expected = outcome(getattr(np.linalg, name), [a])
        assert expected[1]
        assert outcome(getattr(drop_in.linalg, name), [a]) == expected
        with np.errstate(over="raise"), pytest.raises(FloatingPointError):
            tc.linalg.det(a)


def test_one_indefinite_matrix_in_a_stack():
    (a,) = arguments("cholesky", (100,), 4)
    a[57, 3, 3] = -1
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        tc.linalg.cholesky(a)


@EACH_FUNCTION
def test_the_rest_is_numpys(name):
    with watching() as watcher:
        assert_like_numpy(name, *arguments(name, (2,), 17))
    assert watcher.fallbacks == [(name, "a matrix of order 17, above 16")]
    assert_like_numpy(name, *(x[:0] for x in arguments(name, (2,), 3)))
    assert_like_numpy(name, *(np.ma.array(x) for x in arguments(name, (), 3)), module=drop_in)
    with pytest.raises(TypeError, match="float16"):
        getattr(tc.linalg, name)(*(np.float16(x) for x in arguments(name, (), 2)))


def test_errors_name_the_argument():
    with pytest.raises(np.linalg.LinAlgError, match=r"inv: .* of a must be square.*\(2, 3\)"):
        tc.linalg.inv(np.ones((2, 3)))
    with pytest.raises(np.linalg.LinAlgError, match="square"):
        tc.linalg.det(np.ones(3))
    for b in (1.0, np.ones(3), np.ones((3, 2))):
        with pytest.raises(tc.ShapeError, match="b must be a vector or matrices of 2 rows"):
            tc.linalg.solve(np.eye(2), b)
    with pytest.raises(tc.ShapeError, match="broadcast"):
        tc.linalg.solve(np.ones((3, 2, 2)), np.ones((4, 2, 2)))


@EACH_FUNCTION
def test_nothing_is_read_beyond_the_arrays(name, cpu_backend):
    for count, order, side in ((1, 3, "end"), (9, 3, "end"), (8, 2, "end"), (3, 5, "start")):
        given = arguments(name, (count,), order)
        guarded = [GuardedPage().holding(x.ravel(), side).reshape(x.shape) for x in given]
        assert_like_numpy(name, *guarded)


def test_a_dask_array_stays_lazy():
    da = pytest.importorskip("dask.array")
    pytest.importorskip("scipy")
    (a,) = arguments("cholesky", (), 4)
    lazy = tc.linalg.inv(da.from_array(a, chunks=2))
    assert isinstance(lazy, da.Array)
    np.testing.assert_allclose(lazy.compute(), np.linalg.inv(a))
