"""An accelerated program never needs much more memory than it does with NumPy."""

import tracemalloc

import numpy as np
import pytest

from trueno_cy._compiler.bytecode import compile_with_sites

COUNT = 5_000_000  # 40 MB, so that one array too many exceeds the allowance
ALLOWANCE = 32 << 20

PROGRAMS = {
    "a temporary from a call": "x = np.linspace(0, 1, n) * 2 + 1",
    "a function of a temporary": "x = np.exp(np.linspace(0, 1, n)) * 2 + 1",
    "several temporaries": "x = np.arange(0.0, n) + np.arange(0.0, n) + np.arange(0.0, n) * 2",
    "complex temporaries": "x = np.ones(n // 2, complex)\ny = (x * x + x) * 2 - x",
    "names bound again": (
        "a, b, c = np.ones(n), np.ones(n), np.ones(n)\na = a * 2\nb = b * 2\nc = c * 2"
    ),
    "a loop that binds again": "a = np.ones(n)\nfor i in range(4):\n    a = a[::-1] * 0.5 + i",
    "updates in place": "a = np.ones(n)\na[0] = 2\na += 1\na *= a\na[a > 5] = 0",
    "slices of results": "a = np.ones(n)\nx = (a * 2)[:9] + (a * 3)[:9] + (a * 4)[:9]",
    "reductions in a loop": (
        "a, t = np.ones((2, n)), np.zeros(n)\nfor i in range(5):\n    t += a.max(axis=0)"
    ),
    "a helper that binds again": (
        "def g(x):\n    for i in range(4):\n        x = np.roll(x * 2, 1)\n    return x\n"
        "a = np.ones(n)\ny = g(a) * 2"
    ),
}


def peak_of(code):
    tracemalloc.start()
    try:
        exec(code, {"np": np, "n": COUNT})
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("in_function", [False, True])
@pytest.mark.parametrize("name", PROGRAMS)
def test_peak_memory(name, in_function):
    source = PROGRAMS[name]
    if in_function:
        source = "def f():\n    " + source.replace("\n", "\n    ") + "\nf()"
    plain = peak_of(compile(source, name, "exec"))
    assert peak_of(compile_with_sites(source, name)) <= plain + ALLOWANCE
