"""A function whose NumPy namesake ignores masks never reads a hidden value."""

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in

MASK = np.array([[0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 0, 0]], bool)
DATA = np.random.default_rng(0).normal(size=(4, 4))
M = np.ma.array(np.where(MASK, 1e20, DATA), mask=MASK)


@pytest.mark.parametrize(
    ("name", "arguments", "keywords"),
    [
        ("dot", (M, M), {}),
        ("dot", (M[1], DATA[0]), {}),
        ("outer", (DATA[0], M[1]), {}),
        ("cov", (M,), {}),
        ("cov", (DATA[0], M[1]), {"ddof": 0}),
        ("cov", (M,), {"rowvar": False}),
        ("corrcoef", (M,), {}),
    ],
)
def test_the_result_is_that_of_numpy_ma(name, arguments, keywords):
    got, expected = (getattr(module, name)(*arguments, **keywords) for module in (tc, np.ma))
    np.testing.assert_array_equal(np.ma.getmaskarray(got), np.ma.getmaskarray(expected))
    np.testing.assert_array_equal(np.ma.filled(got, 0), np.ma.filled(expected, 0))
    assert np.abs(got).max() < 100


def test_options_keep_our_positions():
    np.testing.assert_array_equal(tc.cov(M, None, True, False, 0), np.ma.cov(M, ddof=0))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tc.linalg.norm(M), "norm: x is a masked array"),
        (lambda: tc.linalg.eigh(M), "eigh: a is a masked array"),
        (lambda: tc.linalg.eigvalsh(M), "eigvalsh: a is a masked array"),
        (lambda: tc.matmul(DATA, M), "matmul: x2 is a masked array"),
        (lambda: tc.cov(DATA, aweights=M[1]), "cov: aweights is a masked array"),
        (lambda: tc.dot(M, DATA, np.empty((4, 4))), "dot: a is a masked .* leave out out"),
    ],
)
def test_what_numpy_ma_lacks_is_refused(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_a_mask_that_hides_nothing_is_accepted():
    assert tc.linalg.norm(np.ma.array([3.0, 4.0], mask=False)) == 5


def test_the_drop_in_stays_numpy():
    assert drop_in.linalg.norm(M) == np.linalg.norm(M)
    np.testing.assert_array_equal(drop_in.outer(M, M), np.outer(M, M))
