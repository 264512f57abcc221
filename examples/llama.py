"""Chat with SmolLM2-135M-Instruct, on trueno_cy's public functions alone.

The first run downloads the model, 270 MB. It needs huggingface_hub and tokenizers.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

import trueno_cy as tc
from trueno_cy import nn, quant
from trueno_cy.profiling import BrickId, BrickProfiler, time_brick

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHAT = (
    "<|im_start|>system\nYou are a helpful AI assistant named SmolLM, trained by Hugging Face"
    "<|im_end|>\n<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"
)


def download(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(MODEL, name))


def read_tokenizer() -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(download("tokenizer.json")))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # needed from 1.0


def read_config() -> Any:
    return json.loads(download("config.json").read_text())


def read_tensors() -> Callable[[str], Any]:
    """Return a function that reads one tensor of the model, as float32."""
    path = download("model.safetensors")
    with path.open("rb") as file:  # the length of an index, the index in JSON, and then the data
        index = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        start = file.tell()

    def tensor(name: str) -> Any:
        shape, offset = tuple(index[name]["shape"]), start + index[name]["data_offsets"][0]
        bfloats = np.memmap(path, "<u2", "r", offset, shape).view(np.ndarray)
        return np.left_shift(bfloats, 16, dtype=np.uint32).view(np.float32)

    return tensor


class Llama:
    """A decoder, with room in its cache for `capacity` tokens. Its head is its embedding."""

    def __init__(
        self,
        config: Any,
        tensor: Callable[[str], Any],
        weights: str = "f32",
        activations: Literal["float32", "int8"] = "int8",
        capacity: int = 1024,
        profiler: BrickProfiler | None = None,
    ) -> None:
        self.heads, self.kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
        self.head_dim = config["hidden_size"] // self.heads
        self.theta, self.eps = config["rope_theta"], config["rms_norm_eps"]
        self.activations, self.capacity, self.profiler = activations, capacity, profiler
        self.place: Any = tc.gpu.asarray if tc.get_backend() == "cuda" else lambda array: array

        def vector(name: str) -> Any:
            return self.place(tensor(f"model.{name}.weight"))

        def matrix(*names: str) -> Any:
            parts = [tensor(f"model.{name}.weight") for name in names]
            rows = np.concatenate(parts) if len(parts) > 1 else parts[0]
            return self.place(rows if weights == "f32" else quant.quantize(rows, weights))

        self.embedding, self.final_norm = matrix("embed_tokens"), vector("norm")
        self.layers = [
            (
                vector(f"layers.{i}.input_layernorm"),
                matrix(*(f"layers.{i}.self_attn.{part}_proj" for part in "qkv")),
                matrix(f"layers.{i}.self_attn.o_proj"),
                vector(f"layers.{i}.post_attention_layernorm"),
                *(matrix(f"layers.{i}.mlp.{part}_proj") for part in ("gate", "up", "down")),
            )
            for i in range(config["num_hidden_layers"])
        ]
        shape = (2, self.kv_heads, capacity, self.head_dim)  # keys and values
        self.caches = [tuple(self.place(np.zeros(shape, np.float32))) for _ in self.layers]

    def timed(self, brick: BrickId, function: Any, tokens: int) -> Any:
        """Return `function`, which with a profiler counts as this brick."""
        if (profiler := self.profiler) is None:
            return function

        def call(*arguments: Any, **keywords: Any) -> Any:
            with time_brick(profiler, brick, tokens):
                return function(*arguments, **keywords)

        return call

    def embed(self, tokens: Sequence[int]) -> Any:
        if isinstance(self.embedding, quant.QuantizedMatrix):
            return self.embedding.take(np.array(tokens))
        x = self.place(np.empty((len(tokens), self.embedding.shape[1]), np.float32))
        for row, token in enumerate(tokens):
            x[row] = self.embedding[token]
        return x

    def forward(self, tokens: Sequence[int], start: int, outputs: int = 1) -> Any:
        """Read `tokens` at positions from `start`; return the logits after the last `outputs`."""
        n, end, heads, kv_heads = len(tokens), start + len(tokens), self.heads, self.kv_heads
        norm = self.timed(BrickId.RMS_NORM, nn.rms_norm, n)
        project_qkv = self.timed(BrickId.QKV_PROJECTION, nn.linear, n)
        rope = self.timed(BrickId.ROPE_EMBEDDING, nn.rope, n)
        attend = self.timed(BrickId.ATTENTION_SCORE, nn.attention, n)  # softmax and output too
        project_output = self.timed(BrickId.OUTPUT_PROJECTION, nn.linear, n)
        project_gate = self.timed(BrickId.GATE_PROJECTION, nn.linear, n)
        project_up = self.timed(BrickId.UP_PROJECTION, nn.linear, n)
        swiglu = self.timed(BrickId.ACTIVATION, nn.swiglu, n)
        project_down = self.timed(BrickId.DOWN_PROJECTION, nn.linear, n)
        head = self.timed(BrickId.LM_HEAD, nn.linear, outputs)
        positions, eps, kind = (
            start if n == 1 else np.arange(start, end),
            self.eps,
            self.activations,
        )

        x = self.timed(BrickId.EMBEDDING, self.embed, n)(tokens)
        mixed = self.place(np.empty(x.shape, np.float32))  # the heads' results, side by side
        by_head = mixed.reshape(n, heads, -1).swapaxes(0, 1)
        for layer, (keys, values) in zip(self.layers, self.caches, strict=True):
            attention_norm, w_qkv, w_output, mlp_norm, w_gate, w_up, w_down = layer
            qkv = project_qkv(norm(x, attention_norm, eps), w_qkv, None, kind)
            qkv = qkv.reshape(n, -1, self.head_dim)
            qk = rope(qkv[:, :-kv_heads], positions, self.theta, "half").swapaxes(0, 1)
            keys[:, start:end] = qk[heads:]
            values[:, start:end] = qkv[:, -kv_heads:].swapaxes(0, 1)
            q = qk[:heads]
            if layer is self.layers[-1]:  # no later layer reads the other tokens
                x, mixed = x[-outputs:], mixed[-outputs:]
                q, by_head = q[:, -outputs:], by_head[:, -outputs:]
            attend(q, keys[:, :end], values[:, :end], causal=True, out=by_head)
            tc.add(x, project_output(mixed, w_output, None, kind), out=x)

            h = norm(x, mlp_norm, eps)
            h = swiglu(project_gate(h, w_gate, None, kind), project_up(h, w_up, None, kind))
            tc.add(x, project_down(h, w_down, None, kind), out=x)
        return head(norm(x, self.final_norm, eps), self.embedding, None, kind)

    def generate(self, prompt: Sequence[int]) -> Iterator[int]:
        """Yield the likeliest next token, again and again, until the cache is full."""
        choose, tokens, start = self.timed(BrickId.SAMPLING, tc.argmax, 1), prompt, 0
        while start + len(tokens) <= self.capacity:
            token = int(choose(self.forward(tokens, start)))
            tokens, start = [token], start + len(tokens)
            yield token


def chat(options: argparse.Namespace) -> None:
    config, tokenizer = read_config(), read_tokenizer()
    prompt = tokenizer.encode(CHAT.format(options.prompt)).ids
    capacity = min(len(prompt) + options.tokens - 1, config["max_position_embeddings"])
    if len(prompt) > capacity:
        sys.exit(f"the prompt has {len(prompt)} tokens, but the model reads {capacity} at most")
    profiler = BrickProfiler.enabled() if options.profile else None
    model = Llama(config, read_tensors(), options.weights, options.activations, capacity, profiler)

    answer, shown, times = [], 0, [time.perf_counter()]
    for token in model.generate(prompt):
        times.append(time.perf_counter())
        if token == config["eos_token_id"]:
            break
        answer.append(token)
        text = tokenizer.decode(answer).rstrip("\ufffd")  # a character may span tokens
        print(text[shown:], end="", flush=True)
        shown = len(text)
    print(flush=True)
    speeds = f"prompt: {len(prompt) / (times[1] - times[0]):.0f} tokens/s"
    if len(times) > 2:
        speeds += f", generation: {(len(times) - 2) / (times[-1] - times[1]):.0f} tokens/s"
    print(speeds, file=sys.stderr)
    if profiler:
        print(profiler.summary())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("prompt", nargs="?", default="What is the capital of France, and what is it known for?")
    option("--weights", default="q8_0", choices=quant.FORMATS, help="default: q8_0")
    option("--activations", default="int8", choices=["float32", "int8"], help="default: int8")
    option("--backend", default=tc.get_backend(), choices=list(map(str, tc.Backend)))
    option("--tokens", type=int, default=128, help="the most to generate (default: 128)")
    option("--profile", action="store_true", help="print the time by brick and category")
    options = parser.parse_args()
    if options.tokens < 1:
        parser.error(f"--tokens must be at least 1, got {options.tokens}")
    try:
        with tc.use_backend(options.backend):
            chat(options)
    except ModuleNotFoundError as error:
        sys.exit(f"{error}: pip install huggingface_hub tokenizers")
    except (tc.TruenoError, OSError) as error:
        sys.exit(f"cannot run {MODEL} with {options.weights} weights on {options.backend}: {error}")


if __name__ == "__main__":
    main()
