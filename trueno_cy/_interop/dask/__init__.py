"""Our functions on Dask arrays: graphs whose tasks run the kernels on chunks.

A route takes the function and its arguments by name, and returns a Dask array. It first makes the
call on samples, so that mistakes are raised at once and in the function's own words. If it raises
`Unsupported`, the call goes on as for any other array type.
"""

import inspect
import pkgutil
from typing import Any

import dask.array as da
from dask.array.core import handle_out

from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._interop.dask.tasks import is_lazy
from trueno_cy._ops.elementwise.function import Function


def call(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Return the lazy result of a public function, or NotImplemented."""
    record, is_ufunc = function._record, isinstance(function, Function)
    if record.dask is None:
        if record.numpy_func is not None and hasattr(da, record.name):
            raise Unsupported("a Dask array")  # so NumPy hands the call to Dask's own function
        return NotImplemented
    route = pkgutil.resolve_name(f"{__name__}.{record.dask.replace('.', ':')}")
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
