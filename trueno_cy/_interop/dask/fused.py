"""A fused pass over each chunk."""

from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np

from trueno_cy._interop.dask.tasks import WarningTask, as_lazy, meta_of


def _run(*inputs: Any, formula: Any) -> Any:
    return formula(*inputs)[0]


def apply(formula: Any, inputs: Sequence[Any], ndim: int, dtype: np.dtype[Any]) -> Any:
    """Return the lazy result of a formula of arrays and numbers, broadcast together."""
    indexed: list[Any] = []
    for x in inputs:
        indexed += (x, None) if np.isscalar(x) else (as_lazy(x), range(ndim - x.ndim, ndim))
    task = WarningTask(formula.__name__, _run, formula=formula)
    return da.blockwise(task, range(ndim), *indexed, dtype=dtype, meta=meta_of(ndim, dtype))
