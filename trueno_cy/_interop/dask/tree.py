"""The graph of a reduction across chunks: a summary of each, and a tree of merges."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import numpy as np
from dask.core import flatten

from trueno_cy._interop.dask.summaries import Along, Method
from trueno_cy._interop.dask.tasks import Task, meta_of


def _summarise(chunk: Any, *others: Any, method: Method, axes: Along) -> Any:
    """A chunk with nothing to reduce stands for itself."""
    if math.prod(chunk.shape[axis] for axis in axes) == 0:
        return chunk
    return method.summarise(np.asarray(chunk), axes, *others)


def _unchanged(summary: Any, axis: Along, keepdims: bool) -> Any:
    return summary


def _merge(nested: Any, axis: Along, keepdims: bool, method: Method) -> Any:
    parts = list(flatten([nested]))
    summaries = [part for part in parts if type(part) is tuple]
    if len(summaries) < 2:
        return (summaries or parts)[0]
    return method.merge(*map(np.stack, zip(*summaries, strict=True)))


def _finish(
    nested: Any,
    axis: Along,
    keepdims: bool,
    method: Method,
    finish: Callable[..., Any],
    of_nothing: Callable[..., Any],
    result: np.dtype[Any],
) -> Any:
    merged = _merge(nested, axis, keepdims, method)
    values = np.asarray(finish(*merged) if type(merged) is tuple else of_nothing(merged))
    values = values.astype(result, copy=False)
    return values if keepdims else values.squeeze(axis)[()]


def _tree(
    name: str,
    array: Any,
    axes: Along,
    method: Method,
    last: Task | None,
    keepdims: bool,
    dtype: Any,
    by_axis: Sequence[Any],
) -> Any:
    index = tuple(range(array.ndim))
    summaries = da.blockwise(
        Task(f"{name}-chunk", _summarise, method=method, axes=axes),
        index,
        array,
        index,
        *(item for axis, other in zip(axes, by_axis, strict=False) for item in (other, (axis,))),
        adjust_chunks=dict.fromkeys(axes, 1),
        align_arrays=False,
        meta=meta_of(array.ndim, dtype),
    )
    merge = Task(name, _merge, method=method)
    return da.reduction(
        summaries,
        _unchanged,
        last or merge,
        axis=axes,
        keepdims=keepdims,
        dtype=dtype,
        combine=merge,
        name=name,
        concatenate=False,
        meta=meta_of(array.ndim - (0 if keepdims else len(axes)), dtype),
    )


def summaries_of(name: str, array: Any, axes: Along, method: Method) -> Any:
    """Return a Dask array whose chunks are summaries, each of the whole of `axes`."""
    return _tree(name, array, axes, method, None, True, np.dtype(np.float64), ())


def reduced(
    name: str,
    array: Any,
    axes: Along,
    method: Method,
    finish: Callable[..., Any],
    *,
    of_nothing: Callable[..., Any],
    keepdims: bool,
    dtype: np.dtype[Any],
    by_axis: Sequence[Any] = (),
) -> Any:
    """Return `finish` of the merged summaries, or `of_nothing` of a chunk if all are empty.

    Each array of `by_axis` has an element for each chunk along its axis, which the summary gets.
    """
    last = Task(name, _finish, method=method, finish=finish, of_nothing=of_nothing, result=dtype)
    return _tree(name, array, axes, method, last, keepdims, dtype, by_axis)
