"""Other libraries' GPU arrays, through `__cuda_array_interface__` or DLPack."""

import ctypes
import operator
from typing import Any

import numpy as np

from trueno_cy._cuda import dlpack, driver
from trueno_cy._cuda.array import LEGACY_STREAM, DeviceArray, device_dtype
from trueno_cy._cuda.view import View, compact_strides
from trueno_cy.errors import DeviceArgumentError, InvalidInputError

_MEMORY_TYPE, _IS_MANAGED, _DEVICE_ORDINAL = 2, 8, 9  # of CUpointer_attribute
_DEVICE_MEMORY = 2
_DLPACK_MANAGED = 13


def _attribute(which: int, pointer: int) -> int | None:
    """PyCUDA has no way to ask this. None is for memory that CUDA does not know."""
    value, ask = ctypes.c_int(), driver.device().library.cuPointerGetAttribute
    with driver.device():
        return None if ask(ctypes.byref(value), which, ctypes.c_uint64(pointer)) else value.value


def _on_other_device(function: str, ordinal: int | None) -> DeviceArgumentError:
    return DeviceArgumentError(
        f"{function}: x is on GPU {ordinal}, but trueno_cy uses GPU 0: move it there, or choose "
        "the GPU with CUDA_VISIBLE_DEVICES"
    )


def _check_place(function: str, pointer: int) -> None:
    """A kernel that touched such memory would end the context, for the other libraries too."""
    if (kind := _attribute(_MEMORY_TYPE, pointer)) is None:
        raise DeviceArgumentError(f"{function}: x is at {pointer:#x}, where CUDA knows no memory")
    is_private = kind == _DEVICE_MEMORY and not _attribute(_IS_MANAGED, pointer)
    if is_private and (ordinal := _attribute(_DEVICE_ORDINAL, pointer)):
        raise _on_other_device(function, ordinal)


def _view_of(function: str, interface: Any) -> View:
    dtype = device_dtype(function, "x", interface["typestr"])
    shape = tuple(map(operator.index, interface["shape"]))
    given = interface.get("strides")
    strides = compact_strides(shape, dtype.itemsize) if given is None else given
    pointer = operator.index(interface["data"][0])
    return View(pointer, shape, tuple(map(operator.index, strides)), dtype)


def _fault_of(view: View, interface: Any) -> str | None:
    if interface.get("mask") is not None:
        return "has a mask"
    if not np.dtype(interface["typestr"]).isnative:
        return "is byte-swapped"
    if len(view.strides) != len(view.shape) or min(view.shape, default=0) < 0:
        return f"has shape {view.shape} with strides {view.strides}"
    if any(place % view.dtype.itemsize for place in (view.pointer, *view.strides)):
        return f"is not aligned for {view.dtype}"
    return "has a null pointer" if view.size and view.pointer <= 0 else None


def adopt(x: Any, function: str = "asarray") -> DeviceArray:
    """Return a view of the memory of `x`, which it keeps alive."""
    driver.device()
    interface = x.__cuda_array_interface__
    try:
        view, read_only = _view_of(function, interface), interface["data"][1]
    except (KeyError, IndexError) as error:
        raise InvalidInputError(
            f"{function}: the __cuda_array_interface__ of x is incomplete: {error!r}"
        ) from error
    if fault := _fault_of(view, interface):
        raise InvalidInputError(f"{function}: x {fault}, which a DeviceArray cannot describe")
    if view.size:
        _check_place(function, view.pointer)
    # PyTorch names no stream, and PyCUDA cannot name another library's, so this waits for all.
    if interface.get("stream", "unknown") not in (None, LEGACY_STREAM):
        driver.synchronize()
    return DeviceArray._over(view, x, not read_only)


def from_dlpack(x: Any) -> DeviceArray:
    """Return a view of another library's GPU array, without waiting for the GPU.

    Parameters
    ----------
    x : GPU array
        Anything on the first visible GPU with ``__dlpack__``, such as a PyTorch tensor.

    Returns
    -------
    DeviceArray
        An array that shares the memory of `x`, and keeps it alive.

    Examples
    --------
    >>> tc.gpu.from_dlpack(tc.gpu.arange(3)).get()  # doctest: +SKIP
    array([0, 1, 2])
    """
    driver.device()
    if not (hasattr(x, "__dlpack__") and hasattr(x, "__dlpack_device__")):
        raise TypeError(f"from_dlpack: x must have __dlpack__, got {type(x).__name__}")
    kind, ordinal = x.__dlpack_device__()
    if kind not in (dlpack.DEVICE[0], _DLPACK_MANAGED):
        raise DeviceArgumentError("from_dlpack: x is not on a CUDA device: use tc.gpu.asarray()")
    if ordinal:
        raise _on_other_device("from_dlpack", ordinal)
    try:
        capsule = x.__dlpack__(stream=LEGACY_STREAM, max_version=(1, 0))
    except TypeError:  # it predates version 1
        capsule = x.__dlpack__(stream=LEGACY_STREAM)
    return adopt(dlpack.Borrowed(capsule), "from_dlpack")
