"""Other libraries' GPU arrays, through `__cuda_array_interface__`."""

import operator
from typing import Any

import numpy as np

from trueno_cy._cuda import driver
from trueno_cy._cuda.array import LEGACY_STREAM, DeviceArray, device_dtype, wrap
from trueno_cy._cuda.view import View, compact_strides
from trueno_cy.errors import InvalidInputError


def _view_of(interface: Any) -> View:
    dtype = device_dtype("asarray", "x", interface["typestr"])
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


def adopt(x: Any) -> DeviceArray:
    """Return a view of the memory of `x`, which it keeps alive."""
    driver.device()
    interface = x.__cuda_array_interface__
    try:
        view, read_only = _view_of(interface), interface["data"][1]
    except (KeyError, IndexError) as error:
        raise InvalidInputError(
            f"asarray: the __cuda_array_interface__ of x is incomplete: {error!r}"
        ) from error
    if fault := _fault_of(view, interface):
        raise InvalidInputError(f"asarray: x {fault}, which a DeviceArray cannot describe")
    if interface.get("stream") not in (None, LEGACY_STREAM):
        # PyCUDA cannot name another library's stream, so this waits for all of them.
        driver.synchronize()
    return wrap(view, x, not read_only)
