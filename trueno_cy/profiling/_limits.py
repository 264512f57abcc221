"""This machine's peak arithmetic and bandwidth, measured when a report first needs them."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from trueno_cy._ops.probes import cpu as probes
from trueno_cy._runtime import kernels, threads

_SMALLEST_SET, _LARGEST_SET = 1 << 15, 1 << 29
_TRIAL_NS = 2_000_000
_TRIALS = 6
_MOST_REPEATS = 1 << 24
_MOST_MEASUREMENTS = 3

# Does its work that many times, and returns how much it did and the nanoseconds that took.
Probe = Callable[[int], tuple[int, int]]

_measured: dict[tuple[Any, ...], list[float]] = {}


def working_set_of(nbytes: int) -> int:
    """Round to a size that bandwidth is measured at, since it depends on the caches."""
    return min(max(1 << (nbytes * 7 // 5).bit_length() >> 1, _SMALLEST_SET), _LARGEST_SET)


def _best_rate(probe: Probe) -> float:
    """A run may be long because it was interrupted, so the fastest so far says what is enough."""
    repeats, best, trials = 1, 0.0, 0
    while trials < _TRIALS:
        work, ns = probe(repeats)
        best = max(best, work / max(ns, 1))
        if work < best * _TRIAL_NS and repeats < _MOST_REPEATS:
            repeats *= 2
        else:
            trials += 1
    return best


def _peak(measure: Callable[[str, int], float], device: str, argument: int, seen: float) -> float:
    """A rate that was `seen` above the limit hints that measuring it was disturbed."""
    rates = _measured.setdefault((measure, device, argument, threads.get_count()), [])
    while not rates or (max(rates) < seen and len(rates) < _MOST_MEASUREMENTS):
        rates.append(measure(device, argument))
    return max(rates)


def _gpu_probes() -> Any:
    return importlib.import_module("trueno_cy._ops.probes.gpu")


def _best_target() -> kernels.Target:
    return list(kernels.TARGETS.values())[-1]


def _gflops(device: str, bits: int) -> float:
    if device == "gpu":
        return _best_rate(functools.partial(_gpu_probes().multiply_add, bits))
    return _best_rate(functools.partial(probes.multiply_add, _best_target()))


def _gb_per_s(device: str, working_set: int) -> float:
    if device == "gpu":
        return _best_rate(functools.partial(_gpu_probes().sweep, working_set))
    block = np.ones(working_set + 64, np.uint8)
    sweep = functools.partial(
        probes.sweep, _best_target(), block[-block.ctypes.data % 64 :][:working_set]
    )
    return max(_best_rate(functools.partial(sweep, writes)) for writes in (False, True))


def measured_set(device: str, working_set: int) -> int:
    """A GPU has one figure, for its main memory: a smaller sweep would time the launches."""
    return int(_gpu_probes().working_set()) if device == "gpu" else working_set


def peak_gflops(device: str, is_wide: bool, seen: float = 0) -> float:
    """Of float64 or float32 multiply-adds; for the CPU, on every thread and its best backend."""
    if device == "cpu" and not is_wide:
        return 2 * _peak(_gflops, device, 64, seen / 2)
    return _peak(_gflops, device, 64 if is_wide else 32, seen)


def peak_gb_per_s(device: str, working_set: int, seen: float = 0) -> float:
    """Of reading that many bytes over and over, or of updating them if that is faster."""
    return _peak(_gb_per_s, device, working_set, seen)
