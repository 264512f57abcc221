"""The weights and signs of `logsumexp`, against SciPy."""

import dask.array as da
import mpmath
import numpy as np
import pytest
import scipy.special

import trueno_cy as tc
from tests.ops.reduce.conventions import assert_alike
from tests.ops.reduce.functions import each_dtype

A = np.array([[1, 2, 3], [80, 81, 70], [-np.inf, 0, 1], [-np.inf] * 3])
WEIGHTS = [None, 2.0, [1, 0.5, 2], [1, -1, 0], [-1, -1, -3], [0, 0, 0], [[1], [2], [0], [1]]]


@each_dtype()
@pytest.mark.parametrize("b", WEIGHTS, ids=str)
@pytest.mark.parametrize("return_sign", [False, True])
def test_weights(b, return_sign, dtype):
    a, b = A.astype(dtype), np.array(b, dtype) if isinstance(b, list) else b
    for axis in (0, 1, None, (0, 1)):
        for keepdims in (False, True):
            arguments = a, axis, b, keepdims, return_sign
            assert_alike(tc.logsumexp(*arguments), scipy.special.logsumexp(*arguments))


def test_weighted_terms_do_not_overflow():
    assert_alike(tc.logsumexp([1000.0, 1000.0], b=[3, -1]), 1000 + np.log(2))


def test_zero_weight_removes_an_infinite_term():
    assert tc.logsumexp([np.inf, 1000.0], b=[0, 0]) == -np.inf
    assert tc.logsumexp([np.inf, 3.0], b=[0, 1]) == 3


def test_weights_may_be_larger_than_the_terms():
    b = np.arange(1.0, 7).reshape(2, 3)
    for axis in (0, 1, None):
        assert_alike(tc.logsumexp(A[0], axis, b), scipy.special.logsumexp(A[0], axis, b))


def test_weights_with_out():
    out = np.zeros(4)
    assert tc.logsumexp(A, 1, 2.0, out=out) is out
    assert_alike(out, scipy.special.logsumexp(A, 1, 2.0))


def exact(a, b):
    with mpmath.workprec(400):
        total = mpmath.fsum(
            mpmath.mpf(float(w)) * mpmath.exp(float(x)) for x, w in zip(a, b, strict=True)
        )
        return float(mpmath.log(abs(total))), float(mpmath.sign(total))


def assert_within_the_bound(a, b):
    size, sign = exact(a, b)
    got = tc.logsumexp(a, b=b, return_sign=True)
    assert got[0].dtype == a.dtype and got[1] == sign
    assert abs(got[0] - size) <= 32 * np.finfo(a.dtype).eps * max(abs(size), abs(a.max()))


@each_dtype()
@pytest.mark.parametrize("count", [1, 2, 10, 300])
def test_weights_that_add_up_to_one_keep_a_small_result(backend, count, dtype):
    rng = np.random.default_rng(count)
    for b in (np.full(count, 1 / count), rng.dirichlet(np.ones(count))):
        for a in (np.full(count, 1e-10), rng.uniform(0, 1e-10, count), rng.uniform(-2, 0, count)):
            assert_within_the_bound(a.astype(dtype), b.astype(dtype))
            assert_within_the_bound(a.astype(dtype), -b.astype(dtype))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([0, -50], [1, 1]),
        ([1e-10, 0], [1, -1]),
        ([0, 0, 0], [1.5e308] * 3),
        ([0, -800], [1e-300, 1e300]),
        ([0, -0.5], [1e-320, 3e-320]),
        ([1e-3] * 1000, [1e-3] * 1000),
    ],
)
def test_weights_of_any_size(backend, a, b):
    assert_within_the_bound(np.array(a, float), np.array(b, float))


def test_special_weights_and_no_terms():
    assert tc.logsumexp([1.0, 2.0], b=[np.inf, 1]) == np.inf
    assert np.isnan(tc.logsumexp([1.0, 2.0], b=[np.nan, 1]))
    assert tc.logsumexp([1.0, 1.0, 1.0], b=[3, -1, -2], return_sign=True) == (-np.inf, 0)
    assert tc.logsumexp(np.zeros((2, 0)), 1, 2.0).tolist() == [-np.inf] * 2
    assert_alike(tc.logsumexp(np.float32([0]), b=1e300), np.float32(np.log(1e300)))


def on_dask(a, axis, b):
    a, b = (da.from_array(x, 2, asarray=False) for x in (np.asanyarray(a), b))
    return tc.logsumexp(a, axis, b).compute()


@pytest.mark.parametrize("run", [tc.logsumexp, on_dask])
@pytest.mark.parametrize("hidden", [1e20, np.nan, np.inf])
def test_a_masked_term_or_weight_is_left_out(run, hidden):
    expected, mask = np.log(np.exp(1) + np.exp(3)), [False, True, False]
    a, b = np.array([1, hidden, 3]), np.array([1, hidden, 1])
    assert run([1, 2, 3], None, np.ma.array(b, mask=mask)) == pytest.approx(expected)
    assert run(np.ma.array(a, mask=mask), None, b) == pytest.approx(expected)
    rows = run(np.ma.array(a, mask=mask), 1, np.ma.array([b, b], mask=[[0, 0, 0], [1, 0, 1]]))
    assert rows.tolist() == [pytest.approx(expected), None]


def test_masks_with_a_sign_and_an_out():
    a, out = np.ma.array([[1.0, 9], [2, 9]], mask=[[0, 1], [1, 1]]), np.ma.zeros(2)
    size, sign = tc.logsumexp(a, 1, -1, return_sign=True, out=out)
    assert size is out and (size.tolist(), sign.tolist()) == ([1, None], [-1, None])
