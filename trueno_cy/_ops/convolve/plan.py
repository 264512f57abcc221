"""A convolution as the correlation that the CPU and the GPU both compute."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Pair = tuple[int, int]


class Plan(NamedTuple):
    """``out[i, j] = sum(weights[p, q] * image[i + p - top, j + q - left])``."""

    shape: Pair
    margins: Pair  # top and left
    boundary: int


def as_summed(fill: NDArray[Any]) -> NDArray[Any]:
    """Sums wrap, so every integer dtype can share one kernel."""
    return fill.astype(np.promote_types(fill.dtype, "f") if fill.dtype.kind == "f" else np.int64)
