"""Show what looking inside costs: the time that each tool adds to a call, and the hash's speed."""

import argparse
import contextlib
import timeit
import tracemalloc
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import trueno_cy as tc
from benchmarks.timing import best_seconds
from trueno_cy._ops.hash.cpu import hash_of

TOOLS: dict[str, Callable[[], contextlib.AbstractContextManager[Any]]] = {
    "off": contextlib.nullcontext,
    "profile": tc.profile,
    "with tiles": lambda: tc.profile(tiles=True),
    "trace": tc.trace,
}
CALLS = (
    "tc.add(x, x)",
    "tc.exp(x)",
    "tc.sum(x)",
    "tc.std(x, axis=0)",
    "tc.softmax(x)",
    "tc.gelu(x)",
    "tc.add(x, doubles)",  # a conversion, which is listed with its line
)
HASHED = (1 << 16, 1 << 22, 1 << 25)
PROFILED_CALLS = 10**7
ROUNDS = 3


def print_call_times(seconds: float) -> None:
    x = np.linspace(0, 1, 16, dtype=np.float32)
    names = {"tc": tc, "x": x, "doubles": x.astype(np.float64)}
    row = "{:<24}" + "{:>12}" * len(TOOLS)
    print(row.format("ns a call, 16 elements", *TOOLS))
    for call in CALLS:
        timer, best = timeit.Timer(call, globals=names), dict.fromkeys(TOOLS, float("inf"))
        for name, tool in list(TOOLS.items()) * ROUNDS:
            with tool():
                best[name] = min(best[name], 1e9 * best_seconds(timer.timeit, seconds))
        off = best.pop("off")
        print(row.format(call, f"{off:.0f}", *(f"{ns - off:+.0f}" for ns in best.values())))


def print_hash_speeds(seconds: float) -> None:
    row = "{:<24}" + "{:>12}" * len(HASHED)
    print(row.format("hash, GB/s", *(f"{size:,}" for size in HASHED)))
    for name in ("float32", "float64", "int32", "float32, transposed"):
        speeds = []
        for size in HASHED:
            values = np.arange(size, dtype=name.partition(",")[0]).reshape(
                -1, 2 ** (size.bit_length() // 2)
            )
            x = values.T if "transposed" in name else values
            timer = timeit.Timer("hash_of(x)", globals={"hash_of": hash_of, "x": x})
            speeds.append(x.nbytes / best_seconds(timer.timeit, ROUNDS * seconds) / 1e9)
        print(row.format(name, *(f"{speed:.1f}" for speed in speeds)))


def print_memory(calls: int) -> None:
    x = np.ones(16, np.float32)
    tracemalloc.start()
    with tc.profile():
        for done in range(1, calls + 1):
            tc.exp(x)
            if done in (calls // 100, calls):
                held = tracemalloc.get_traced_memory()[0] / 2**20
                print(f"a profiler holds {held:.2f} MiB after {done:,} calls")
    tracemalloc.stop()


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.profiling", description=__doc__)
    option = parser.add_argument
    option("--seconds", type=float, default=0.03, help="for each timing; default: %(default)s")
    option("--calls", type=int, default=PROFILED_CALLS, help="for memory; default: %(default)s")
    options = parser.parse_args(arguments)

    print(f"backend {tc.get_backend()}, threads {tc.get_num_threads()}\n")
    print_call_times(options.seconds)
    print()
    print_hash_speeds(options.seconds)
    print()
    print_memory(options.calls)


if __name__ == "__main__":
    main()
