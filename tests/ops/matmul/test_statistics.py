"""`cov` and `corrcoef`, against NumPy's conventions and exact rational arithmetic."""

import itertools
import math
import warnings
from fractions import Fraction

import hypothesis.strategies as st
import numpy as np
import pytest
from hypothesis import given

import trueno_cy as tc
import trueno_cy.numpy
from tests.ops.matmul.oracles import REALS, random
from tests.support.layouts import LAYOUTS


def exact_moments(x):
    """Return the sums of the deviations' products, and of their magnitudes."""
    rows = np.array([[Fraction(value) for value in row] for row in x.tolist()])
    deviations = rows - rows.sum(axis=1, keepdims=True) / x.shape[1]
    return deviations @ deviations.T, abs(deviations) @ abs(deviations).T


def assert_alike(got, theirs):
    assert (type(got), got.dtype, got.shape) == (type(theirs), theirs.dtype, theirs.shape)
    np.testing.assert_allclose(got, theirs, rtol=1e-12, atol=1e-12)


@given(
    st.sampled_from([1, 2, 3, 5, 9, 17, 40, 130]),
    st.sampled_from([3, 4, 17, 64, 257, 1030]),
    st.sampled_from(list(LAYOUTS.values())),
    st.sampled_from(["f8", "f4", "f2"]),
    st.booleans(),
)
def test_any_shape_and_layout(variables, count, layout, dtype, rowvar):
    x = layout(random((variables, count) if rowvar else (count, variables), dtype))
    assert_alike(tc.cov(x, rowvar=rowvar), np.cov(x, rowvar=rowvar))
    assert_alike(tc.corrcoef(x, rowvar=rowvar), np.corrcoef(x, rowvar=rowvar))


@pytest.mark.parametrize("name", ["cov", "corrcoef"])
def test_two_arguments_and_other_dtypes(name):
    ours, theirs = getattr(tc, name), getattr(np, name)
    for first, second in itertools.product([(20,), (3, 20)], [(20,), (2, 20)]):
        x, y = random(first, "i2", 1), random(second, "f", 2) > 0
        assert_alike(ours(x, y), theirs(x, y))
        assert_alike(ours(x.T, y.T.tolist(), False), theirs(x.T, y.T, False))
    assert_alike(ours(x[0]), theirs(x[0]))
    assert ours(x, dtype="f").dtype == np.float32


@pytest.mark.parametrize("keywords", [{"bias": True}, {"ddof": 0}, {"ddof": 3.0, "bias": True}])
def test_degrees_of_freedom(keywords):
    x = random((3, 9), "d")
    assert_alike(tc.cov(x, **keywords), np.cov(x, **keywords))


def hard_variables(dtype):
    limits, noise = np.finfo(dtype), random((8, 60), "d")
    outlier = np.r_[1 + limits.eps, np.ones(59)]
    rows = [noise[0], noise[0] + noise[1] / 100, 1 / limits.eps + 4 * noise[2], 0.3 * outlier]
    rows += [noise[3] * limits.max, (noise[4] + 3) / 4 * limits.max]
    rows += [noise[5] * limits.tiny, noise[6] * limits.smallest_subnormal * 9]
    return np.array(rows).astype(dtype)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", REALS)
def test_large_means_and_extreme_scales(dtype, order, backend):
    x, limits = hard_variables(dtype).copy(order), np.finfo(dtype)
    sums, magnitudes = exact_moments(x)
    covariances, correlations = tc.cov(x, dtype=dtype), tc.corrcoef(x, dtype=dtype)
    allowed, smallest = 32 * Fraction(float(limits.eps)), Fraction(float(limits.smallest_subnormal))
    for i, j in np.ndindex(sums.shape):
        sign, exact = 1 if sums[i, j] > 0 else -1, sums[i, j] / 59
        r = sign * math.sqrt(sums[i, j] ** 2 / (sums[i, i] * sums[j, j]))
        assert abs(correlations[i, j] - r) <= allowed, (i, j)
        if abs(exact) > float(limits.max):
            assert covariances[i, j] == sign * np.inf
        else:
            error = abs(Fraction(float(covariances[i, j])) - exact)
            assert error <= allowed * magnitudes[i, j] / 59 + smallest, (i, j)


@pytest.mark.parametrize("dtype", REALS)
def test_a_sample_that_misleads(dtype):
    """The first guess at a mean looks at every 64th of these observations."""
    x = np.round(random((2, 2**15), "d") * 2**20) / 2**20
    x[0, ::64] += 8
    x[1] += 10 + np.roll(x[0], 1) / 2**20
    deviations = x.astype(dtype).astype(np.longdouble)
    deviations -= deviations.mean(axis=1, keepdims=True)
    error = np.abs(tc.cov(x, ddof=0, dtype=dtype) - deviations @ deviations.T / 2**15)
    assert np.all(error <= 32 * np.finfo(dtype).eps * abs(deviations) @ abs(deviations).T / 2**15)


def test_correlations_are_symmetric_with_a_diagonal_of_one():
    r = tc.corrcoef(random((300, 70), "d"))
    assert np.array_equal(r, r.T)
    assert np.all(np.diag(r) == 1)


@pytest.mark.parametrize("dtype", REALS)
def test_a_constant_has_no_variance_and_no_correlation(dtype, backend):
    x = np.array([[0.1] * 1001, [1e30 / 3] * 1001, range(1001)], dtype)
    assert np.all(np.isnan(tc.corrcoef(x[0], x[1], dtype=dtype)))
    assert np.count_nonzero(tc.cov(x, dtype=dtype)) == 1
    assert np.count_nonzero(~np.isnan(tc.corrcoef(x.T.copy(), rowvar=False, dtype=dtype))) == 1


@pytest.mark.parametrize("special", [np.nan, np.inf])
@pytest.mark.parametrize("function", [tc.cov, tc.corrcoef])
def test_nan_spoils_only_its_own_variable(function, special):
    x = random((6, 40), "d")
    x[2, 7] = special
    assert np.array_equal(np.isnan(function(x)), (np.indices((6, 6)) == 2).any(axis=0))


@pytest.mark.parametrize("name", ["cov", "corrcoef"])
@pytest.mark.parametrize("x", [[], 2.0, [1.0], np.ones((2, 1)), np.ones((2, 0)), np.ones((0, 2))])
def test_too_few_observations(name, x):
    with warnings.catch_warnings(record=True) as numpys:
        warnings.simplefilter("always")
        theirs = getattr(np, name)(x)
    assert_alike(getattr(tc, name)(x), theirs)
    if numpys:
        with pytest.warns(RuntimeWarning):
            getattr(trueno_cy.numpy, name)(x)
