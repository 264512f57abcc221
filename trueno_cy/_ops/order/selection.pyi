from typing import Any

import numpy as np
from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

METHODS: dict[str, tuple[int, float, float]]
DISCRETE: frozenset[str]

class MedianOperation(Operation):
    _skips_nan: bool

def medians(
    a: NDArray[Any], axes: tuple[int, ...], skips_nan: bool, numpy_compat: bool
) -> NDArray[Any] | None: ...
def quantiles(
    a: NDArray[Any],
    axes: tuple[int, ...],
    shares: NDArray[np.float64],
    is_single: bool,
    method: str,
    dtype: np.dtype[Any],
    skips_nan: bool,
    numpy_compat: bool,
) -> tuple[NDArray[Any] | None, bool]: ...
