"""The formats against the `gguf` package, and the checks of `tc.quant`."""

import copy
import pickle
import tracemalloc

import gguf
import numpy as np
import pytest

import trueno_cy as tc
from tests.ops.quant import oracles
from tests.ops.quant.oracles import HALVES, K_FORMATS, block_size, decoded, ggml_type, normal
from tests.support.backends import CPU_BACKENDS
from tests.support.bits import assert_same_bits
from trueno_cy.quant import FORMATS, QuantizedMatrix, quantize

each_format = pytest.mark.parametrize("format", FORMATS)

# The RMS errors of ggml_quantize_chunk, in llama-cpp-python 0.3.38, on each of the `samples`.
# tests/model/test_ggml.py measures them again.
GGML_ERRORS = {
    "q4_k": [0.001430, 0.03133, 0.1551, 0.03373, 0.01508],
    "q5_k": [0.0007208, 0.01586, 0.07906, 0.01682, 0.01113],
    "q6_k": [0.0003533, 0.007657, 0.04217, 0.01503, 0.002481],
}


def samples():
    rng, shape = np.random.default_rng(1), (16, 1024)
    kinds = {
        "normal": rng.normal(0, 0.02, shape),
        "uniform": rng.uniform(-1, 1, shape),
        "heavy tails": rng.standard_t(3, shape),
        "positive": rng.uniform(1, 2, shape),
        "sparse": rng.normal(0, 1, shape) * (rng.random(shape) < 0.1),
    }
    return {name: values.astype(np.float32) for name, values in kinds.items()}


def rms(x):
    return np.sqrt(np.mean(np.square(x, dtype=np.float64)))


@each_format
@pytest.mark.parametrize("rows", [1, 16, 37])
def test_any_bytes_decode_as_in_gguf_and_come_back(cpu_backend, format, rows):
    columns = {1: 301, 32: 352, 256: 768}[block_size(format)]
    data = oracles.random_bytes(format, rows, columns, tame=False)
    matrix = QuantizedMatrix.from_ggml(data, format, (rows, columns))
    assert (matrix.shape, matrix.format, matrix.nbytes) == ((rows, columns), format, data.size)
    assert_same_bits(matrix.dequantize(), decoded(data, format))
    assert_same_bits(matrix.to_ggml(), data)


@pytest.mark.parametrize("format", HALVES)
def test_every_half_decodes(cpu_backend, format):
    data = np.arange(2**16, dtype="<u2").reshape(64, 1024).view(np.uint8)
    matrix = QuantizedMatrix.from_ggml(data, format, (64, 1024))
    assert_same_bits(matrix.dequantize(), decoded(data, format))


@pytest.mark.parametrize("format", [*oracles.FLOATS, *oracles.SMALL_BLOCKS])
def test_the_simple_formats_are_written_as_gguf_writes_them(cpu_backend, format):
    ties = np.arange(-512, 512, dtype=np.float32) % 255 / 2
    ties[::32] = 127
    w = np.vstack([*(each[:3] for each in samples().values()), ties, -ties, 0 * ties, ties * 1e-7])
    if format.endswith("_1"):
        w += 0  # the sign of the minimum of 0 and -0 is NumPy's to choose
    expected = gguf.quantize(w, ggml_type(format)).view(np.uint8)
    assert_same_bits(quantize(w, format).to_ggml(), expected)


@pytest.mark.parametrize("format", K_FORMATS)
def test_the_k_formats_lose_no_more_than_with_ggml(format):
    for (name, w), theirs in zip(samples().items(), GGML_ERRORS[format], strict=True):
        error = rms(decoded(quantize(w, format).to_ggml(), format) - w)
        assert error <= 1.05 * theirs, name


@pytest.mark.parametrize("format", K_FORMATS)
def test_the_bytes_are_the_same_everywhere(format, threads):
    w = normal(35, 512)
    expected = quantize(w, format).to_ggml()
    for backend in CPU_BACKENDS:
        with tc.use_backend(backend), threads(3):
            assert_same_bits(quantize(w, format).to_ggml(), expected, note=backend)
    assert_same_bits(quantize(w[20:21], format).to_ggml(), expected[20:21])


@pytest.mark.parametrize("format", K_FORMATS)
def test_constant_small_and_large_blocks(format):
    constants = np.repeat(np.float32([[0], [1], [-1], [300], [-0.003]]), 256, axis=1)
    np.testing.assert_allclose(quantize(constants, format).dequantize(), constants, rtol=0.02)
    for size in (1e-5, 1e4):
        w = normal(4, 256) * size
        assert rms(quantize(w, format).dequantize() - w) < 0.1 * size
    assert np.abs(quantize(normal(4, 256) * 1e-40, format).dequantize()).max() < 1e-30


@each_format
def test_any_array_is_quantized_like_its_float32_copy(format):
    w = np.round(normal(19, 256) * 20) + 0  # and so no -0
    expected = quantize(w, format).to_ggml()
    unaligned = np.frombuffer(b"\0" + w.tobytes(), np.float32, offset=1).reshape(w.shape)
    strided = np.repeat(w[::-1], 2, axis=1)[::-1, ::2]
    for same in (w.astype(">f8"), w.astype(np.int8), w.T.copy().T, unaligned, strided, w.tolist()):
        assert_same_bits(quantize(same, format.upper()).to_ggml(), expected)


@each_format
@pytest.mark.parametrize("shape", [(0, 256), (3, 0)])
def test_empty_matrices(format, shape):
    for matrix in (
        quantize(np.zeros(shape), format),
        QuantizedMatrix.from_ggml(b"", format, shape),
    ):
        assert (matrix.dequantize().shape, matrix.nbytes, matrix.to_ggml().size) == (shape, 0, 0)


def test_a_large_matrix_needs_little_more_memory_than_its_bytes():
    w = np.broadcast_to(normal(1, 1024).astype(np.float64), (8192, 1024))
    tracemalloc.start()
    matrix = quantize(w, "q8_0")
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 1.01 * matrix.nbytes
    assert peak < matrix.nbytes + 8e6
    data = matrix.to_ggml()
    assert np.all(data == gguf.quantize(w[:1].astype(np.float32), ggml_type("q8_0")))


def test_very_long_rows_are_quantized_in_pieces():
    row = normal(1, 2**18 + 64).astype(np.float64)
    w = np.broadcast_to(row, (17, row.size))
    tracemalloc.start()
    matrix = quantize(w, "q4_0")
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < held + 8e6
    assert np.all(matrix.to_ggml() == gguf.quantize(row.astype(np.float32), ggml_type("q4_0")))
    row[0, 40_000] = np.nan
    with pytest.raises(tc.InvalidInputError, match=r"w\[0, 40000\] is nan"):
        quantize(w, "q4_0")


@each_format
def test_take(format):
    matrix, values = oracles.random_matrix(format, 50, 512)
    unsigned, nested = np.uint8([3, 49]), np.array([[1, 2], [40, 1]], ">i8").T
    for rows in (7, -1, [5, 5, 6, 0, 49, -50], unsigned, nested, range(9), np.arange(50)[::-3]):
        assert_same_bits(matrix.take(rows), values[np.asarray(rows)])
    assert matrix.take([]).shape == (0, 512)


@pytest.mark.parametrize("rows", [5, -6, [0, 5], np.array([2**40]), np.uint64([2**63]), 10**30])
def test_take_refuses_rows_out_of_range(rows):
    with pytest.raises(IndexError, match=r"rows holds .* has 5 rows"):
        quantize(normal(5, 32), "q4_0").take(rows)


@pytest.mark.parametrize("rows", [1.0, [True, False], "1", None, slice(2)])
def test_take_refuses_other_things_than_integers(rows):
    with pytest.raises(TypeError, match="rows must be integers"):
        quantize(normal(5, 32), "q4_0").take(rows)


def test_take_refuses_rows_only_if_some_are_masked():
    assert quantize(normal(5, 32), "q4_0").take(np.ma.array([1, 2])).shape == (2, 32)
    with pytest.raises(TypeError, match="rows is a masked array"):
        quantize(normal(5, 32), "q4_0").take(np.ma.array([1, 2], mask=[False, True]))


def test_from_ggml_copies_any_buffer():
    data = oracles.random_bytes("q8_0", 3, 64)
    raw, wide = data.tobytes(), np.repeat(data, 2, axis=1)
    for given in (raw, bytearray(raw), memoryview(b"\0" + raw)[1:], data.ravel(), wide[:, ::2]):
        assert_same_bits(QuantizedMatrix.from_ggml(given, "q8_0", [3, 64]).to_ggml(), data)
    matrix = QuantizedMatrix.from_ggml(data, "q8_0", (3, 64))
    data[:] = matrix.to_ggml()[:] = 0
    assert matrix.to_ggml().tobytes() == raw


def test_tensors_pass_through_a_gguf_file(tmp_path):
    matrices = {format: quantize(normal(5, 256), format) for format in FORMATS}
    writer = gguf.GGUFWriter(tmp_path / "weights.gguf", "llama")
    for format, matrix in matrices.items():
        writer.add_tensor(format, matrix.to_ggml(), raw_dtype=ggml_type(format))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    tensors = gguf.GGUFReader(tmp_path / "weights.gguf").tensors
    assert len(tensors) == len(FORMATS)
    for tensor in tensors:
        read = QuantizedMatrix.from_ggml(tensor.data, tensor.tensor_type.name, tensor.shape[::-1])
        assert_same_bits(read.dequantize(), matrices[tensor.name].dequantize())


def test_a_mixed_file_whose_width_is_no_multiple_of_256(tmp_path):
    writer, w, x = gguf.GGUFWriter(tmp_path / "mixed.gguf", "llama"), normal(20, 576), normal(576)
    kinds = {format: ggml_type(format) for format in ("f32", "q8_0", "q4_1", "q5_0", "q5_1")}
    for format, kind in kinds.items():
        writer.add_tensor(format, gguf.quantize(w, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    tensors = gguf.GGUFReader(tmp_path / "mixed.gguf").tensors
    assert [tensor.name for tensor in tensors] == list(kinds)
    for tensor in tensors:
        read = QuantizedMatrix.from_ggml(tensor.data, tensor.tensor_type.name, tensor.shape[::-1])
        oracles.assert_is_product(tc.nn.linear(x, read), x, decoded(tensor.data, tensor.name))


@each_format
def test_from_ggml_refuses_rows_of_another_length(format):
    data = oracles.random_bytes(format, 512, 256)
    for given in (data, data.reshape(512, 1, -1), memoryview(data)):
        with pytest.raises(tc.ShapeError, match=r"laid out as \(512, .* needs \(256, "):
            QuantizedMatrix.from_ggml(given, format, (256, 512))
    for given in (data.reshape(512, 2, -1), data.reshape(4, 128, -1)):
        assert_same_bits(QuantizedMatrix.from_ggml(given, format, (512, 256)).to_ggml(), data)


def test_a_matrix_is_a_value():
    matrix = quantize(normal(5, 32), "q4_0")
    assert repr(matrix) == "QuantizedMatrix(shape=(5, 32), format='q4_0')"
    for duplicate in (pickle.loads(pickle.dumps(matrix)), copy.deepcopy(matrix), copy.copy(matrix)):
        assert_same_bits(duplicate.dequantize(), matrix.dequantize())
    with pytest.raises(AttributeError):
        matrix.shape = (32, 5)
    with pytest.raises(TypeError, match="made by quantize"):
        QuantizedMatrix()
    with pytest.raises(TypeError, match="dequantize"):
        np.asarray(matrix)


@each_format
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 3.4e38, -1e300])
def test_values_that_cannot_be_stored(cpu_backend, format, value):
    w = normal(18, 256).astype(np.float64)
    value = 3.5e38 if (format, value) == ("f32", 3.4e38) else value
    w[17, 200] = value
    cause = "too large" if np.isfinite(value) else "not finite"
    with pytest.raises(tc.InvalidInputError, match=rf"w\[17, 200\] is .* {cause}"):
        quantize(w, format)


@pytest.mark.parametrize(
    ("format", "fits", "overflows"),
    [
        *[("f16", 65519, 65520), ("q8_0", 8.3e6, 8.4e6), ("q4_0", 5.2e5, 5.3e5)],
        *[
            ("q4_1", 9.8e5, 9.9e5),
            ("q4_1", -65000, -65520),
            ("q5_0", 1e6, 1.1e6),
            ("q5_1", 2e6, 2.1e6),
        ],
        *[("q4_k", -4e6, -5e6), ("q5_k", 1e8, 2e8), ("q6_k", 2e8, 3e8)],
    ],
)
def test_the_edge_of_the_scales(format, fits, overflows):
    w = np.zeros((1, 256), np.float32)
    w[0, 3] = fits
    assert quantize(w, format).dequantize()[0, 3] == pytest.approx(fits, rel=0.02)
    w[0, 3] = overflows
    with pytest.raises(tc.InvalidInputError, match=f"too large for {format}"):
        quantize(w, format)


@pytest.mark.parametrize(
    ("w", "format", "error", "message"),
    [
        (
            np.ones((2, 576)),
            "q4_k",
            tc.ShapeError,
            "576 .* 256; this width fits f32, f16, bf16, q8_0",
        ),
        (np.ones((2, 48)), "q8_0", tc.ShapeError, "rows of 48 .* block size, 32"),
        (np.ones(32), "q8_0", tc.ShapeError, "must be a matrix"),
        (np.ones((2, 32)), "q3_k", tc.InvalidInputError, "unknown format 'q3_k'; .* q6_k"),
        (np.ones((2, 32)), 8, TypeError, "format must be a str"),
        (np.ones((2, 32), complex), "q8_0", TypeError, "w has dtype complex128"),
        (np.ma.ones((2, 32)), "q8_0", TypeError, "masked"),
    ],
)
def test_quantize_refuses(w, format, error, message):
    with pytest.raises(error, match=message):
        quantize(w, format)


@pytest.mark.parametrize(
    ("data", "format", "shape", "error", "message"),
    [
        (bytes(67), "q8_0", (2, 32), tc.ShapeError, "has 67 bytes, .* has 68"),
        (bytes(69), "q8_0", (2, 32), tc.ShapeError, "has 69 bytes"),
        (bytes(68), "q8_0", (2**62, 2**62), tc.ShapeError, "has 68 bytes"),
        (b"", "q8_0", (0, 2**62), tc.ShapeError, "too large"),
        (b"", "f16", (10**30, 0), tc.ShapeError, "too large"),
        (np.ma.masked_all(68, np.uint8), "q8_0", (2, 32), TypeError, "masked"),
        (bytes(68), "q8_0", (4, 16), tc.ShapeError, "block size, 32"),
        (bytes(68), "q8_0", (64,), tc.ShapeError, r"\(rows, columns\)"),
        (bytes(68), "q8_0", (-2, -32), tc.ShapeError, r"\(rows, columns\)"),
        (bytes(68), "q8_0", (2.0, 32), TypeError, "two integers"),
        (bytes(68), "q8_1", (2, 32), tc.InvalidInputError, "unknown format"),
        (np.ones(17, np.float32), "q8_0", (2, 32), TypeError, "got dtype float32"),
        (np.ones(2, np.float16), "bf16", (1, 2), TypeError, "got dtype float16"),
        ("text", "f16", (1, 2), TypeError, "got str"),
    ],
)
def test_from_ggml_refuses(data, format, shape, error, message):
    with pytest.raises(error, match=message):
        QuantizedMatrix.from_ggml(data, format, shape)
