"""How long one call takes."""

import time
from collections.abc import Callable

Repeat = Callable[[int], object]  # makes the call that many times

BATCH_SECONDS = 0.002  # far above the clock's cost, yet likely to fit between interruptions
MIN_BATCHES = 2


def _time_batch(repeat: Repeat, calls: int) -> float:
    start = time.perf_counter()
    repeat(calls)
    return time.perf_counter() - start


def best_seconds(repeat: Repeat, budget: float) -> float:
    """Return the time per call in the fastest batch of about `budget` seconds of batches."""
    deadline = time.perf_counter() + budget
    repeat(1)  # refills the caches and wakes the thread pool after the others' turns
    calls, batches, best = 1, 0, float("inf")
    while batches < MIN_BATCHES or time.perf_counter() < deadline:
        elapsed = _time_batch(repeat, calls)
        if elapsed < BATCH_SECONDS:
            calls *= 2
        else:
            batches += 1
            best = min(best, elapsed / calls)
    return best
