"""`nn.linear` against float64, and its bits."""

import pickle
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import trueno_cy as tc
from tests.ops.quant.oracles import (
    CODED,
    HALVES,
    assert_is_layer,
    assert_is_product,
    block_size,
    normal,
    random_matrix,
)
from tests.support.backends import CPU_BACKENDS
from tests.support.bits import assert_same_bits
from tests.support.guard import GuardedPage
from trueno_cy.nn import linear
from trueno_cy.quant import FORMATS, QuantizedMatrix, quantize

KINDS = [(format, "float32") for format in FORMATS] + [(format, "int8") for format in CODED]
each_kind = pytest.mark.parametrize(("format", "activations"), KINDS)
each_activations = pytest.mark.parametrize("activations", ["float32", "int8"])


def ragged_width(format):
    return {1: 301, 32: 608, 256: 768}[block_size(format)]


@each_kind
def test_values(cpu_backend, format, activations):
    for rows, outputs, blocks in [(1, 1, 1), (2, 70, 3), (3, 17, 2), (9, 83, 1), (13, 8, 9)]:
        matrix, values = random_matrix(format, outputs, blocks * max(block_size(format), 32))
        x, bias = normal(rows, matrix.shape[1]), normal(outputs)
        assert_is_layer(linear(x, matrix, None, activations), x, values, format, activations)
        assert_is_layer(linear(x, matrix, bias, activations), x, values, format, activations, bias)


@each_kind
def test_bits_depend_on_neither_backend_threads_nor_other_rows(format, activations, threads):
    matrix, _ = random_matrix(format, 150, ragged_width(format))
    x, bias = normal(7, matrix.shape[1]), normal(150)
    expected = linear(x, matrix, activations=activations) + bias
    for backend in set(CPU_BACKENDS) - {"sse2"}:
        for rows, count in ((1, 2), (2, 1), (3, 1), (4, 2), (7, 3)):
            with tc.use_backend(backend), threads(count):
                got = linear(x[-rows:], matrix, bias=bias, activations=activations)
            assert_same_bits(got, expected[-rows:], note=f"{backend}, {rows} rows")


@each_activations
@pytest.mark.parametrize(("rows", "outputs", "width"), [(601, 40, 64), (270, 20, 8192)])
def test_many_rows_are_taken_in_parts(activations, rows, outputs, width, threads):
    matrix, values = random_matrix("q4_0", outputs, width)
    x = normal(rows, width)
    with threads(3):
        result = linear(x, matrix, activations=activations)
    assert_is_layer(result, x, values, "q4_0", activations)
    assert_same_bits(linear(x[-1], matrix, activations=activations), result[-1])


@pytest.mark.parametrize("format", CODED)
@pytest.mark.parametrize("byte", [0x00, 0x7F, 0x80, 0xFF])
def test_the_largest_codes_do_not_saturate(cpu_backend, format, byte):
    data = random_matrix(format, 1, 256)[0].to_ggml()
    size = data.size * block_size(format) // 256
    start = 16 if "k" in format else 4 if format.endswith("1") else 2
    codes = slice(0, 192) if format == "q6_k" else slice(start, size)
    data.reshape(-1, size)[:, codes] = byte
    matrix = QuantizedMatrix.from_ggml(data, format, (1, 256))
    x = np.repeat(np.float32([[1], [-1], [1]]), 256, axis=1)
    for rows in (x, x[:2]):
        assert_is_product(linear(rows, matrix, activations="int8"), rows, matrix.dequantize())


@pytest.mark.parametrize(("format", "activations"), [("f16", "float32"), ("q8_0", "int8")])
def test_the_error_does_not_grow_with_the_length(format, activations):
    rng, length = np.random.default_rng(0), 2**20 + 96
    matrix, x = quantize(rng.random((2, length)), format), rng.random((3, length), np.float32)
    bias = np.array([1e4, -1e4])
    result = linear(x, matrix, bias, activations)
    assert_is_layer(result, x, matrix.dequantize(), format, activations, bias)
    assert_same_bits(linear(x[1], matrix, bias, activations), result[1])


@pytest.mark.parametrize("size", [0, 1e-30, 1e30])
def test_int8_activations_of_any_size(cpu_backend, size):
    matrix, values = random_matrix("q8_0", 5, 64)
    x = normal(3, 64) * np.float32(size)
    assert_is_layer(linear(x, matrix, activations="int8"), x, values, "q8_0", "int8")
    assert np.abs(linear(normal(64) * np.float32(1e-43), matrix, activations="int8")).max() < 1e-40


@each_kind
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_value_spoils_its_own_row_alone(cpu_backend, format, activations, value):
    matrix, _ = random_matrix(format, 20, 256)
    x = normal(5, 256)
    expected = linear(x, matrix, activations=activations)
    x[1, 77] = value
    result = linear(x, matrix, activations=activations)
    assert not np.isfinite(result[1]).any()
    assert_same_bits(np.delete(result, 1, 0), np.delete(expected, 1, 0))


@pytest.mark.parametrize("format", [*HALVES, None])
def test_int8_changes_nothing_with_real_weights(format):
    x, w = normal(3, 45), normal(6, 45)
    weight = quantize(w, format) if format else w
    assert_same_bits(linear(x, weight, activations="int8"), linear(x, weight))


@each_activations
def test_any_layout_and_dtype_of_x(activations):
    matrix, _ = random_matrix("q8_0", 21, 64)
    x, bias = np.round(normal(3, 4, 64) * 9), np.arange(21, dtype=np.float32)
    expected = linear(x.reshape(12, 64), matrix, bias, activations).reshape(3, 4, 21)
    unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(x.shape)
    others = [x.astype(">f4"), x.astype(float), x.astype(np.int8), x.T.copy().T, x.tolist()]
    for same in (x, unaligned, np.repeat(x, 2, axis=2)[..., ::2], *others):
        assert_same_bits(linear(same, matrix, range(21), activations), expected)
    for key in (np.s_[::-1, ::-1], np.s_[:, 1:3], np.s_[:, 2], np.s_[1, 2], np.s_[:, None, :1]):
        assert_same_bits(linear(x[key], matrix, bias, activations), expected[key])
    repeated = linear(np.broadcast_to(x[0, 0], (9, 64)), matrix, bias, activations)
    assert_same_bits(repeated, np.broadcast_to(expected[0, 0], (9, 21)))


@each_activations
def test_neither_factor_is_copied_whole(activations):
    wide, tall = quantize(np.ones((4096, 2048), np.int8), "q4_0"), quantize(normal(2, 64), "q4_0")
    rows, many = normal(8, 2048), np.broadcast_to(normal(64).astype(float), (2, 50_000, 64))
    tracemalloc.start()
    linear(rows, wide, activations=activations)
    result = linear(many, tall, activations=activations)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8e6 + 2e5 * tc.get_num_threads()
    assert np.all(result == linear(many[0, 0], tall, activations=activations))


@pytest.mark.parametrize("rows", [1, 5])
def test_nothing_is_read_past_the_ends(cpu_backend, rows):
    x_page, bias_page = GuardedPage(), GuardedPage()
    for format, length in [*(("f16", n) for n in range(1, 140, 3)), ("q8_0", 32), ("q4_0", 96)]:
        matrix, values = random_matrix(format, length % 37 + 1, length)
        for side in ("start", "end"):
            x = x_page.holding(normal(rows * length), side).reshape(rows, length)
            bias = bias_page.holding(normal(len(values)), side)
            assert_is_layer(linear(x, matrix, bias, "int8"), x, values, format, "int8", bias)


@pytest.mark.parametrize("format", ["q8_0", None])
def test_empty_shapes(backend, format):
    for rows, outputs, width in [(0, 3, 32), (2, 0, 32), (2, 3, 0)]:
        w, bias = np.ones((outputs, width), np.float32), normal(outputs)
        result = linear(
            np.ones((rows, width), np.float32), quantize(w, format) if format else w, bias
        )
        assert_same_bits(result, np.broadcast_to(bias, (rows, outputs)))


def test_no_rows_of_a_huge_length(backend):
    weight = QuantizedMatrix.from_ggml(b"", "q8_0", (0, 2**40))
    assert linear(np.empty((0, 2**40), np.float32), weight).shape == (0, 0)


@pytest.mark.parametrize("shape", [(70,), (1, 70), (9, 70), (2, 3, 70)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_plain_weights(cpu_backend, shape, dtype):
    x, w, bias = (normal(*each, seed=1).astype(dtype) for each in (shape, (33, 70), (33,)))
    result = linear(x, w, bias)
    assert result.dtype == dtype
    assert_is_product(result, x, w, bias)
    assert_same_bits(linear(x=x, weight=w, bias=bias), result)
    assert_same_bits(linear(x, w), tc.matmul(x, w.T))


def test_plain_dtypes_promote_as_in_numpy():
    x, w = np.arange(6, dtype=np.int32).reshape(2, 3), np.ones((4, 3), np.int32)
    assert_same_bits(linear(x, w), x @ w.T)
    assert_same_bits(linear(x, w, [0.5] * 4), x @ w.T + 0.5)
    assert linear(x.astype(np.float32), w.astype(np.float16)).dtype == np.float32


@pytest.mark.parametrize("format", ["q8_0", None])
def test_out_may_be_x(format):
    x, w = normal(5, 64), normal(64, 64)
    weight = quantize(w, format) if format else w
    expected = linear(x, weight)
    assert linear(x, weight, out=x) is x
    assert_same_bits(x, expected)


@pytest.mark.parametrize("format", ["q8_0", None])
def test_out_may_hold_the_bias(format):
    x, w, out = normal(5, 64), normal(9, 64), normal(5, 9)
    weight = quantize(w, format) if format else w
    expected = linear(x, weight, out[0])
    assert_same_bits(linear(x, weight, out[0], out=out), expected)


@pytest.mark.parametrize("format", ["q8_0", None])
@pytest.mark.parametrize("bias_dtype", [np.float32, np.float16])
def test_a_compact_out_needs_no_temporary(format, bias_dtype):
    x, w, bias = normal(2048, 32), normal(1024, 32), normal(1024).astype(bias_dtype)
    weight, out = quantize(w, format) if format else w, np.empty((2048, 1024), np.float32)
    tracemalloc.start()
    assert linear(x, weight, bias, out=out) is out
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < out.nbytes / 4 + 5e5 * tc.get_num_threads()
    assert_same_bits(out, linear(x, weight, bias))


def test_many_threads_call_at_once():
    matrix, _ = random_matrix("q4_0", 256, 512)
    inputs = [normal(1 + seed % 9, 512, seed=seed) for seed in range(64)]
    expected = [linear(x, matrix, activations="int8") for x in inputs]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: linear(x, matrix, activations="int8"), inputs))
    assert_same_bits(np.vstack(results), np.vstack(expected))


@pytest.mark.parametrize("format", ["q8_0", None])
def test_a_fast_call_runs_no_python(format):
    x, w, bias, frames = normal(1, 64), normal(8, 64), normal(8), []
    weight = quantize(w, format) if format else w
    linear(x, weight, bias)
    sys.setprofile(lambda frame, event, _: frames.append(frame) if event == "call" else None)
    linear(x, weight=weight, bias=bias, activations="int8")
    sys.setprofile(None)
    assert frames == []


def test_the_profiler_sees_one_call_and_its_tiles():
    matrix, x = quantize(normal(40, 64), "q8_0"), normal(6, 64)
    with tc.profile(tiles=True) as profiler:
        linear(x, matrix)
    assert list(profiler.all_stats()) == ["linear"]
    assert profiler.stats("linear").total_flops == 2 * 6 * 40 * 64
    for level in tc.profiling.TileLevel:
        assert profiler.tile_stats(level).total_flops == 2 * 6 * 40 * 64
    assert pickle.loads(pickle.dumps(linear)) is linear


@pytest.mark.parametrize("format", ["q8_0", None])
@pytest.mark.parametrize(
    ("changed", "error", "message"),
    [
        ({"x": normal(2, 31)}, tc.ShapeError, r"x has shape \(2, 31\).* needs \(\.\.\., 32\)"),
        ({"x": np.float32(1)}, tc.ShapeError, r"x has shape \(\)"),
        ({"x": np.ones(32, complex)}, TypeError, "x has dtype complex128"),
        ({"x": np.ma.ones(32)}, TypeError, "x is a masked array"),
        ({"weight": normal(32)}, tc.ShapeError, r"weight must have shape \(out, in\)"),
        ({"weight": None}, TypeError, "weight has dtype object"),
        ({"bias": normal(5)}, tc.ShapeError, r"bias has shape \(5,\).* needs \(4,\)"),
        ({"activations": "int4"}, tc.InvalidInputError, "'float32' or 'int8', got 'int4'"),
        ({"activations": np.int8}, tc.InvalidInputError, "'float32' or 'int8'"),
        ({"out": normal(2, 5)}, tc.ShapeError, "out has shape"),
        ({"out": np.ones((2, 4), int)}, TypeError, "cannot cast"),
        ({"weights": 1}, TypeError, "weights"),
    ],
)
def test_errors(format, changed, error, message):
    w = normal(4, 32)
    arguments = {"x": normal(2, 32), "weight": quantize(w, format) if format else w} | changed
    with pytest.raises(error, match=message):
        linear(arguments.pop("x"), arguments.pop("weight"), **arguments)
