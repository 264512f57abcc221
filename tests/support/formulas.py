"""The transformer kernels as plain formulas in a wider dtype, and inputs for them."""

import numpy as np
import pytest

each_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64])
# heads, key-value heads, queries, keys, head_dim, and that of the values
ATTENTION_SHAPES = [
    (9, 3, 1, 300, 64, 64),
    (9, 3, 30, 70, 64, 64),
    (1, 1, 1, 1, 1, 1),
    (2, 2, 1, 131, 80, 48),
    (8, 1, 1, 65, 20, 7),
    (4, 2, 2, 64, 16, 144),
    (1, 1, 5, 3, 33, 16),
    (7, 1, 1, 9, 16, 16),
    (1, 1, 9, 2, 5, 3),
    (2, 1, 37, 130, 19, 21),
    (1, 1, 70, 33, 8, 136),
    (12, 1, 1, 2100, 4, 4),
]


def normal(shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def heads(heads, key_heads, queries, keys, dim, value_dim=None, dtype=np.float32, batch=()):
    """Return q, k and v."""
    shapes = (heads, queries, dim), (key_heads, keys, dim), (key_heads, keys, value_dim or dim)
    return [normal((*batch, *shape), dtype, seed) for seed, shape in enumerate(shapes)]


def _widened(x):
    return np.asarray(x, np.longdouble if x.dtype == np.float64 else np.float64)


def rms_norm(x, weight=1, eps=1e-5):
    x = _widened(x)
    return x / np.sqrt(np.mean(x * x, -1, keepdims=True) + eps) * weight


def layer_norm(x, weight=1, bias=0, eps=1e-5):
    x = _widened(x) - x[..., :1]
    x -= x.mean(-1, keepdims=True)
    return x / np.sqrt(np.mean(x * x, -1, keepdims=True) + eps) * weight + bias


def attention(q, k, v, mask=None, causal=False, scale=None):
    """In float64, on finite inputs."""
    q, k, v = (np.asarray(x, np.float64) for x in (q, k, v))
    k, v = (np.repeat(x, q.shape[-3] // x.shape[-3], -3) for x in (k, v))
    scores = q @ k.swapaxes(-1, -2) * (q.shape[-1] ** -0.5 if scale is None else scale)
    queries, keys = scores.shape[-2:]
    if mask is not None:
        scores = scores + (np.where(mask, 0, -np.inf) if mask.dtype == bool else mask)
    if causal:
        scores = np.where(np.tri(queries, keys, keys - queries, bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True, initial=-1e300))
    return weights @ v / np.maximum(weights.sum(-1, keepdims=True), 1)


def assert_attends(got, *arguments, **keywords):
    expected = attention(*arguments, **keywords)
    assert got.shape == expected.shape
    bound = 1e-5 if got.dtype == np.float32 else 1e-13
    np.testing.assert_allclose(got, expected, rtol=0, atol=bound, equal_nan=False)
