"""Matrix products and distances, for each pair of chunks."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._interop.dask import reductions as _reductions
from trueno_cy._interop.dask import summaries, tree
from trueno_cy._interop.dask.summaries import Array, Method
from trueno_cy._interop.dask.tasks import (
    Task,
    are_known,
    as_lazy,
    is_lazy,
    joined,
    known,
    meta_of,
    rehearse,
    sample_of,
)
from trueno_cy._ops.distance import api as distance
from trueno_cy._ops.matmul.call import matmul_shape
from trueno_cy._ops.reduce import api as reductions
from trueno_cy.errors import ShapeError


def _term(a: Array, b: Array, function: Any) -> Any:
    """Return a product of chunks, with a last axis along which such products are added."""
    return np.asarray(function(a, b))[..., None]


def _stack(ndim: int) -> list[str]:
    """Name the axes before a matrix's, counting from the end as broadcasting does."""
    return [f"stack{i}" for i in range(ndim - 2, 0, -1)]


def _differ(*lengths: Any) -> bool:
    return are_known(lengths) and len(set(lengths)) > 1


def _inner_product(a: Any, b: Any, dtype: np.dtype[Any]) -> Any:
    _, (a, b) = da.unify_chunks(a, "k", b, "k")
    return tree.reduced(
        "dot",
        a,
        (0,),
        Method(summaries.inner_products, summaries.merge_totals),
        summaries.total_of,
        of_nothing=partial(reductions.sum, keepdims=True),
        keepdims=False,
        dtype=dtype,
        by_axis=[b],
    )


def _sum_of_products(function: Any, a: Any, b: Any) -> Any:
    dtype = rehearse(function, sample_of(a), sample_of(b)).dtype
    if dtype == np.float16:  # which may not hold the product of two chunks
        return _sum_of_products(function, a.astype(np.float32), b.astype(np.float32)).astype(dtype)
    inner = a.chunks[-1], b.chunks[-min(b.ndim, 2)]
    # Unknown chunks cannot be cut to match, but those of one selection match already.
    if len(inner[0]) != len(inner[1]) or any(map(are_known, inner)):
        known(inner[0] + inner[1])
    if function._record.numpy_func is np.dot and a.ndim == b.ndim == 1 and dtype.kind == "f":
        return _inner_product(a, b, dtype)
    of_a, of_b = (*_stack(a.ndim), *"ik"[-a.ndim :]), (*_stack(b.ndim), *"kj"[: b.ndim])
    index = (*_stack(max(a.ndim, b.ndim)), *"i" * (a.ndim > 1), *"j" * (b.ndim > 1), "k")
    terms = da.blockwise(
        Task(function.__name__, _term, function=function),
        index,
        a,
        of_a,
        b,
        of_b,
        adjust_chunks={"k": 1},
        meta=meta_of(len(index), dtype),
    )
    if terms.numblocks[-1] == 1:
        return terms[..., 0]
    # Integers are added in 64 bits, and wrap back.
    return _reductions.lazy_sum(reductions.sum, terms, axis=-1, dtype=None, keepdims=False).astype(
        dtype
    )


def matmul(function: Any, /, x1: Any, x2: Any, keywords: dict[str, Any]) -> Any:
    if keywords:
        raise Unsupported("a keyword")
    a, b = as_lazy(x1), as_lazy(x2)
    if are_known(a.shape + b.shape):
        matmul_shape(a.shape, b.shape)
    return _sum_of_products(function, a, b)


def dot(function: Any, /, a: Any, b: Any) -> Any:
    x, y = as_lazy(a), as_lazy(b)
    if not x.ndim or not 1 <= y.ndim <= 2:
        raise Unsupported("a scalar, or a stack for b")
    if _differ(x.shape[-1], y.shape[0]):
        raise ShapeError(f"dot: a of shape {x.shape} and b of shape {y.shape} are not aligned")
    return _sum_of_products(function, x, y)


def cdist(function: Any, /, a: Any, b: Any, metric: str) -> Any:
    x, y = as_lazy(a, masked=True), as_lazy(b, masked=True)
    distance.plan_of(x.shape, y.shape, np.dtype(float))
    dtype = rehearse(function, sample_of(x), sample_of(y), metric).dtype
    return da.blockwise(
        Task("cdist", function, metric=metric),
        "ij",
        joined(x, [1]),
        "ik",
        joined(y, [1]),
        "jk",
        align_arrays=False,
        concatenate=True,
        meta=meta_of(2, dtype, x, y),
    )


def covariance(function: Any, /, **arguments: Any) -> Any:
    """Dask's function does the work, but would divide by an unknown count and give NaN."""
    for name, value in arguments.items():
        if is_lazy(value) and not are_known(value.shape):
            raise ShapeError(
                f"{function.__name__}: {name} has shape {value.shape}, but its size must be known: "
                "call its compute_chunk_sizes()"
            )
    raise Unsupported("a Dask array")
