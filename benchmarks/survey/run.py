"""Time every function that the drop-in swaps against NumPy's, and list the calls that are slower.

A call is slow if it takes over 1.1 times NumPy's time, and over 0.2 µs more. It is timed again
before it is listed. A case's name is like "sum(square, axis=0) 1000 float32 plain".
"""

import argparse
import ast
import functools
import re
import statistics
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks.survey.calls import Function, functions
from benchmarks.survey.operands import Data, all_data, operands

RATIO, MARGIN = 1.1, 0.2e-6
SLICE = 40e-6  # seconds of calls in a row
ROUNDS = 6


class Case(NamedTuple):
    function: Function
    call: str
    data: Data

    def __str__(self) -> str:
        return f"{self.function.name}({self.call}) {' '.join(map(str, self.data))}"


class Timing(NamedTuple):
    case: Case
    ours: float
    theirs: float

    @property
    def is_slow(self) -> bool:
        return self.ours > max(RATIO * self.theirs, self.theirs + MARGIN)


def cases() -> Iterator[Case]:
    for data in all_data():
        is_plain = data.size > 0 and data[1:] == ("float64", "plain")
        for function in functions():
            for call in function.usual + function.rare * is_plain:
                yield Case(function, call, data)


@functools.cache
def _compiled(call: str) -> Any:
    """Return code that evaluates the arguments once, and then defines a loop of calls."""
    tree: Any = ast.parse(f"f({call})", mode="eval").body
    values = [*tree.args, *(keyword.value for keyword in tree.keywords)]
    labels = [""] * len(tree.args) + [f"{keyword.arg}=" for keyword in tree.keywords]
    defaults = ", ".join(f"a{i}={ast.unparse(value)}" for i, value in enumerate(values))
    arguments = ", ".join(f"{label}a{i}" for i, label in enumerate(labels))
    source = f"""
def timer(f, count, {defaults}):
    calls, start = range(count), clock()
    for _ in calls:
        f({arguments})
    return (clock() - start) / count
"""
    return compile(source, "<survey>", "exec")


def timer_of(case: Case) -> Callable[[Any, int], float] | None:
    """Return None for a call that NumPy refuses."""
    names: dict[str, Any] = {"np": np, "clock": time.perf_counter, "f": case.function.theirs}
    names |= operands(case.data)
    try:
        if "target" in case.call:
            names["target"] = np.array(names["x"])
        if "out=" in case.call:
            names["out"] = np.array(eval(f"f({case.function.usual[0]})", names))
        exec(_compiled(case.call), names)
        names["first"] = names["timer"](case.function.theirs, 1)
    except (TypeError, ValueError, IndexError, ArithmeticError, AttributeError):
        return None
    return names["timer"]  # type: ignore[no-any-return]


def measure(case: Case) -> Timing | None:
    """Take turns until ours is within the limit, keeping the best time of each side."""
    if (timer := timer_of(case)) is None:
        return None
    pair = case.function.ours, case.function.theirs
    best = [timer(pair[0], 1), timer.__globals__["first"]]
    for turn in range(ROUNDS):
        is_settled = not Timing(case, *best).is_slow
        if is_settled and (turn > 1 or (best[0] < best[1] / 2 and best[1] > SLICE * 2)):
            break
        best = [min(t, timer(f, int(SLICE / t) + 1)) for f, t in zip(pair, best, strict=True)]
    return Timing(case, *best)


def report(timings: list[Timing], most: int) -> None:
    slow = sorted((t for t in timings if t.is_slow), key=lambda t: t.theirs / t.ours)
    print(f"{'ours, µs':>10} {'NumPy, µs':>10} {'ratio':>6}")
    for case, ours, theirs in slow[:most]:
        print(f"{ours * 1e6:10.2f} {theirs * 1e6:10.2f} {ours / theirs:6.2f}  {case}")
    counts = Counter(t.case.function.name for t in slow)
    print("\nslow calls:", ", ".join(f"{name} {count}" for name, count in counts.most_common()))
    for size in sorted({t.case.data.size for t in timings}):
        group = [t for t in timings if t.case.data.size == size]
        speed = statistics.geometric_mean(t.theirs / t.ours for t in group)
        counted = f"{len(group):5} calls, {sum(t.is_slow for t in group):4} slow"
        print(f"{size or 'scalars':>8}: {counted}, {speed:.2f} times NumPy's speed")
    twice = sum(t.ours > 2 * t.theirs for t in slow)
    print(f"{len(slow)} of {len(timings)} calls are slow, {twice} of them by over 2 times")


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks survey", description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="time the cases that match")
    parser.add_argument("--list", type=int, default=50, metavar="N", help="slow calls to print")
    options = parser.parse_args(arguments)
    # NumPy's warnings are still issued, since finding them is part of the cost.
    with warnings.catch_warnings(action="ignore"):
        chosen = (case for case in cases() if re.search(options.only, str(case)))
        timings = list(filter(None, map(measure, chosen)))
    if not timings:
        parser.error(f"no case matches {options.only!r}")
    report(timings, options.list)
    return 0
