"""The weights and signs of `logsumexp`, against SciPy."""

import numpy as np
import pytest
import scipy.special

import trueno_cy as tc
from tests.reductions.conventions import assert_alike
from tests.reductions.functions import each_dtype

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
