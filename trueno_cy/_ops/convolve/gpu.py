"""Launches convolutions (`convolve.cu`), on checked arguments from either side."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trueno_cy._cuda.array import DeviceArray, empty, to_device, write_out
from trueno_cy._cuda.launch import THREADS, Kernel
from trueno_cy._cuda.matrices import fields_of, kernel_of
from trueno_cy._cuda.walk import SQUARE, squares_of
from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._ops.convolve.cpu import piece_of
from trueno_cy._ops.convolve.plan import Plan, as_summed


def correlate(image: Any, weights: Any, fill: NDArray[Any], plan: Plan, conjugates: bool) -> Any:
    if fill.dtype.kind == "c":
        raise Unsupported(f"no kernel for {fill.dtype}")
    on_device, summed = isinstance(image, DeviceArray), as_summed(fill)
    image, weights, sums = to_device(image), to_device(weights), empty(plan.shape, summed.dtype)
    job = (*fields_of(image), *fields_of(weights), sums._view.pointer, *plan.shape, *plan.margins)
    fill_bits = int.from_bytes(summed.tobytes(), sys.byteorder, signed=True)
    job += (*piece_of(*weights.shape), plan.boundary, fill_bits)
    kernel = kernel_of("convolve.cu", "correlate", summed.dtype)
    kernel.launch(squares_of(*plan.shape, SQUARE), THREADS, *job)
    return write_out(sums.astype(fill.dtype, copy=False), None, on_device)


def all_kernels() -> Iterator[Kernel]:
    for dtype in (np.int64, np.float32, np.float64):
        yield kernel_of("convolve.cu", "correlate", np.dtype(dtype))
