"""A short comparison with NumPy that needs nothing else: ``python -m trueno_cy bench``."""

import math
import statistics
import time
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import trueno_cy as tc

Function = Callable[..., Any]

SIZES = (1_000, 1_000_000)
DTYPES = ("float32", "float64")
ROUNDS = 3
BATCH_SECONDS = 0.001
ROW = "{:<10}" + "{:>18}" * (len(DTYPES) * len(SIZES))


def _softmax(x: Any) -> Any:
    weights = np.exp(x - x.max())
    return weights / weights.sum()


def _in_rows_of_8(function: Function) -> Function:
    return lambda x: function(x.reshape(-1, 8), axis=1)


# Name: (our function, NumPy's, number of arguments). `dot` is left out, since the threads of
# NumPy's BLAS keep spinning after a call and would be timed against ours in this one process.
CASES: dict[str, tuple[Function, Function, int]] = {
    "add": (tc.add, np.add, 2),
    "sqrt": (tc.sqrt, np.sqrt, 1),
    "exp": (tc.exp, np.exp, 1),
    "log": (tc.log, np.log, 1),
    "sin": (tc.sin, np.sin, 1),
    "tanh": (tc.tanh, np.tanh, 1),
    "arctan2": (tc.arctan2, np.arctan2, 2),
    "power": (tc.power, np.power, 2),
    "sigmoid": (tc.sigmoid, lambda x: 1 / (1 + np.exp(-x)), 1),
    "sum": (tc.sum, np.sum, 1),
    "std": (tc.std, np.std, 1),
    "argmax": (tc.argmax, np.argmax, 1),
    "nanmean": (tc.nanmean, np.nanmean, 1),
    "softmax": (tc.softmax, _softmax, 1),
    "row_max": (_in_rows_of_8(tc.max), _in_rows_of_8(np.max), 1),
}


def _best_time(call: Callable[[], Any], seconds: float) -> float:
    """Return the time per call in the fastest batch, which other programs disturbed least."""
    deadline = time.perf_counter() + seconds
    timer = timeit.Timer(call)
    calls, best = 1, math.inf
    while best == math.inf or time.perf_counter() < deadline:
        elapsed = timer.timeit(calls)
        best = min(best, elapsed / calls)
        if elapsed < BATCH_SECONDS:
            calls *= 2
    return best


def _speedup(name: str, dtype: str, size: int, seconds: float) -> float | None:
    """Return NumPy's time over ours, or None if the results differ."""
    our_function, numpy_function, arity = CASES[name]
    operands = np.random.default_rng(0).uniform(0.1, 4, (arity, size)).astype(dtype)
    ours, numpys = partial(our_function, *operands), partial(numpy_function, *operands)
    if not np.allclose(ours(), numpys(), rtol=64 * float(np.finfo(dtype).eps), atol=0):
        return None
    turn = seconds / (2 * ROUNDS)
    rounds = [(_best_time(ours, turn), _best_time(numpys, turn)) for _ in range(ROUNDS)]
    our_times, numpy_times = zip(*rounds, strict=True)
    return float(min(numpy_times) / min(our_times))


def compare_with_numpy(seconds: float) -> bool:
    """Print a table of speed-ups in about `seconds`; return whether all the results agreed."""
    columns = [(dtype, size) for dtype in DTYPES for size in SIZES]
    seconds_each = seconds / (len(CASES) * len(columns))
    print(
        f"trueno_cy {tc.__version__} (backend {tc.get_backend()}, threads {tc.get_num_threads()})",
        f"against NumPy {np.__version__}",
    )
    print("NumPy's time over ours, by dtype and number of elements; above 1x we are faster.\n")
    print(ROW.format("", *(f"{dtype} {size:,}" for dtype, size in columns)))
    speedups = []
    for name in CASES:
        row = [_speedup(name, dtype, size, seconds_each) for dtype, size in columns]
        cells = ("DIFFERENT" if speedup is None else f"{speedup:.2f}x" for speedup in row)
        print(ROW.format(name, *cells), flush=True)
        speedups += row
    agreed = [speedup for speedup in speedups if speedup is not None]
    print(f"\n{len(agreed)} of {len(speedups)} results agree with NumPy's.")
    if agreed:
        print(f"Geometric mean: {statistics.geometric_mean(agreed):.2f}x")
    return len(agreed) == len(speedups)
