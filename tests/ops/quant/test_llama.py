"""The example's decoder on a small random model, against the textbook's formulas in float64."""

import functools
import itertools
import zlib

import numpy as np
import pytest

import trueno_cy as tc
from benchmarks.language_model import logits_by_numpy
from examples.llama import Llama
from tests.ops.quant.oracles import decoded, normal
from tests.support.backends import CPU_BACKENDS
from tests.support.bits import assert_same_bits
from trueno_cy.profiling import BrickCategory, BrickId, BrickProfiler

CONFIG = {
    "hidden_size": 64,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "num_hidden_layers": 2,
    "rope_theta": 100_000,
    "rms_norm_eps": 1e-5,
}
SHAPES = {"embed_tokens": (50, 64), "k_proj": (32, 64), "v_proj": (32, 64), "down_proj": (64, 96)}
SHAPES |= {"q_proj": (64, 64), "o_proj": (64, 64), "gate_proj": (96, 64), "up_proj": (96, 64)}
TOKENS = [3, 14, 15, 9, 26, 5, 35, 8, 9, 7, 9]


@functools.cache
def tensor(name):
    shape = SHAPES.get(name.split(".")[-2], (64,))
    values = normal(*shape, seed=zlib.crc32(name.encode())) / 8
    return values if len(shape) == 2 else 1 + values


def expected_logits(weights, tokens):
    def stored(name):
        values = tensor(name)
        if values.ndim == 2 and weights != "f32":
            values = decoded(tc.quant.quantize(values, weights).to_ggml(), weights)
        return values.astype(np.float64)

    return logits_by_numpy(CONFIG, stored, tokens)


def logits_in_pieces(model):
    """A prompt, more of it, and then single tokens."""
    bounds = itertools.pairwise([0, 6, 9, 10, 11])
    pieces = [model.forward(TOKENS[start:end], start, end - start) for start, end in bounds]
    return np.vstack([piece.get() if hasattr(piece, "get") else piece for piece in pieces])


@pytest.mark.parametrize(
    ("weights", "activations", "tolerance"),
    [("f32", "int8", 1e-5), ("q4_0", "float32", 1e-5), ("q8_0", "int8", 0.1)],
)
def test_logits(backend, weights, activations, tolerance):
    logits = logits_in_pieces(Llama(CONFIG, tensor, weights, activations))
    assert np.abs(logits - expected_logits(weights, TOKENS)).max() < tolerance


@pytest.mark.parametrize("weights", ["f32", "q8_0"])
def test_logits_have_the_same_bits_everywhere(weights, threads):
    model = Llama(CONFIG, tensor, weights)
    expected = logits_in_pieces(model)
    for backend in set(CPU_BACKENDS) - {"sse2"}:
        with tc.use_backend(backend), threads(3):
            assert_same_bits(logits_in_pieces(model), expected, note=backend)


def test_generation_is_greedy_ends_with_the_cache_and_is_profiled():
    profiler = BrickProfiler.enabled()
    generated = list(Llama(CONFIG, tensor, "f32", capacity=15, profiler=profiler).generate(TOKENS))
    likeliest = expected_logits("f32", TOKENS + generated[:-1]).argmax(axis=1)
    assert generated == list(likeliest[-5:])
    assert profiler.brick_stats(BrickId.QKV_PROJECTION).count == 5 * 2
    assert all(profiler.category_stats()[category].total_ns for category in BrickCategory)


def test_a_width_that_the_k_formats_cannot_take():
    with pytest.raises(tc.ShapeError, match="rows of 64 values, but q4_k needs a multiple"):
        Llama(CONFIG, tensor, "q4_k")
