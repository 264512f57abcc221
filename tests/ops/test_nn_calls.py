"""What a decoder relies on: calls with no Python frame, which agree with the slow path."""

import inspect
import pickle
import sys

import numpy as np
import pytest

import trueno_cy as tc
from tests.support.bits import assert_same_bits
from tests.support.formulas import heads, normal
from tests.support.programs import python
from trueno_cy import nn

X, WEIGHT = normal((2, 3, 16)), normal(16, seed=1)
Q, K, V = heads(9, 3, 2, 40, 64)
FAST_CALLS = {
    "rms_norm": (nn.rms_norm, (X,), {}),
    "rms_norm by position": (nn.rms_norm, (X, WEIGHT, 1), {}),
    "rms_norm by name": (nn.rms_norm, (), {"eps": 1e-2, "x": X[:, 1], "weight": WEIGHT}),
    "layer_norm": (nn.layer_norm, (X, None, WEIGHT), {"eps": 0.5, "out": np.empty_like(X)}),
    "swiglu": (nn.swiglu, (X[..., :8], X[..., 8:]), {}),
    "rope": (nn.rope, (X, 7), {}),
    "rope by name": (nn.rope, (X, 2**32 - 1), {"layout": "half", "theta": 100000}),
    "rope of rows": (nn.rope, (X, np.arange(5, 7), 1e5), {"out": np.empty_like(X)}),
    "rope of one position": (nn.rope, (X, np.int32([9])), {"precise": False}),
    "attention": (nn.attention, (Q, K[:, :30], V[:, :30]), {"causal": True}),
    "attention with a mask": (nn.attention, (Q, K, V, K[0, :, 0] > 0, False, 0.3), {}),
    "attention into a view": (
        nn.attention,
        (Q, K, V),
        {"scale": None, "out": np.empty((2, 9, 64), np.float32).swapaxes(0, 1)},
    ),
}


@pytest.mark.parametrize("name", FAST_CALLS)
def test_a_fast_call_has_no_python_frame(name):
    function, arguments, keywords = FAST_CALLS[name]
    expected = function._run_slow(*arguments, **keywords).copy()
    function(*arguments, **keywords)[...] = 0  # the first call may fill a cache
    events, previous = [], sys.getprofile()
    sys.setprofile(lambda frame, event, _: events.append((event, frame.f_code.co_name)))
    try:
        got = function(*arguments, **keywords)
    finally:
        sys.setprofile(previous)
    assert [called for event, called in events if event == "call"] == []
    assert_same_bits(got, expected)


@pytest.mark.parametrize(
    "call",
    [
        lambda: nn.rms_norm(),
        lambda: nn.rms_norm(X, x=X),
        lambda: nn.rms_norm(X, WEIGHT, 1e-5, X),
        lambda: nn.rms_norm(X, bias=WEIGHT),
        lambda: nn.rope(X),
        lambda: nn.attention(Q, K),
        lambda: nn.swiglu(X),
        lambda: nn.swiglu(X, gate=X),
        lambda: nn.swiglu(X, X, up=X),
    ],
)
def test_arguments_that_do_not_fit_the_signature(call):
    with pytest.raises(TypeError):
        call()


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("rms_norm", "x weight eps out"),
        ("layer_norm", "x weight bias eps out"),
        ("swiglu", "gate up out"),
        ("attention", "q k v mask causal scale out"),
    ],
)
def test_names(name, parameters):
    function = getattr(nn, name)
    assert function.__name__ == name
    assert name in nn.__all__
    assert " ".join(inspect.signature(function).parameters).startswith(parameters)
    assert pickle.loads(pickle.dumps(function)) is function


def test_the_profiler_sees_each_call_once():
    with tc.profile() as profiler:
        for function, arguments, keywords in FAST_CALLS.values():
            function(*arguments, **keywords)
    counts = [profiler.stats(name).count for name in ("rms_norm", "swiglu", "rope", "attention")]
    assert counts == [3, 1, 4, 3]


def test_swiglu_takes_its_inputs_by_name():
    assert_same_bits(nn.swiglu(up=WEIGHT, gate=X), nn.swiglu(X, WEIGHT))
    assert_same_bits(nn.swiglu(X, up=WEIGHT), nn.swiglu(X, WEIGHT))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="ru_maxrss has other units")
def test_attention_over_16384_positions_needs_little_memory():
    grown, error = python("""
        import resource
        import numpy as np
        import trueno_cy as tc
        from tests.support import formulas

        q, k, v = np.random.default_rng(0).standard_normal((3, 1, 16384, 64), np.float32)
        tc.set_num_threads(2)
        peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        before = peak()
        got = tc.nn.attention(q, k, v, np.ones(16384, bool), causal=True)
        print(peak() - before - got.nbytes)
        print(abs(got[:, -8:] - formulas.attention(q[:, -8:], k, v, causal=True)).max())
    """).split()
    assert int(grown) < 8 << 20  # the scores would take 1 GB
    assert float(error) < 1e-5


def test_a_long_attention_answers_ctrl_c():
    waits = python("""
        import signal, time
        import numpy as np
        import trueno_cy as tc

        signal.signal(signal.SIGALRM, signal.default_int_handler)
        x = np.broadcast_to(np.ones(64, np.float32), (1, 2**30, 64))
        for queries, keys in (200_000, 200_000), (24, 2**30):
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            began = time.thread_time()
            try:
                tc.nn.attention(x[:, :queries], x[:, :keys], x[:, :keys])
            except KeyboardInterrupt:
                print(time.thread_time() - began)
    """).split()
    assert [float(waited) < 1 for waited in waits] == [True, True]
