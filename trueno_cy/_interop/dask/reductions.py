"""Reductions. If no row crosses chunks, each chunk gets the function itself, and so its bits."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.operands import kernel_dtype
from trueno_cy._dispatch.validation import UNSET
from trueno_cy._interop.dask import summaries, tree
from trueno_cy._interop.dask.summaries import Along, Array, Method
from trueno_cy._interop.dask.tasks import (
    Task,
    are_known,
    as_lazy,
    has_masks,
    joined,
    known,
    meta_of,
    rehearse,
    sample_of,
)
from trueno_cy._ops.reduce import api as reductions
from trueno_cy._ops.reduce import normalization
from trueno_cy.errors import InvalidInputError

_DType = np.dtype[Any]
_Plan = tuple[Method, Callable[..., Any]]  # with what makes the result of the last summary


def _itself(values: Array) -> Array:
    return values


def _product(mantissa: Array, exponent: Array) -> Any:
    return np.ldexp(mantissa, np.clip(exponent, -4000, 4000).astype(np.int32))


def _place(value: Array, place: Array, name: str, worst: float | None) -> Array:
    """`worst` is None unless NaN is skipped. As in NumPy, NaN then ties with that number."""
    if worst is None:
        return place
    if np.any(value != value):
        raise InvalidInputError(f"{name}: All-NaN slice encountered in a")
    return np.where(value == worst, 0, place)


def _spread(
    count: Array, exponent: Array, *moments: Array, is_root: bool, skips_nan: bool, ddof: float
) -> Any:
    # As in NumPy: with no freedom, `var` divides by zero and `nanvar` is NaN.
    freedom = np.where(count > ddof, count - ddof, np.nan if skips_nan else 0)
    variance = moments[-1] * (count / freedom)
    return np.ldexp(np.sqrt(variance), exponent) if is_root else np.ldexp(variance, 2 * exponent)


def _size(exponent: Array, size: Array) -> Any:
    return np.ldexp(size, exponent)


def _merging_by(first: Any, then: Any, **keywords: Any) -> Method:
    """Return the method of a reduction whose results for the chunks `then` can reduce."""
    return Method(
        partial(summaries.plain, first=first, **keywords),
        partial(summaries.merge_plain, then=then),
    )


def of_sizes(order: float) -> Method:
    return Method(
        partial(summaries.sizes, order=order), partial(summaries.merge_sizes, order=order)
    )


def _plan_sum(
    function: Any, dtype: _DType, options: Any, summarise: Any = summaries.totals
) -> _Plan:
    if dtype.kind != "f":
        return _merging_by(function, reductions.sum, dtype=options["dtype"]), _itself
    totals = partial(summarise, skips_nan=function._record.row.skips_nan, dtype=dtype)
    return Method(totals, summaries.merge_totals), summaries.total_of


def _plan_product(function: Any, dtype: _DType, options: Any) -> _Plan:
    if dtype.kind != "f":
        return _merging_by(function, function, dtype=options["dtype"]), _itself
    return Method(partial(summaries.factors, dtype=dtype), summaries.merge_factors), _product


def _plan_spread(function: Any, dtype: _DType, options: Any, is_root: bool) -> _Plan:
    skips_nan = function._record.row.skips_nan
    ddof = options["ddof" if options["correction"] is UNSET else "correction"]
    moments = partial(summaries.moments, skips_nan=skips_nan, dtype=dtype)
    finish = partial(_spread, is_root=is_root, skips_nan=skips_nan, ddof=float(ddof))
    return Method(moments, summaries.merge_moments), finish


def _length(chunk: Array, axis: int) -> Array:
    return np.array([chunk.shape[axis]])


def _starts(array: Any, axis: int) -> Any:
    """Return where each chunk begins along `axis`, as a Dask array with a chunk for each."""
    if are_known(array.chunks[axis]):
        return da.from_array(np.cumsum((0, *array.chunks[axis][:-1])), 1)
    index = range(array.ndim)
    lengths = da.blockwise(
        Task("length", _length, axis=axis),
        [axis],
        array.blocks[tuple(slice(None if i == axis else 1) for i in index)],
        index,
        adjust_chunks={axis: 1},
        concatenate=True,
        meta=meta_of(1, np.intp),
    )
    return lengths.cumsum(0) - lengths


def _search(extremes: Any, worst: float, function: Any, /, a: Any, **options: Any) -> Any:
    array, skips_nan = as_lazy(a), function._record.row.skips_nan

    def plan(dtype: _DType, axes: Along) -> tuple[_Plan, list[Any]]:
        lengths, extreme = known(array.shape[axis] for axis in axes[1:]), extremes[skips_nan]
        strides = tuple(math.prod(lengths[i:]) for i in range(len(axes)))
        method = Method(
            partial(summaries.best, search=function, extreme=extreme, strides=strides),
            partial(summaries.merge_best, extreme=extreme),
        )
        finish = partial(_place, name=function.__name__, worst=worst if skips_nan else None)
        return (method, finish), [_starts(array, axis) for axis in axes]

    return _reduce(function, array, options, plan)


def _by_rows(task: Task, arrays: list[Any], axes: Along, keepdims: bool, dtype: Any) -> Any:
    """Apply a reduction to arrays that have one chunk along `axes`."""
    index = tuple(range(arrays[0].ndim))
    kept = tuple(i for i in index if keepdims or i not in axes)
    return da.blockwise(
        task,
        kept,
        *(item for array in arrays for item in (array, index)),
        adjust_chunks=dict.fromkeys(axes if keepdims else (), 1),
        concatenate=True,
        meta=meta_of(len(kept), dtype, *arrays),
    )


def _reduce(
    function: Any,
    array: Any,
    options: dict[str, Any],
    plan: Callable[[np.dtype[Any], Along], tuple[_Plan, list[Any]]],
) -> Any:
    name = function.__name__
    for keyword, default in {"where": True, "initial": UNSET, "mean": UNSET}.items():
        if options.get(keyword, default) is not default:
            raise Unsupported(f"the {keyword} keyword")
    if array.dtype.kind == "c":
        raise Unsupported("complex chunks")
    dtype = rehearse(function, sample_of(array), **options).dtype
    axes = tuple(sorted(validation.axes_of(name, options["axis"], array.ndim)))
    keepdims = validation.flag(name, "keepdims", options["keepdims"])
    if all(array.numblocks[axis] == 1 for axis in axes):
        return _by_rows(Task(name, function, **options), [array], axes, keepdims, dtype)
    (method, finish), by_axis = plan(dtype, axes)
    return tree.reduced(
        name,
        array,
        axes,
        method,
        finish,
        of_nothing=partial(function, **options | {"keepdims": True}),
        keepdims=keepdims,
        dtype=dtype,
        by_axis=by_axis,
    )


def _by_plan(plan_of: Callable[..., _Plan], function: Any, /, a: Any, **options: Any) -> Any:
    def plan(dtype: _DType, axes: Along) -> tuple[_Plan, list[Any]]:
        return plan_of(function, kernel_dtype(dtype) if dtype.kind == "f" else dtype, options), []

    return _reduce(function, as_lazy(a), options, plan)


lazy_sum = partial(_by_plan, _plan_sum)
lazy_mean = partial(_by_plan, partial(_plan_sum, summarise=summaries.counted_totals))
lazy_prod = partial(_by_plan, _plan_product)
lazy_var = partial(_by_plan, partial(_plan_spread, is_root=False))
lazy_std = partial(_by_plan, partial(_plan_spread, is_root=True))
lazy_argmin = partial(_search, (reductions.min, reductions.nanmin), np.inf)
lazy_argmax = partial(_search, (reductions.max, reductions.nanmax), -np.inf)
# These reduce their own results for the chunks.
lazy_min = lazy_max = lazy_any = lazy_all = partial(
    _by_plan, lambda function, *_: (_merging_by(function, function), _itself)
)


def minmax(function: Any, /, a: Any, **options: Any) -> Any:
    rehearse(function, sample_of(as_lazy(a)), **options)
    return lazy_min(reductions.min, a, **options), lazy_max(reductions.max, a, **options)


def norm(function: Any, /, x: Any, **options: Any) -> Any:
    order = 2 if options["ord"] is None or isinstance(options["ord"], str) else options["ord"]
    return _reduce(function, as_lazy(x), options, lambda *_: ((of_sizes(order), _size), []))


def _weighted(a: Any, *b: Any, part: int | None, **options: Any) -> Any:
    result = normalization.logsumexp(a, **options | ({"b": b[0]} if b else {}))
    return result if part is None else result[part]


def _broadcast(array: Any, shape: tuple[int, ...]) -> Any:
    """Dask's own broadcasting drops a mask."""
    if not has_masks(array):
        return da.broadcast_to(array, shape)
    parts = da.ma.getdata(array), da.ma.getmaskarray(array)
    return da.ma.masked_array(*(da.broadcast_to(part, shape) for part in parts))


def logsumexp(function: Any, /, a: Any, b: Any, return_sign: bool, **options: Any) -> Any:
    array = as_lazy(a, masked=True)
    if b is None and not return_sign and not has_masks(array):
        method = Method(summaries.log_of_total, partial(summaries.merge_plain, then=function))
        return _reduce(function, array, options, lambda *_: ((method, _itself), []))

    # With weights, signs or masks, a task takes whole rows.
    options |= {"return_sign": return_sign}
    arrays = [array]
    if b is None or type(b) in (int, float):
        options["b"] = b
    else:
        weights = as_lazy(b, masked=True)
        shape = validation.broadcast_shape(
            "logsumexp", {"a": known(array.shape), "b": known(weights.shape)}
        )
        arrays = [_broadcast(array, shape), _broadcast(weights, shape)]
    dtype = _weighted(*map(sample_of, arrays), part=0 if return_sign else None, **options).dtype
    axes = validation.axes_of("logsumexp", options["axis"], arrays[0].ndim)
    arrays[0] = joined(arrays[0], axes)
    arrays[1:] = [other.rechunk(arrays[0].chunks) for other in arrays[1:]]
    results = [
        _by_rows(
            Task("logsumexp", _weighted, part=part, **options),
            arrays,
            axes,
            bool(options["keepdims"]),
            dtype,
        )
        for part in ((0, 1) if return_sign else (None,))
    ]
    return tuple(results) if return_sign else results[0]
