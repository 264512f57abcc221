"""Launches convolutions (`convolve.cu`), on checked arguments from either side."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trueno_cy._cuda.array import DeviceArray, empty, to_device
from trueno_cy._cuda.launch import THREADS, Kernel
from trueno_cy._cuda.matrices import SQUARE, Pair, fields_of, kernel_of, squares_of


def correlate(
    image: Any, weights: Any, shape: Pair, fill: NDArray[Any], *placing: int
) -> DeviceArray:
    """The sums have the dtype of `fill`. `placing` is the margins, the piece and the boundary."""
    image, weights, out = to_device(image), to_device(weights), empty(shape, fill.dtype)
    fill_bits = int.from_bytes(fill.tobytes(), sys.byteorder, signed=True)
    job = (*fields_of(image), *fields_of(weights), out._view.pointer, *shape, *placing, fill_bits)
    kernel = kernel_of("convolve.cu", "correlate", fill.dtype)
    kernel.launch(squares_of(*shape, SQUARE), THREADS, *job)
    return out


def all_kernels() -> Iterator[Kernel]:
    for dtype in (np.int64, np.float32, np.float64):
        yield kernel_of("convolve.cu", "correlate", np.dtype(dtype))
