"""Show how time grows with size: nanoseconds per element of a square matrix, up to 10**8.

Linear time is a level row. Every row steps up where its arrays leave the cache, or where the
allocator starts to fetch fresh pages for the result; NumPy's rows at the top show those steps.
"""

import argparse
import math
import timeit
from collections.abc import Sequence

import numpy as np

import trueno_cy as tc
from benchmarks.cases import REALS
from benchmarks.timing import best_seconds

YARDSTICKS = ("x.max()", "x.copy()")  # NumPy reading memory, and filling a new array
CALLS = (
    "tc.exp(x)",
    *(
        f"tc.{function}(x, {axis})"
        for function in ("sum", "std", "argmax", "softmax")
        for axis in (None, 0, 1)
    ),
)
SMALLEST = 6
ROUNDS = 3
TURN_SECONDS = 0.05


def nanoseconds_per_element(elements: int, dtype: str) -> dict[str, float]:
    side = math.isqrt(elements)
    x = np.random.default_rng(0).random((side, side), np.dtype(dtype))
    timers = {call: timeit.Timer(call, globals={"tc": tc, "x": x}) for call in YARDSTICKS + CALLS}
    rounds = [
        {call: best_seconds(timer.timeit, TURN_SECONDS) for call, timer in timers.items()}
        for _ in range(ROUNDS)
    ]
    return {call: min(times[call] for times in rounds) * 1e9 / x.size for call in timers}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    option = parser.add_argument
    option("--dtype", choices=REALS, default="float64", help="default: %(default)s")
    option("--up-to", type=int, choices=(7, 8, 9), default=8, help="the last power of ten")
    options = parser.parse_args(arguments)

    powers = range(SMALLEST, options.up_to + 1)
    print(f"{options.dtype}, backend {tc.get_backend()}, threads {tc.get_num_threads()}\n")
    columns = [nanoseconds_per_element(10**power, options.dtype) for power in powers]
    row = "{:<22}" + "{:>9}" * len(powers) + "{:>12}"
    print(row.format("ns per element", *(f"10**{power}" for power in powers), "last step"))
    for call in YARDSTICKS + CALLS:
        times = [column[call] for column in columns]
        label = f"NumPy {call}" if call in YARDSTICKS else call
        print(row.format(label, *(f"{ns:.3f}" for ns in times), f"{times[-1] / times[-2]:.2f}x"))


if __name__ == "__main__":
    main()
