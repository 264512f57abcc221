"""Data, references in extended precision, and the bounds that results must meet."""

import numpy as np
import pytest
import scipy.signal

import trueno_cy as tc

WIDE = np.longdouble
MODES = ("full", "same", "valid")
BOUNDARIES = ("fill", "wrap", "symm")
METRICS = ("euclidean", "sqeuclidean", "cosine", "cityblock")
SLIDES = ("convolve2d", "correlate2d")

each_real = pytest.mark.parametrize("dtype", [np.float32, np.float64])
each_metric = pytest.mark.parametrize("metric", METRICS)
each_slide = pytest.mark.parametrize("name", SLIDES)


def noise(shape, dtype=np.float64, seed=0):
    generator = np.random.default_rng([seed, *np.atleast_1d(shape)])
    kind = np.dtype(dtype).kind
    if kind == "b":
        return generator.random(shape) < 0.3
    if kind in "iu":
        limits = np.iinfo(dtype)
        return generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    values = generator.standard_normal(shape)
    return (values + 1j * generator.standard_normal(shape) if kind == "c" else values).astype(dtype)


def symmetric(shape, dtype=np.float64, seed=0):
    """`shape` is that of the stack, and then the order."""
    a = noise((*shape, shape[-1]), dtype, seed)
    return a + a.swapaxes(-1, -2)


def awkward_matrices(order):
    q, index = np.linalg.qr(noise((order, order)))[0], np.arange(order)
    spectra = [index % 2, 1 + 1e-7 * index, 1 + 1e-15 * index, 0.1**index, (-1.0) ** index]
    wilkinson = np.diag(abs(index - order // 2)) + np.eye(order, k=1) + np.eye(order, k=-1)
    matrices = [q * spectrum @ q.T for spectrum in spectra]
    matrices += [wilkinson, 1 / (1 + index + index[:, None]), np.outer(q[0], q[0]), np.diag(-index)]
    matrices += [0 * q, np.ones_like(q), 1 - np.eye(order), np.eye(order)[::-1]]
    matrices += [symmetric((order,)) * np.outer(0.01**index, 0.01**index)]
    stack = np.concatenate([matrices, symmetric((20, order))])
    return (stack + stack.mT) / 2


def check_slide(name, image, kernel, *options, **keywords):
    """Compare with SciPy's function, which for floats runs in extended precision."""
    got, theirs = (
        getattr(tc, name)(image, kernel, *options, **keywords),
        getattr(scipy.signal, name),
    )
    dtype = np.result_type(image, kernel)
    assert type(got) is np.ndarray and got.dtype == dtype
    assert got.flags.c_contiguous
    if dtype.kind in "iu":
        np.testing.assert_array_equal(got, theirs(image, kernel, *options, **keywords), strict=True)
        return
    wide = np.result_type(dtype, WIDE)
    expected = theirs(image.astype(wide), kernel.astype(wide), *options, **keywords)
    sizes = {keyword: abs(value) for keyword, value in keywords.items()}
    magnitude = theirs(abs(image.astype(wide)), abs(kernel.astype(wide)), *options, **sizes)
    assert got.shape == expected.shape
    assert np.all(abs(got - expected) <= 32 * np.finfo(dtype).eps * magnitude)


def true_distances(a, b, metric):
    a, b = a.astype(WIDE)[:, None], b.astype(WIDE)[None]
    if metric == "cosine":
        with np.errstate(invalid="ignore"):
            return 1 - (a * b).sum(-1) / np.sqrt((a * a).sum(-1) * (b * b).sum(-1))
    if metric == "cityblock":
        return abs(a - b).sum(-1)
    squares = np.square(a - b).sum(-1)
    return np.sqrt(squares) if metric == "euclidean" else squares


def check_distances(a, b, metric):
    got, expected = tc.cdist(a, b, metric), true_distances(a, b, metric)
    limits = np.finfo(got.dtype)
    assert got.shape == expected.shape and got.flags.c_contiguous
    size = 1 if metric == "cosine" else expected
    close = abs(got - expected) <= 32 * WIDE(limits.eps) * size + limits.smallest_subnormal
    beyond = (expected > limits.max) & (got == np.inf)
    assert np.all(close | beyond | (np.isnan(got) & np.isnan(expected)))


def check_decomposition(a):
    """Residual and orthogonality within 16 n eps, in the Frobenius norm of each matrix."""
    values, vectors = tc.linalg.eigh(a)
    assert values.dtype == vectors.dtype == a.dtype
    assert (values.shape, vectors.shape) == (a.shape[:-1], a.shape)
    assert np.all(values[..., 1:] >= values[..., :-1])
    np.testing.assert_array_equal(tc.linalg.eigvalsh(a), values)

    def norm(x):
        return np.sqrt(np.square(x).sum((-1, -2)))

    order, limits = a.shape[-1], np.finfo(a.dtype)
    a, w, v, bound = *(x.astype(WIDE) for x in (a, values, vectors)), 16 * order * WIDE(limits.eps)
    residual = norm(a @ v - v * w[..., None, :])
    assert np.all(residual <= bound * norm(a) + order * limits.smallest_subnormal)
    assert np.all(norm(v.swapaxes(-1, -2) @ v - np.eye(order)) <= bound)
