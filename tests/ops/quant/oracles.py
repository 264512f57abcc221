"""Random GGUF tensors, and what the `gguf` package and float64 make of them."""

import gguf
import numpy as np

from trueno_cy.quant import QuantizedMatrix

EPS = np.finfo(np.float32).eps
HALVES = ("f16", "bf16")
K_FORMATS = ("q4_k", "q5_k", "q6_k")
FLOATS = ("f32", *HALVES)
SMALL_BLOCKS = ("q8_0", "q4_0", "q4_1", "q5_0", "q5_1")
CODED = (*SMALL_BLOCKS, *K_FORMATS)
# Where a block's float16 fields start.
SCALE_BYTES = {
    **dict.fromkeys(("q8_0", "q4_0", "q5_0"), (0,)),
    **dict.fromkeys(("q4_1", "q5_1", "q4_k", "q5_k"), (0, 2)),
    "q6_k": (208,),
}


def ggml_type(format):
    return gguf.GGMLQuantizationType[format.upper()]


def block_size(format):
    return gguf.GGML_QUANT_SIZES[ggml_type(format)][0]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def random_bytes(format, rows, columns, seed=0, tame=True):
    """Any codes, with scales near 0.01 of either sign; unless `tame`, any bytes at all."""
    rng = np.random.default_rng(seed)
    terms, size = gguf.GGML_QUANT_SIZES[ggml_type(format)]
    blocks = rng.integers(0, 256, (rows, columns // terms, size), np.uint8)
    if tame and format in FLOATS:
        return gguf.quantize(normal(rows, columns, seed=seed), ggml_type(format)).view(np.uint8)
    for at in SCALE_BYTES[format] if tame else ():
        scales = rng.normal(0, 0.01, (*blocks.shape[:2], 1)).astype("<f2")
        blocks[..., at : at + 2] = scales.view(np.uint8)
    return blocks.reshape(rows, columns // terms * size)


def decoded(data, format):
    with np.errstate(all="ignore"):
        return gguf.dequantize(data, ggml_type(format))


def random_matrix(format, rows, columns, seed=0):
    """Return a matrix and its values."""
    data = random_bytes(format, rows, columns, seed)
    return QuantizedMatrix.from_ggml(data, format, (rows, columns)), decoded(data, format)


def rounded_to_int8(x):
    """Each 32 elements at 255 levels, in float64."""
    steps = x.reshape(*x.shape[:-1], -1, 32)
    largest = np.abs(steps).max(axis=-1, keepdims=True)
    codes = np.rint(steps / np.where(largest == 0, 1, largest) * np.float32(127))
    return (codes * (largest.astype(np.float64) / 127)).reshape(x.shape)


def assert_is_product(result, x, weights, bias=0):
    """Assert the bound of `matmul`, against float64."""
    x, weights = np.asarray(x, np.float64), np.asarray(weights, np.float64)
    exact, magnitude = x @ weights.T + bias, np.abs(x) @ np.abs(weights).T + np.abs(bias)
    assert result.shape == exact.shape
    assert np.all(np.abs(result - exact) <= 32 * np.finfo(result.dtype).eps * magnitude)


def assert_is_layer(result, x, weights, format, activations, bias=0):
    assert result.dtype == np.float32
    rounds = activations == "int8" and format in CODED
    assert_is_product(result, rounded_to_int8(x) if rounds else x, weights, bias)
