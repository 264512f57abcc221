"""Functions that map each row to a row.

A softmax or a rescaling whose rows cross chunks reads them twice: for a summary, and to apply it.
So a row need not fit in memory.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np

from trueno_cy._dispatch import validation
from trueno_cy._interop.dask import summaries as _summaries
from trueno_cy._interop.dask import tree
from trueno_cy._interop.dask.reductions import of_sizes
from trueno_cy._interop.dask.summaries import Array, Method, in_floats, scaled
from trueno_cy._interop.dask.tasks import (
    Task,
    are_known,
    as_lazy,
    as_one,
    has_masks,
    is_lazy,
    joined,
    known,
    meta_of,
    rehearse,
    sample_of,
)
from trueno_cy._ops.elementwise.api import divide, exp, log1p, multiply, subtract
from trueno_cy._ops.reduce import api as reductions
from trueno_cy.errors import InvalidInputError

_Plan = tuple[Method, Callable[..., Any]]  # with what applies the summary to a chunk


def _softmax(x: Array, top: Array, rest: Array) -> Any:
    values = subtract(x, top.astype(x.dtype))
    return divide(exp(values, out=values), (1 + rest).astype(x.dtype), out=values)


def _log_softmax(x: Array, top: Array, rest: Array) -> Any:
    values = subtract(x, top.astype(x.dtype))
    return subtract(values, log1p(rest).astype(x.dtype), out=values)


def _zscore(x: Array, count: Array, exponent: Array, *moments: Array, **options: Any) -> Any:
    if options["nan_policy"] == "raise" and x.size and np.isnan(reductions.min(x)):
        raise InvalidInputError("zscore: x contains NaN, and nan_policy is 'raise'")
    centre, residue, variance = moments
    freedom = np.where(count > options["ddof"], count - options["ddof"], np.nan)
    # The mean, in two numbers of the chunk's dtype.
    high = (centre + residue).astype(x.dtype)
    low = ((centre - high) + residue).astype(x.dtype)
    values = scaled(x, exponent)
    subtract(subtract(values, high, out=values), low, out=values)
    return divide(values, np.sqrt(variance * (count / freedom)).astype(x.dtype), out=values)


def _normalize(x: Array, exponent: Array, size: Array) -> Any:
    values = scaled(x, exponent)
    return divide(values, size.astype(x.dtype), out=values)


def _minmax_normalize(x: Array, low: Array, high: Array) -> Any:
    factor = np.where(np.isinf(high - low), 0.5, 1).astype(x.dtype)
    values = multiply(x, factor)
    subtract(values, low * factor, out=values)
    return divide(values, high * factor - low * factor, out=values)


def _plan_softmax(options: Any, for_logarithm: bool) -> _Plan:
    exponentials = partial(_summaries.exponentials, for_logarithm=for_logarithm)
    method = Method(exponentials, _summaries.merge_exponentials)
    return method, _log_softmax if for_logarithm else _softmax


def _plan_zscore(options: Any) -> _Plan:
    moments = partial(_summaries.moments, skips_nan=options["nan_policy"] == "omit")
    return Method(moments, _summaries.merge_moments), partial(_zscore, **options)


def _apply(chunk: Array, summary: Any, rule: Callable[..., Any], result: np.dtype[Any]) -> Any:
    values = rule(in_floats(chunk), *summary) if chunk.size else chunk
    return values.astype(result, copy=False)


def _rescale(plan: Callable[[Any], _Plan], function: Any, /, x: Any, **options: Any) -> Any:
    name, array = function.__name__, as_lazy(x, masked=True)
    dtype = rehearse(function, sample_of(array), **options).dtype
    axes = tuple(sorted(validation.axes_of(name, options["axis"], array.ndim)))
    meta, index = meta_of(array.ndim, dtype, array), tuple(range(array.ndim))
    if has_masks(array) or all(array.numblocks[axis] == 1 for axis in axes):
        return joined(array, axes).map_blocks(Task(name, function, **options), meta=meta)
    method, rule = plan(options)
    task = Task(name, _apply, rule=rule, result=dtype)
    summaries = tree.summaries_of(name, array, axes, method)
    return da.blockwise(task, index, array, index, summaries, index, align_arrays=False, meta=meta)


def _with_parameters(rows: Array, *values: Any, function: Any, names: Any, **options: Any) -> Any:
    return function(rows, **dict(zip(names, values, strict=True)), **options)


def _layer(changes_width: bool, function: Any, /, x: Any, **options: Any) -> Any:
    """A layer of a network, which takes whole rows of the last axis, and its weights whole."""
    array = as_lazy(x, masked=True)
    parameters = {key: options.pop(key) for key in ("weight", "bias") if key in options}
    task = Task(
        function.__name__, _with_parameters, function=function, names=tuple(parameters), **options
    )

    def like(value: Any, shape: Any) -> Any:
        return np.broadcast_to(np.ones((), value.dtype), known(shape))

    width = array.shape[-1:]
    if not are_known(width):
        # Any that suits the weights will do for a sample.
        width = next((np.shape(p)[-1:] for p in parameters.values() if np.shape(p)), (1,))
    no_rows = like(array, (0,) * (array.ndim - 1) + width)
    sample = task(no_rows, *(like(p, p.shape) if is_lazy(p) else p for p in parameters.values()))
    index = tuple(range(array.ndim))
    return da.blockwise(
        task,
        index,
        joined(array, index[-1:]),
        index,
        *(item for value in parameters.values() for item in (as_one(value), None)),
        adjust_chunks={index[-1]: sample.shape[-1]} if changes_width else None,
        meta=meta_of(array.ndim, sample.dtype, array),
    )


softmax = partial(_rescale, partial(_plan_softmax, for_logarithm=False))
log_softmax = partial(_rescale, partial(_plan_softmax, for_logarithm=True))
zscore = partial(_rescale, _plan_zscore)
normalize = partial(_rescale, lambda options: (of_sizes(options["ord"]), _normalize))
minmax_normalize = partial(
    _rescale, lambda _: (Method(_summaries.ends, _summaries.merge_ends), _minmax_normalize)
)
norm, linear = partial(_layer, False), partial(_layer, True)
