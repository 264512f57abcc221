"""Results are held to their oracle, and then to a pinned hash.

So a change of bits between compilers, machines or releases is noticed. If one is meant, as a
correction, pin the hash that the failure shows.
"""

import functools
import hashlib
import json
from pathlib import Path

import gguf
import numpy as np
import pytest
import scipy.signal
import scipy.spatial.distance
import scipy.special
from numpy.lib.stride_tricks import sliding_window_view

import trueno_cy as tc
from tests.support.backends import CPU_BACKENDS

PINNED = json.loads(Path(__file__).with_name("pinned.json").read_text())


def numbers(shape, dtype, name):
    """Uniform in (-2, 2), from no generator that a release of NumPy could change."""
    words = np.frombuffer(hashlib.shake_128(name.encode()).digest(8 * np.prod(shape)), "<i8")
    return ((words >> 11) * 2.0**-51).reshape(shape).astype(dtype)


def rotated(x):
    angles = 777 * 1e4 ** (np.arange(32) / -32)
    return (np.ascontiguousarray(x).view(complex) * np.exp(1j * angles)).view(float)


def attended(q, k):
    return scipy.special.softmax(q @ k.swapaxes(1, 2) / 8, -1) @ k


def decoded(w, format):
    kind = gguf.GGMLQuantizationType[format.upper()]
    return gguf.dequantize(tc.quant.quantize(w, format).to_ggml().reshape(len(w), -1), kind)


def alike(name, *shapes, module=np, **keywords):
    ours, theirs = getattr(tc, name), getattr(module, name)
    return lambda *x: ours(*x, **keywords), lambda *x: theirs(*x, **keywords), shapes


def linear(format, activations):
    return (
        lambda x, w: tc.nn.linear(
            x, tc.quant.quantize(w.astype("f4"), format), activations=activations
        ),
        lambda x, w: x @ decoded(w.astype("f4"), format).T,
        [(5, 512), (40, 512)],
    )


def formula(x):
    return (np.exp(-x * x) * np.sin(3 * x) + 1).sum(axis=0)


def weighted_histogram(library, x, weights):
    return library.histogram(x, np.arange(-16, 17) / 8, weights=abs(weights))[0]


def solved(library, a, b):
    return library.linalg.solve(a + 10 * np.eye(5, dtype=a.dtype), b)


def complex_formula(library, x, y):
    z = np.stack([x, y], -1).view(np.result_type(x, 1j))
    w = library.divide(library.multiply(library.exp(z), library.sqrt(z)), library.log(z))
    return library.abs(w)


GRID = np.arange(-40, 41) / 16
VECTOR, MATRIX = (5003,), (301, 70)
# Ours, the oracle in float64, and the shapes of the arguments.
RESULTS = {
    **{
        name: alike(name, VECTOR)
        for name in ("exp", "expm1", "sin", "tan", "arctan", "tanh", "cbrt")
    },
    **{name: alike(name, VECTOR, module=scipy.special) for name in ("erf", "erfc", "expit")},
    "log": (lambda x: tc.log(abs(x)), lambda x: np.log(abs(x)), [VECTOR]),
    "power": (lambda x, y: tc.power(2 + x / 2, y), lambda x, y: (2 + x / 2) ** y, [VECTOR] * 2),
    "gelu": (tc.gelu, lambda x: x * scipy.special.ndtr(x), [VECTOR]),
    "sum": alike("sum", (100_003,)),
    "dot": alike("dot", VECTOR, VECTOR),
    "cumsum": alike("cumsum", VECTOR),
    "mean of thin columns": alike("mean", (9001, 3), axis=0),
    "std of columns": alike("std", MATRIX, axis=0),
    "var of rows": alike("var", MATRIX, axis=1),
    "softmax": alike("softmax", MATRIX, module=scipy.special, axis=1),
    "logsumexp": alike("logsumexp", MATRIX, module=scipy.special, axis=0),
    "matmul": alike("matmul", (70, 1500), (1500, 50)),
    "matmul of a vector": alike("matmul", (70, 1500), (1500,)),
    "matmul of a stack": alike("matmul", (50, 4, 4), (50, 4, 4)),
    "cov": alike("cov", (9, 2000)),
    "convolve2d": alike("convolve2d", MATRIX, (5, 4), module=scipy.signal),
    "cdist": alike("cdist", MATRIX, (20, 70), module=scipy.spatial.distance),
    "eigvalsh": (tc.linalg.eigvalsh, np.linalg.eigvalsh, [(40, 6, 6)]),
    "rms_norm": (tc.nn.rms_norm, lambda x: x / np.sqrt((x * x).mean(1)[:, None] + 1e-5), [MATRIX]),
    "rope": (lambda x: tc.nn.rope(x, 777), rotated, [(9, 64)]),
    "attention": (lambda q, k: tc.nn.attention(q, k, k), attended, [(2, 30, 64), (2, 300, 64)]),
    "linear q4_k": linear("q4_k", "float32"),
    "linear q8_0 int8": linear("q8_0", "int8"),
    "median of a stack": alike("median", (20, 301), axis=0),
    "quantile": (
        lambda x: tc.quantile(x, 0.3, axis=1),
        lambda x: np.quantile(x, 0.3, axis=1),
        [MATRIX],
    ),
    "interp": (
        lambda x, y: tc.interp(x, GRID, y),
        lambda x, y: np.interp(x, GRID, y),
        [VECTOR, GRID.shape],
    ),
    "histogram": (*(functools.partial(weighted_histogram, x) for x in (tc, np)), [(100_003,)] * 2),
    "move_std": (
        lambda x: tc.move_std(x, 30)[29:],
        lambda x: sliding_window_view(x, 30).std(1),
        [VECTOR],
    ),
    "convolve": alike("convolve", VECTOR, (31,)),
    "solve": (*(functools.partial(solved, x) for x in (tc, np)), [(70, 5, 5), (70, 5, 2)]),
    "einsum": (
        *(functools.partial(x.einsum, "eij,ej->ei") for x in (tc, np)),
        [(301, 3, 3), (301, 3)],
    ),
    "complex": (*(functools.partial(complex_formula, x) for x in (tc, np)), [VECTOR] * 2),
    "fuse": (tc.fuse(formula), formula, [(1100, 70)]),
}


def checked_hash(name, dtype):
    ours, oracle, shapes = RESULTS[name]
    arguments = [numbers(shape, dtype, f"{name} {i}") for i, shape in enumerate(shapes)]
    got, expected = np.asarray(ours(*arguments)), oracle(*(x.astype(float) for x in arguments))
    tolerance = 0.02 if "int8" in name else 1e-5 if "linear" in name else 2000 * np.finfo(float).eps
    tolerance = max(tolerance, 50 * np.finfo(dtype).eps)
    np.testing.assert_allclose(got, expected, tolerance, tolerance * np.abs(expected).mean())
    return hashlib.sha256(got.astype(got.dtype.newbyteorder("<"), order="C").tobytes()).hexdigest()[
        :16
    ]


@pytest.mark.parametrize("backend", [b for b in CPU_BACKENDS if b != "sse2"], ids=str)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", RESULTS)
def test_pinned(name, dtype, backend):
    with tc.use_backend(backend):
        assert checked_hash(name, dtype) == PINNED[f"{name}, {dtype}"]
