"""Dask arrays as a selection leaves them: with chunks that are empty, or of unknown size."""

import dask.array as da
import numpy as np
import pytest
import scipy.signal
import scipy.spatial

import trueno_cy as tc
from tests.interop.watching import computed, kernels, lazily

X = np.random.default_rng(0).standard_normal((6, 4))
KEPT = np.array([True, False, False, False, True, True])


def check(function, lazy, expected):
    with kernels() as seen:
        got = computed(lazily(function, lazy))
    assert not seen.fallbacks
    np.testing.assert_allclose(got, expected, 1e-12, 1e-12, strict=True)


def rms(x):
    return x / np.sqrt(np.mean(x * x, -1, keepdims=True) + 1e-5)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda x: tc.argmax(x), np.argmax),
        (lambda x: tc.nanargmin(x, 0), lambda x: np.argmin(x, 0)),
        (lambda x: tc.cumsum(x), np.cumsum),
        (lambda x: tc.cumsum(x.T), lambda x: np.cumsum(x.T)),
        (lambda x: tc.matmul(x.T, x), lambda x: x.T @ x),
        (lambda x: tc.dot(x[:, 0], x), lambda x: x[:, 0] @ x),
        (
            lambda x: tc.cdist(x.T, X[:2, :3]),
            lambda x: scipy.spatial.distance.cdist(x.T, X[:2, :3]),
        ),
        (lambda x: tc.nn.rms_norm(x.T), lambda x: rms(x.T)),
        (lambda x: tc.nn.linear(x.T, X[:, :3]), lambda x: x.T @ X[:, :3].T),
    ],
)
def test_unknown_sizes(ours, theirs):
    check(ours, da.from_array(X, (2, 3))[da.from_array(KEPT, 2)], theirs(X[KEPT]))


@pytest.mark.parametrize("function", [tc.cov, tc.corrcoef])
def test_a_covariance_refuses_an_unknown_count(function):
    selected = da.from_array(X, 2)[da.from_array(KEPT, 2)]
    with pytest.raises(tc.ShapeError, match="compute_chunk_sizes"):
        lazily(function, selected, rowvar=False)


@pytest.mark.parametrize("rows", [(0, 1, 0), (0, 0), (0, 2, 1, 0)], ids=str)
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (tc.exp, np.exp),
        (lambda x: tc.where(x[:, 0, None], x, 1), lambda x: x),
        (tc.cumsum, np.cumsum),
        (lambda x: tc.matmul(x, X.T), lambda x: x @ X.T),
        (lambda x: tc.cdist(x, X), lambda x: scipy.spatial.distance.cdist(x, X)),
        (tc.nn.rms_norm, rms),
    ],
)
def test_empty_chunks(ours, theirs, rows):
    x = X[: sum(rows)]
    check(ours, da.from_array(x, (rows, 3)), theirs(x))


def test_a_convolution_wraps_past_empty_chunks():
    expected = scipy.signal.convolve2d(X[:3, :3], X[:2, :3], "same", "wrap")
    lazy = da.from_array(X[:3, :3], (3, (0, 2, 1, 0)))
    check(lambda x: tc.convolve2d(x, X[:2, :3], "same", "wrap"), lazy, expected)
