"""Our functions on Dask arrays: graphs whose tasks run the kernels on chunks.

A route takes the function and its arguments by name, and returns a Dask array. It first makes the
call on samples, so that mistakes are raised at once and in the function's own words. If it raises
`Unsupported`, the call goes on as for any other array type.
"""

import inspect
from collections.abc import Callable
from typing import Any

from dask.array.core import handle_out

from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._interop.dask import cumsum, elementwise, products, rows, windows
from trueno_cy._interop.dask import reductions as _reductions
from trueno_cy._interop.dask.tasks import is_lazy
from trueno_cy._ops.elementwise.function import Function
from trueno_cy._ops.reduce import api as reductions
from trueno_cy._ops.reduce import normalization

_ROUTES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(reductions.__all__, _reductions.reduce),
    **dict.fromkeys(normalization.__all__, rows.rescale),
    "minmax": _reductions.minmax,
    "norm": _reductions.norm,
    "logsumexp": _reductions.logsumexp,
    "cumsum": cumsum.cumsum,
    "rms_norm": rows.layer,
    "layer_norm": rows.layer,
    "linear": rows.layer,
    "matmul": products.matmul,
    "dot": products.dot,
    "cov": products.covariance,
    "corrcoef": products.covariance,
    "cdist": products.cdist,
    "convolve2d": windows.slide,
    "correlate2d": windows.slide,
    "clip": elementwise.clip,
    "where": elementwise.where,
}


def call(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Return the lazy result of a public function, or NotImplemented."""
    is_ufunc = isinstance(function, Function)
    route = elementwise.ufunc if is_ufunc else _ROUTES.get(function.__name__)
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
    except Unsupported:
        return NotImplemented
    return result if out is None else handle_out(out, result)
