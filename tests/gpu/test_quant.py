"""Quantized weights on the GPU give the CPU's bits, which tests/ops/quant holds to the oracles."""

import pickle

import numpy as np
import pytest

import trueno_cy as tc
from tests.ops.quant.oracles import assert_is_layer, decoded, normal, random_bytes, random_matrix
from tests.ops.quant.test_linear import each_activations, each_kind, ragged_width
from tests.support.bits import assert_same_bits
from trueno_cy.gpu import DeviceArray, asarray
from trueno_cy.nn import linear
from trueno_cy.quant import FORMATS, QuantizedMatrix, quantize

pytestmark = pytest.mark.usefixtures("gpu")


def assert_like_the_cpu(x, weight, bias, activations):
    result = linear(
        asarray(x), asarray(weight), None if bias is None else asarray(bias), activations
    )
    assert isinstance(result, DeviceArray)
    assert_same_bits(result.get(), linear(x, weight, bias, activations))
    return result.get()


@each_kind
@pytest.mark.parametrize("rows", [2, 11])
def test_linear(format, activations, rows):
    matrix, values = random_matrix(format, 70, ragged_width(format))
    x, bias = normal(rows, matrix.shape[1]), normal(70)
    result = assert_like_the_cpu(x, matrix, bias, activations)
    assert_is_layer(result, x, values, format, activations, bias)


@each_activations
@pytest.mark.parametrize(
    ("shape", "outputs"), [((67, 64), 131), ((4640,), 3), ((2, 1, 32768 + 64), 17), ((3, 4, 32), 1)]
)
def test_several_tiles_and_long_rows(activations, shape, outputs):
    matrix, _ = random_matrix("q4_0", outputs, shape[-1])
    assert_like_the_cpu(normal(*shape), matrix, None, activations)
    assert_like_the_cpu(normal(*shape[::-1]).T.astype(float), matrix, range(outputs), activations)


@each_activations
def test_special_activations(activations):
    x = normal(9, 64) * np.float32([0, 1e-42, 1e-30, 1e30, 1, 1, 1, 1, 1])[:, None]
    x[4:7, 40] = np.nan, np.inf, -np.inf
    for rows in (x, x[:7]):
        assert_like_the_cpu(rows, random_matrix("q8_0", 5, 64)[0], None, activations)


@pytest.mark.parametrize("format", FORMATS)
def test_any_bytes_decode_as_in_gguf(format):
    shape = 21, ragged_width(format)
    data = random_bytes(format, *shape, tame=False)
    matrix = asarray(QuantizedMatrix.from_ggml(data, format, shape))
    assert (matrix.shape, matrix.format, matrix.nbytes) == (shape, format, data.size)
    assert_same_bits(matrix.dequantize().get(), decoded(data, format))
    assert_same_bits(matrix.to_ggml(), data)


def test_take():
    host, values = random_matrix("q8_0", 40, 64)
    matrix = asarray(host)
    for rows in (-1, [39], [[3, -40], [17, 3]], np.zeros(0, int)):
        assert_same_bits(matrix.take(rows).get(), values[np.array(rows)])
        assert_same_bits(matrix.take(asarray(rows, np.int32)).get(), values[np.array(rows)])
    for rows in (40, asarray([0, -41])):
        with pytest.raises(IndexError, match="has 40 rows"):
            matrix.take(rows)
    with pytest.raises(TypeError, match="must be integers"):
        matrix.take(asarray([1.0]))


def test_a_matrix_goes_there_and_back():
    host = quantize(normal(5, 32), "q4_0")
    matrix = asarray(host)
    assert isinstance(matrix, QuantizedMatrix)
    assert asarray(matrix) is matrix
    assert type(matrix.get()) is QuantizedMatrix
    assert_same_bits(pickle.loads(pickle.dumps(matrix)).dequantize().get(), host.dequantize())
    with pytest.raises(TypeError, match="takes no dtype"):
        asarray(host, np.float32)


@pytest.mark.parametrize("format", ["q8_0", None])
def test_the_backend_uploads_and_out_is_filled(format):
    x, w, bias = normal(3, 32), normal(32, 32), normal(32)
    weight = quantize(w, format) if format else w
    expected = linear(x, weight, bias)
    with tc.use_backend("cuda"):
        assert_same_bits(linear(x, weight, bias), expected)
    held = asarray(x)
    assert linear(held, asarray(weight), asarray(bias), out=held) is held
    assert_same_bits(held.get(), expected)


def test_nothing_moves_unasked():
    x, host = normal(32), quantize(normal(5, 32), "q4_0")
    for call in (
        lambda: linear(asarray(x), host),
        lambda: linear(x, asarray(host)),
        lambda: linear(asarray(x), asarray(host), normal(5)),
        lambda: host.take(asarray([1])),
        lambda: quantize(asarray(normal(5, 32)), "q4_0"),
    ):
        with pytest.raises(tc.DeviceArgumentError, match="on the device"):
            call()
