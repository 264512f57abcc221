"""Our functions on Dask arrays: graphs whose tasks run the kernels on chunks.

A route takes the function and its arguments by name, and returns a Dask array. It first makes the
call on samples, so that mistakes are raised at once and in the function's own words. If it raises
`NoKernel`, the call goes on as for any other array type.
"""

import inspect
from collections.abc import Callable
from typing import Any

from dask.array.core import handle_out

from trueno_cy import normalization, reductions
from trueno_cy._dask import _cumsum, _elementwise, _products, _reductions, _rows, _windows
from trueno_cy._dask._tasks import is_lazy
from trueno_cy._dispatch import NoKernel
from trueno_cy._function import Function

_ROUTES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(reductions.__all__, _reductions.reduce),
    **dict.fromkeys(normalization.__all__, _rows.rescale),
    "minmax": _reductions.minmax,
    "norm": _reductions.norm,
    "logsumexp": _reductions.logsumexp,
    "cumsum": _cumsum.cumsum,
    "rms_norm": _rows.layer,
    "layer_norm": _rows.layer,
    "linear": _rows.layer,
    "matmul": _products.matmul,
    "dot": _products.dot,
    "cov": _products.covariance,
    "corrcoef": _products.covariance,
    "cdist": _products.cdist,
    "convolve2d": _windows.slide,
    "correlate2d": _windows.slide,
    "clip": _elementwise.clip,
    "where": _elementwise.where,
}


def call(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Return the lazy result of a public function, or NotImplemented."""
    is_ufunc = isinstance(function, Function)
    route = _elementwise.ufunc if is_ufunc else _ROUTES.get(function.__name__)
    if route is None:
        return NotImplemented
    try:
        bound = inspect.signature(function).bind(*arguments, **keywords)
    except TypeError:
        return NotImplemented  # the function words the error
    bound.apply_defaults()
    named = dict(bound.arguments)
    out = None if is_ufunc else named.pop("out", None)
    if out is not None and not is_lazy(out):
        return NotImplemented
    try:
        result = route(function, **named)
    except NoKernel:
        return NotImplemented
    return result if out is None else handle_out(out, result)
