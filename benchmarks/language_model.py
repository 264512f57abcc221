"""SmolLM2 for each library: the example's decoder, llama.cpp on a GGUF file, and plain NumPy.

All have the same weights, with every matrix in one format, and read the same English text. A run
returns the logits after its last token.
"""

import functools
import importlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.cases import Array
from benchmarks.machine import core_count

PROMPT, GENERATED = 256, 64
FILES = Path(__file__).resolve().parent.parent / "build" / "llama"
_GGUF_NAMES = {
    "input_layernorm": "attn_norm",
    "self_attn.q_proj": "attn_q",
    "self_attn.k_proj": "attn_k",
    "self_attn.v_proj": "attn_v",
    "self_attn.o_proj": "attn_output",
    "post_attention_layernorm": "ffn_norm",
    "mlp.gate_proj": "ffn_gate",
    "mlp.up_proj": "ffn_up",
    "mlp.down_proj": "ffn_down",
}


def _example() -> Any:
    return importlib.import_module("examples.llama")


@functools.cache
def english(count: int = PROMPT + GENERATED) -> list[int]:
    """Return the first tokens of Python's own help topics."""
    from pydoc_data.topics import topics

    tokenizer = _example().read_tokenizer()
    text = " ".join(" ".join(topics.values()).split())
    return list(tokenizer.encode(text[: 8 * count]).ids[:count])


class Run:
    """The two timed jobs, on a function that reads tokens at a position and returns logits."""

    def __init__(self, forward: Callable[[Sequence[int], int], Array]) -> None:
        self.forward, self.tokens = forward, english()
        self.prompt()

    def prompt(self) -> Array:
        return self.forward(self.tokens[:PROMPT], 0)

    def generate(self) -> Array:
        """Go on from the prompt. The text's tokens are read, so that no two libraries part."""
        for position in range(PROMPT, PROMPT + GENERATED):
            logits = self.forward([self.tokens[position]], position)
            logits.argmax()
        return logits


@functools.lru_cache(maxsize=1)
def ours(format: str) -> Run:
    llama = _example()
    model = llama.Llama(llama.read_config(), llama.read_tensors(), format, "int8", len(english()))
    return Run(lambda tokens, start: model.forward(tokens, start)[0])


@functools.lru_cache(maxsize=2)
def llama_cpp(format: str, flash_attention: bool) -> Run:
    from llama_cpp import Llama, llama_get_logits_ith

    # Left alone, this wrapper would generate on half the cores.
    threads = {"n_threads": core_count(), "n_threads_batch": core_count()}
    model = Llama(str(gguf_file(format)), flash_attn=flash_attention, verbose=False, **threads)

    def forward(tokens: Sequence[int], start: int) -> Array:
        model.n_tokens = start  # which drops the rest of the cache
        model.eval(tokens)
        return np.ctypeslib.as_array(llama_get_logits_ith(model.ctx, -1), (model.n_vocab(),))

    return Run(forward)


def gguf_file(format: str) -> Path:
    """Write the model once, with the `gguf` package's own quantizer and no vocabulary."""
    import gguf

    path = FILES / f"{_example().MODEL.partition('/')[2]}-{format}.gguf"
    if path.exists():
        return path
    FILES.mkdir(parents=True, exist_ok=True)
    config, tensor = _example().read_config(), _example().read_tensors()
    head_dim = config["hidden_size"] // config["num_attention_heads"]
    draft = path.with_suffix(f".{os.getpid()}")
    writer = gguf.GGUFWriter(draft, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    names = {"embed_tokens": "token_embd", "norm": "output_norm"}
    for i in range(config["num_hidden_layers"]):
        names |= {f"layers.{i}.{ours}": f"blk.{i}.{theirs}" for ours, theirs in _GGUF_NAMES.items()}
    for ours, theirs in names.items():
        values = tensor(f"model.{ours}.weight")
        if theirs.endswith(("attn_q", "attn_k")):  # llama.cpp turns neighbours, not halves
            pairs = values.reshape(-1, 2, head_dim // 2, values.shape[1])
            values = pairs.swapaxes(1, 2).reshape(values.shape)
        kind = gguf.GGMLQuantizationType[format.upper() if values.ndim == 2 else "F32"]
        writer.add_tensor(f"{theirs}.weight", gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return draft.replace(path)


def logits_by_numpy(config: Any, tensor: Callable[[str], Array], tokens: Sequence[int]) -> Array:
    """Return the logits after each token, by the textbook's formulas in the tensors' dtype."""
    count, heads = len(tokens), config["num_attention_heads"]
    head_dim, group = config["hidden_size"] // heads, heads // config["num_key_value_heads"]
    embedding = tensor("model.embed_tokens.weight")
    angles = np.outer(range(count), config["rope_theta"] ** (-np.arange(0, head_dim, 2) / head_dim))
    cos, sin = np.cos(angles).astype(embedding.dtype), np.sin(angles).astype(embedding.dtype)

    def norm(x: Any, name: str) -> Any:
        size = np.sqrt(np.mean(x * x, -1, keepdims=True) + config["rms_norm_eps"])
        return x / size * tensor(f"{name}.weight")

    def times(x: Any, name: str) -> Any:
        return x @ tensor(f"{name}_proj.weight").T

    def turned(x: Any) -> Any:
        a, b = np.split(x, 2, -1)
        return np.concatenate([a * cos - b * sin, a * sin + b * cos], -1)

    x = embedding[list(tokens)]
    for layer in (f"model.layers.{i}" for i in range(config["num_hidden_layers"])):
        h = norm(x, f"{layer}.input_layernorm")
        parts = (times(h, f"{layer}.self_attn.{part}") for part in "qkv")
        q, k, v = (part.reshape(count, -1, head_dim).swapaxes(0, 1) for part in parts)
        scores = turned(q) @ turned(k).repeat(group, 0).mT / head_dim**0.5
        scores = np.where(np.tri(count, dtype=bool), scores, -np.inf)
        shares = np.exp(scores - scores.max(-1, keepdims=True))
        h = shares / shares.sum(-1, keepdims=True) @ v.repeat(group, 0)
        x = x + times(h.swapaxes(0, 1).reshape(count, -1), f"{layer}.self_attn.o")
        h = norm(x, f"{layer}.post_attention_layernorm")
        gate = times(h, f"{layer}.mlp.gate")
        h = gate * (1 + np.tanh(gate / 2)) / 2 * times(h, f"{layer}.mlp.up")
        x = x + times(h, f"{layer}.mlp.down")
    return np.asarray(norm(x, "model.norm") @ embedding.T)


@functools.lru_cache(maxsize=1)
def reference(format: str) -> Array:
    """Return the logits after each token, with the format's weights and float32 activations."""
    import gguf

    exact, kind = _example().read_tensors(), gguf.GGMLQuantizationType[format.upper()]

    def tensor(name: str) -> Any:
        values = exact(name)
        return gguf.dequantize(gguf.quantize(values, kind), kind) if values.ndim == 2 else values

    return logits_by_numpy(_example().read_config(), tensor, english())
