"""examples/llama.py on the real model, against Hugging Face transformers."""

import itertools
import sys
import tracemalloc

import numpy as np
import pytest

import trueno_cy as tc
from benchmarks.language_model import english
from examples import llama
from tests.support.backends import CPU_BACKENDS
from tests.support.bits import assert_same_bits
from tests.support.programs import attempt, python, run

pytestmark = pytest.mark.filterwarnings("default")  # the hub's and transformers' own

QUESTION = "Why is the sky blue?"


@pytest.fixture(scope="module")
def parts():
    for package in ("huggingface_hub", "tokenizers"):
        pytest.importorskip(package)
    try:
        return llama.read_config(), llama.read_tensors()
    except OSError as error:
        pytest.skip(f"{llama.MODEL} could not be downloaded: {error}")


@pytest.fixture(scope="module")
def exact(parts):
    return llama.Llama(*parts, "f32")


@pytest.fixture(scope="module")
def theirs(parts):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    model = transformers.AutoModelForCausalLM.from_pretrained(llama.MODEL, dtype=torch.float32)
    with torch.inference_mode():
        yield torch, model, transformers.AutoTokenizer.from_pretrained(llama.MODEL)


def test_float32_logits_are_those_of_transformers(exact, theirs):
    torch, model, _ = theirs
    tokens = english(200)
    steps = [exact.forward(tokens[:192], 0, 192)]
    steps += [exact.forward([tokens[at]], at) for at in range(192, 200)]
    error = np.abs(np.vstack(steps) - model(torch.tensor([tokens])).logits[0].numpy()).max()
    print(f"largest difference from transformers: {error:.2g}")
    assert error < 1e-3


def test_the_command_prints_the_greedy_text_of_transformers(theirs):
    _, model, tokenizer = theirs
    chat = [{"role": "user", "content": QUESTION}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    tokens = model.generate(**prompt, max_new_tokens=40, do_sample=False)[0]
    expected = tokenizer.decode(tokens[prompt["input_ids"].shape[1] :], skip_special_tokens=True)
    options = ["--weights", "f32", "--tokens", "40", "--profile"]
    output = run(sys.executable, "examples/llama.py", QUESTION, *options)
    assert len(expected) > 100
    assert output.startswith(expected + "\n")
    assert "DownProjection" in output
    assert "FFN" in output


def test_the_command_explains_that_the_k_formats_do_not_fit(parts):
    done = attempt(sys.executable, "examples/llama.py", "--weights", "q4_k")
    assert done.returncode == 1
    assert "rows of 576 values, but q4_k needs a multiple of its block size, 256" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("weights", ["f32", "q4_0"])
def test_logits_have_the_same_bits_on_every_backend_and_thread_count(
    parts, exact, weights, threads
):
    model, tokens = exact if weights == "f32" else llama.Llama(*parts, weights), english(6)

    def logits():
        return np.vstack([model.forward(tokens[:5], 0), model.forward(tokens[5:], 5)])

    expected = logits()
    for backend, count in itertools.product(set(CPU_BACKENDS) - {"sse2"}, (1, 3)):
        with tc.use_backend(backend), threads(count):
            assert_same_bits(logits(), expected, note=f"{backend} on {count} threads")


def perplexity(model, windows):
    losses = []
    for window in windows:
        logits = model.forward(list(window[:-1]), 0, len(window) - 1)
        losses += [tc.logsumexp(logits, axis=1) - logits[range(len(logits)), window[1:]]]
    return np.exp(np.mean(losses, dtype=np.float64))


def test_the_perplexity_of_q8_0_is_within_one_percent(parts, exact):
    windows, model = np.reshape(english(3072), (6, 512)), llama.Llama(*parts, "q8_0")
    expected = perplexity(exact, windows)
    assert 5 < expected < 40
    for model.activations in ("float32", "int8"):
        found = perplexity(model, windows)
        print(f"perplexity {found:.3f} with {model.activations} activations; {expected:.3f} in f32")
        assert found == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize(("weights", "bits"), [("q8_0", 8.5), ("q4_0", 4.5)])
def test_the_weights_take_little_more_memory_than_in_gguf(parts, weights, bits):
    tracemalloc.start()
    model = llama.Llama(*parts, weights, capacity=1)
    model.forward([0], 0)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    norms = 61 * 576
    in_gguf = (134_515_008 - norms) * bits / 8 + 4 * norms
    print(f"{weights}: {held / in_gguf:.3f} of the size in GGUF")
    assert in_gguf < held < 1.1 * in_gguf


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_loading_leaves_no_holes_in_the_resident_memory(parts):
    grown = python("""
        import mmap, pathlib
        from examples import llama

        resident = lambda: int(pathlib.Path("/proc/self/statm").read_text().split()[1])
        config, tensor, before = llama.read_config(), llama.read_tensors(), resident()
        model = llama.Llama(config, tensor, "q8_0", capacity=1)
        model.forward([0], 0)
        print((resident() - before) * mmap.PAGESIZE)
    """)
    assert int(grown) < 1.1 * 134_515_008 * 8.5 / 8
