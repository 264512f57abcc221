"""How the slow paths take their arrays, and hand a result back."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from trueno_cy._array import array_types
from trueno_cy._array.devices import DeviceArrayBase, as_array
from trueno_cy._array.layout import may_write_into
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.validation import Shape
from trueno_cy._runtime.allocator import new_result


def host_array(a: Any, method: str) -> NDArray[Any]:
    """Return `a` as an array, unless NumPy's function would let its type do the work."""
    if type(a) is np.ndarray or isinstance(a, DeviceArrayBase):
        return cast("NDArray[Any]", a)
    ordinary = isinstance(a, np.memmap | np.generic) or hasattr(type(a), "_wraps_ndarray")
    if not ordinary and (
        isinstance(a, np.ndarray) or hasattr(a, method) or array_types.function_overriders((a,))
    ):
        raise Unsupported(f"an argument of type {type(a).__name__}")
    return np.asarray(a)


def numeric_array(function: str, name: str, a: Any) -> NDArray[Any]:
    """Return an argument of a function that has no NumPy function to fall back on."""
    array: NDArray[Any] = as_array(a)
    validation.check_numeric(function, name, array.dtype)
    return array


def kernel_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return what a kernel with this result computes in."""
    return np.promote_types(dtype, np.float32)


def without_repeats(array: NDArray[Any]) -> NDArray[Any]:
    """Cut each broadcast axis down to one element."""
    return array[(..., *(slice(None if stride else 1) for stride in array.strides))]


def empty_beside(array: Any, shape: Shape, dtype: np.dtype[Any]) -> Any:
    """Return a new array on the side, host or device, that `array` is on."""
    is_on_device = isinstance(array, DeviceArrayBase)
    return array._empty(shape, dtype) if is_on_device else new_result(shape, dtype)


def prepare_out(
    shape: Shape, dtype: np.dtype[Any], out: Any, over: Any = None, beside: Sequence[Any] = ()
) -> NDArray[Any]:
    """Return a compact array for a kernel to fill: `out` if that will do.

    It may be exactly the input `over`, and is apart from those `beside`.
    """
    fits = out is not None and out.dtype == dtype == kernel_dtype(dtype) and out.flags.carray
    if fits and may_write_into(out, (over,), beside):
        return np.asarray(out)
    return new_result(shape, kernel_dtype(dtype))


def write_out(result: Any, out: Any) -> Any:
    """Return `out`, filled from `result`; without one, the result as NumPy would give it."""
    if type(result) is tuple:
        return tuple(write_out(part, None) for part in result)
    if out is None:
        return result[()] if result.ndim == 0 else result
    # Both copies do nothing if `out` is the result.
    if isinstance(result, DeviceArrayBase):
        out[...] = result
        return out
    with np.errstate(all="ignore"):
        np.copyto(np.asarray(out), result)
    return out
