"""Running sums: each chunk's own, plus a carry that keeps what its additions round away."""

import itertools
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.highlevelgraph import HighLevelGraph

from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._interop.dask.summaries import Array, Summary, two_sum
from trueno_cy._interop.dask.tasks import (
    Task,
    as_lazy,
    flattened,
    meta_of,
    rehearse,
    sample_of,
    tidied,
)
from trueno_cy._ops.elementwise.api import add


def _carry_on(sums: Array, carry: Summary | None, axis: int) -> Summary | None:
    if sums.shape[axis] == 0:
        return carry
    last = sums.take([-1], axis)
    if carry is None:
        return last, -np.zeros_like(last)  # adding -0 keeps the sign of every zero
    high, low = carry
    if last.dtype.kind != "f":
        return high + last, low
    # The same additions as in `_add`, so that the next chunk starts where this one ends.
    high, low = two_sum(high, low + last)
    return high, np.where(low == 0, -0.0, low)


def _add(sums: Array, carry: Summary | None) -> Any:
    if carry is None:
        return sums
    result = add(carry[1], sums)
    return add(carry[0], result, out=result)


def cumsum(function: Any, /, a: Any, axis: Any, dtype: Any) -> Any:
    array = as_lazy(a)
    if array.dtype.kind == "c":
        raise Unsupported("complex chunks")
    total = rehearse(function, sample_of(array), axis, dtype).dtype
    if total == np.float16:
        wide = cumsum(function, array, axis, np.float32)
        return wide.map_blocks(
            Task("cumsum", np.asarray, dtype=total), meta=meta_of(wide.ndim, total)
        )
    if axis is None or array.ndim == 0:
        array, axis = tidied(flattened(array)), 0
    axis %= array.ndim
    meta = meta_of(array.ndim, total)
    sums = array.map_blocks(Task("cumsum-chunk", function, axis=axis, dtype=dtype), meta=meta)
    if sums.numblocks[axis] == 1:
        return sums

    name, carries = (f"{stage}-{tokenize(sums)}" for stage in ("cumsum", "cumsum-carry"))
    shift, carry_on = Task("cumsum", _add), Task("cumsum", _carry_on, axis=axis)
    graph: dict[Any, Any] = {}
    for block in itertools.product(*map(range, sums.numblocks)):
        before = (carries, *block[:axis], block[axis] - 1, *block[axis + 1 :])
        inputs = (sums.name, *block), before if block[axis] else None
        graph[name, *block], graph[carries, *block] = (shift, *inputs), (carry_on, *inputs)
    return da.Array(
        HighLevelGraph.from_collections(name, graph, [sums]), name, sums.chunks, meta=meta
    )
