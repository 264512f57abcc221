"""Every call, and every fallback to NumPy, can be seen in the dispatcher."""

import numpy as np

import trueno_cy as tc
from trueno_cy._dispatch import fallback as dispatch


class Recorder:
    def __init__(self):
        self.events = []

    def call(self, call):
        self.events.append((call.operation.__name__, len(call.arguments), [*call.keywords]))
        return call.run()

    def fallback(self, name, reason):
        self.events.append((name, reason))


def test_an_observer_sees_calls_and_fallbacks_until_it_leaves():
    x, recorder = np.array([1.0, 4.0]), Recorder()
    with dispatch.observing(recorder):
        assert tc.sqrt(x, out=x) is x
        assert tc.sum(x, axis=0) == 3
        assert tc.add([1], [2]) == 3
        tc.gelu(x, approximate="tanh")
        assert tc.maximum(1j, 1j) == 1j
        assert tc.add.reduceat(x, [0]) == 3
    tc.exp(x)
    assert recorder.events == [
        ("sqrt", 1, ["out"]),
        ("sum", 1, ["axis"]),
        ("add", 2, []),
        ("gelu", 2, []),
        ("maximum", 2, []),
        ("maximum", "no kernel for complex128, complex128"),
        ("add", "the reduceat method"),
    ]
