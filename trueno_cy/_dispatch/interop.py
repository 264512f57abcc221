"""The libraries whose arrays run our kernels, and who takes a call on each one's."""

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np

from trueno_cy._array.array_types import wrapper_of

# Takes a public function, its arguments and keywords, and returns the result or NotImplemented.
Handler = Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]

# Whether the drop-in is making this call, perhaps through xarray. Lazy work must then warn.
in_drop_in = ContextVar("in_drop_in", default=False)

# Known by name, so that no library is imported to ask.
_ARRAYS = {
    ("xarray", "DataArray"): "xarray", ("xarray", "Dataset"): "xarray",
    ("pandas", "Series"): "pandas", ("pandas", "DataFrame"): "pandas", ("dask", "Array"): "dask",
    ("pandas", "Index"): "index", ("torch", "Tensor"): "torch",
}  # fmt: skip
_COMMONEST = frozenset({np.ndarray, int, float, str, bool, type(None)})
_PRECEDENCE = list(_ARRAYS.values())  # each can hold or take those after it


@functools.lru_cache(maxsize=256)
def _kind_of(array_type: Any) -> str | None:
    for base in array_type.__mro__:
        if kind := _ARRAYS.get((str(base.__module__).partition(".")[0], base.__name__)):
            return kind
    return None


def library_of(value: object) -> str | None:
    """Return the name of a library for its arrays.

    An index of pandas has no labels of its own, and does not count.
    """
    array_type: Any = type(value)
    return None if (kind := _kind_of(array_type)) == "index" else kind


def is_index(value: object) -> bool:
    array_type: Any = type(value)
    return _kind_of(array_type) == "index"


def _on_tensors(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Take tensors as arrays: their methods have NumPy's names, but not its arguments."""
    if hasattr(function, "nin"):
        return NotImplemented  # an elementwise function takes and wraps them as a ufunc does

    def unwrap(value: Any) -> Any:
        return np.asarray(value) if library_of(value) == "torch" else value

    if library_of(out := keywords.get("out")) == "torch":
        raise TypeError(f"{function.__name__}: out must be an ndarray, got {type(out).__name__}")
    result = function._run_slow(
        *map(unwrap, arguments), **{k: unwrap(x) for k, x in keywords.items()}
    )
    is_out = any(result is given for given in (out, *arguments))
    wraps = function._record.wraps_tensors and not is_out
    return wrap(np.asarray(result)) if wraps and (wrap := wrapper_of(arguments)) else result


# The package adds the others, which are built on its public functions.
handlers: dict[str, Handler] = {"torch": _on_tensors}
# Likewise: returns a fused formula of Dask arrays, lazily.
map_formula: Callable[..., Any]


def through_interop(
    function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any], *, as_numpy: bool = False
) -> Any:
    """Return the result of a call on another library's arrays, or else NotImplemented.

    With `as_numpy` the result has the type of NumPy's, whose `where` drops labels.
    """
    found = None
    for value in (*arguments, *keywords.values()) if keywords else arguments:
        array_type: Any = type(value)
        if array_type not in _COMMONEST and (kind := _kind_of(array_type)):
            if (
                as_numpy
                and kind not in ("dask", "index")
                and function._record.numpy_func is np.where
            ):
                return NotImplemented
            found = min(kind, found or kind, key=_PRECEDENCE.index)
    if found is None or (found == "torch" and as_numpy):
        return NotImplemented
    return handlers[found](function, arguments, keywords)
