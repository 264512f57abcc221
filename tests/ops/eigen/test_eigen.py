"""`eigh` and `eigvalsh` against their definition and against NumPy."""

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.drop_in.watcher import watching
from tests.support.bits import assert_same_bits
from tests.support.layouts import LAYOUTS, steps
from tests.support.signals import (
    WIDE,
    awkward_matrices,
    check_decomposition,
    each_real,
    noise,
    symmetric,
)

each_function = pytest.mark.parametrize("name", ["eigh", "eigvalsh"])


@settings(max_examples=4 * settings().max_examples)
@given(
    array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=6),
    st.integers(0, 20),
    st.sampled_from(["f4", "f8", "i4", "u1", "?"]),
    st.sampled_from(list(LAYOUTS.values())),
    st.sampled_from("LUlu"),
)
def test_any_shape_dtype_and_layout(stack, order, dtype, layout, triangle):
    a = layout(noise((*stack, order, order), dtype))
    got, expected = tc.linalg.eigh(a, triangle), np.linalg.eigh(a, triangle)
    assert type(got) is type(expected)
    for ours, theirs in zip(got, expected, strict=True):
        assert (ours.dtype, ours.shape, steps(ours)) == (theirs.dtype, theirs.shape, steps(theirs))
    w, v = expected
    bound = 16 * order * np.finfo(w.dtype).eps * abs(w).max(initial=0)
    np.testing.assert_allclose(got.eigenvalues, w, 0, bound)
    np.testing.assert_allclose(tc.linalg.eigvalsh(a, UPLO=triangle), w, 0, bound)
    rebuilt = got.eigenvectors * w[..., None, :] @ got.eigenvectors.mT
    np.testing.assert_allclose(rebuilt, v * w[..., None, :] @ v.mT, 0, bound)


@each_real
def test_every_order_within_the_bound(backend, dtype):
    for order in range(1, 17):
        check_decomposition(awkward_matrices(order).astype(dtype))


@each_real
@pytest.mark.parametrize("order", [17, 32, 33, pytest.param(128, marks=pytest.mark.slow)])
def test_larger_orders_within_the_bound(cpu_backend, dtype, order):
    check_decomposition(awkward_matrices(order)[:16].astype(dtype))


@pytest.mark.parametrize("triangle", "LU")
def test_uncoupled_blocks_stay_apart(triangle):
    a = np.kron(np.eye(3), symmetric((7,)))
    vectors = tc.linalg.eigh(a, triangle).eigenvectors
    assert np.all(vectors.reshape(3, 7, 21).any(axis=1).sum(axis=0) == 1)
    np.testing.assert_array_equal(tc.linalg.eigh(np.eye(20), triangle).eigenvectors, np.eye(20))


@pytest.mark.parametrize("strides", [(0, 72, 216), (72, 0, 216), (-72, 432, 144), (216, 72, 0)])
def test_results_are_laid_out_as_numpys(strides):
    memory = noise(1000)[500:]
    a = np.lib.stride_tricks.as_strided(memory, (2, 3, 2, 3, 3), (*strides, 24, 8))
    for ours, theirs in zip(tc.linalg.eigh(a), np.linalg.eigh(a), strict=True):
        assert ours.strides == theirs.strides


@pytest.mark.skipif(np.finfo(WIDE).maxexp == 1024, reason="long double is double")
@each_real
@pytest.mark.parametrize("order", [2, 3, 8, 17])
def test_any_scale(backend, dtype, order):
    if backend == "cuda" and order > 16:
        pytest.skip("the GPU has only Jacobi's method")
    limits = np.finfo(dtype)
    exponents = np.linspace(limits.minexp - limits.nmant, limits.maxexp - 6, 60).astype(int)
    check_decomposition(np.ldexp(symmetric((60, order), dtype), exponents[:, None, None]))
    check_decomposition(np.array([[0, limits.max], [limits.max, 0]], dtype) * dtype(0.99))


def test_small_eigenvalues_of_a_graded_matrix_keep_their_digits():
    scales = np.array([1e-6, 1, 1e-3, 1e-7])
    a = (np.eye(4) + 0.3) * np.outer(scales, scales)
    with mpmath.workdps(50):
        expected = [float(value) for value in mpmath.eigsy(mpmath.matrix(a), eigvals_only=True)]
    np.testing.assert_allclose(tc.linalg.eigvalsh(a), expected, 1e-14)


def test_so_do_those_of_a_larger_one_whose_scales_fall():
    scales = 0.1 ** np.arange(17)
    a = (np.eye(17) + 0.3) * np.outer(scales, scales)
    with mpmath.workdps(60):
        expected = [float(value) for value in mpmath.eigsy(mpmath.matrix(a), eigvals_only=True)]
    np.testing.assert_allclose(tc.linalg.eigvalsh(a), expected, 1e-13)
    np.testing.assert_allclose(tc.linalg.eigvalsh(a[::-1, ::-1], "U"), expected, 1e-13)


@each_real
@pytest.mark.parametrize("order", [2, 3, 5, 16])
def test_a_matrix_does_not_depend_on_the_rest_of_its_stack(backend, dtype, order):
    stack = -awkward_matrices(order).astype(dtype)
    for matrix, values, vectors in zip(stack, *tc.linalg.eigh(stack), strict=True):
        alone = tc.linalg.eigh(matrix)
        assert_same_bits(alone.eigenvalues, values)
        assert_same_bits(alone.eigenvectors, vectors)


@pytest.mark.parametrize("order", [3, 4])
def test_every_length_of_a_stack(cpu_backend, order):
    stack = symmetric((140, order), np.float32)
    check_decomposition(stack)
    whole = tc.linalg.eigh(stack)
    for length in range(0, 140, 1 if cpu_backend != "scalar" else 9):
        for part, expected in zip(tc.linalg.eigh(stack[:length]), whole, strict=True):
            assert_same_bits(part, expected[:length])


@each_function
@pytest.mark.parametrize("order", [2, 3, 16, 17])
@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_nan_and_inf_raise_if_they_are_read(name, order, special, dtype):
    function = getattr(tc.linalg, name)
    for place in ((0, 0, 0), (36, 1, 0)):
        a = symmetric((37, order), dtype)
        a[place] = special
        with pytest.raises(np.linalg.LinAlgError, match=f"{name}: a holds NaN or inf"):
            function(a)
    assert np.isfinite(function(a, "U")[0]).all()


@each_function
def test_what_numpy_keeps(name):
    cases = {
        "a matrix of order 129, above 128": symmetric((129,)),
        "no kernel for complex128": symmetric((3,), complex),
        "an argument of type MaskedArray": np.ma.array(symmetric((3,))),
    }
    for reason, a in cases.items():
        with watching() as watcher:
            got = getattr(tc.linalg, name)(a)
        np.testing.assert_equal(got, getattr(np.linalg, name)(a))
        assert type(got[-1]) is type(getattr(np.linalg, name)(a)[-1])
        assert watcher.fallbacks == [(name, reason)]


@each_function
def test_the_drop_in_module_runs_the_kernel(name):
    with watching() as watcher:
        got = getattr(drop_in.linalg, name)(a=[[2, 9], [0, 1]], UPLO="L")
    assert watcher.kernels == {name: 1}
    np.testing.assert_equal(got, getattr(np.linalg, name)([[2, 9], [0, 1]]))


@each_function
@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((np.ones(3),), np.linalg.LinAlgError, r"square, got shape \(3,\)"),
        ((np.ones((4, 2, 3)),), np.linalg.LinAlgError, r"square, got shape \(4, 2, 3\)"),
        ((np.eye(2), "both"), tc.InvalidInputError, "UPLO must be 'L' or 'U', got 'both'"),
        ((np.eye(2, dtype="f2"),), TypeError, "float16 is unsupported"),
    ],
)
def test_errors(name, arguments, error, message):
    with pytest.raises(error, match=message):
        getattr(tc.linalg, name)(*arguments)
