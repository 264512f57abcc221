"""Moving windows, whose chunks overlap by a window, and pooling, whose chunks hold whole images."""

from typing import Any

import dask.array as da
import numpy as np

from trueno_cy._interop.dask.tasks import Task, as_lazy, joined, known, meta_of, rehearse
from trueno_cy._ops.windows.api import checked_window
from trueno_cy._ops.windows.pools import checked_windows


def move(function: Any, a: Any, window: Any, min_count: Any, axis: Any, **ddof: Any) -> Any:
    name, array = function.__name__, as_lazy(a, masked=True)
    window, min_count, axis = checked_window(name, known(array.shape), window, min_count, axis)
    dtype = rehearse(function, np.ones(1, array.dtype), 1, **ddof).dtype
    task = Task(name, function, window=window, min_count=min_count, axis=axis, **ddof)
    lengths = da.overlap.ensure_minimum_chunksize(window, array.chunks[axis])
    return da.map_overlap(
        task,
        array.rechunk({axis: lengths}),
        depth={axis: (window - 1, 0)},
        boundary="none",
        meta=meta_of(array.ndim, dtype, array),
    )


def pool(function: Any, x: Any, kernel_size: Any, stride: Any, padding: Any) -> Any:
    name, array = function.__name__, as_lazy(x, masked=True)
    shape = (*array.shape[:-2], *known(array.shape[-2:]))
    sizes, strides, paddings = checked_windows(name, shape, kernel_size, stride, padding)
    dtype = rehearse(function, np.ones((1, 1), array.dtype), 1).dtype
    array = joined(array, (array.ndim - 2, array.ndim - 1))
    axes = zip(shape[-2:], sizes, strides, paddings, strict=True)
    return array.map_blocks(
        Task(name, function, kernel_size=sizes, stride=strides, padding=paddings),
        chunks=(*array.chunks[:-2], *(((n + 2 * p - k) // s + 1,) for n, k, s, p in axes)),
        meta=meta_of(array.ndim, dtype, array),
    )
