"""Arrays that are made on the GPU, with no transfer, and the memory that they leave behind."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from trueno_cy._cuda import array, memory, walk
from trueno_cy._cuda.array import DeviceArray, device_dtype
from trueno_cy._cuda.manipulation import kernel_of, shape_of
from trueno_cy._cuda.recording import Number
from trueno_cy._dispatch.operands import kernel_dtype
from trueno_cy.errors import InvalidInputError


def _new(function: str, shape: Any, dtype: Any, order: str) -> DeviceArray:
    if order not in ("C", "F"):
        raise InvalidInputError(f"{function}: order must be 'C' or 'F', got {order!r}")
    lengths = shape_of(function, shape)
    axes = range(len(lengths)) if order == "F" else None
    return array.empty(lengths, device_dtype(function, "the result", dtype), axes)


def empty(shape: Any, dtype: DTypeLike | None = float, order: str = "C") -> DeviceArray:
    """Return a new array on the GPU, whose elements are not set.

    Parameters
    ----------
    shape : int or tuple of ints
        The lengths of its axes.
    dtype : dtype, optional
        Its dtype.
    order : {"C", "F"}, optional
        Its layout.

    Returns
    -------
    DeviceArray
        The array.

    Examples
    --------
    >>> tc.gpu.empty((2, 3), np.float32)  # doctest: +SKIP
    DeviceArray(shape=(2, 3), dtype=float32)
    """
    return _new("empty", shape, dtype, order)


def zeros(shape: Any, dtype: DTypeLike | None = float, order: str = "C") -> DeviceArray:
    """Return a new array of zeros on the GPU.

    Parameters
    ----------
    shape : int or tuple of ints
        The lengths of its axes.
    dtype : dtype, optional
        Its dtype.
    order : {"C", "F"}, optional
        Its layout.

    Returns
    -------
    DeviceArray
        The array.

    Examples
    --------
    >>> tc.gpu.zeros(3).get()  # doctest: +SKIP
    array([0., 0., 0.])
    """
    result = _new("zeros", shape, dtype, order)
    array.assign(result, 0)
    return result


def full(
    shape: Any, fill_value: Any, dtype: DTypeLike | None = None, order: str = "C"
) -> DeviceArray:
    """Return a new array on the GPU, filled with one value.

    Parameters
    ----------
    shape : int or tuple of ints
        The lengths of its axes.
    fill_value : scalar or DeviceArray
        The value, or an array that broadcasts to `shape`.
    dtype : dtype, optional
        Its dtype; by default, that of `fill_value`.
    order : {"C", "F"}, optional
        Its layout.

    Returns
    -------
    DeviceArray
        The array.

    Examples
    --------
    >>> tc.gpu.full(2, 37.0).get()  # doctest: +SKIP
    array([37., 37.])
    """
    if dtype is None:
        dtype = (fill_value if isinstance(fill_value, DeviceArray) else np.array(fill_value)).dtype
    result = _new("full", shape, dtype, order)
    array.assign(result, fill_value)
    return result


def arange(
    start: Any, stop: Any = None, step: Any = 1, dtype: DTypeLike | None = None
) -> DeviceArray:
    """Return evenly spaced numbers on the GPU, like ``numpy.arange``.

    Parameters
    ----------
    start, stop : number
        The first number, and the one before which they end. One argument alone is `stop`.
    step : number, optional
        Their spacing.
    dtype : dtype, optional
        An integer or floating-point dtype; by default, int64 or float64 as the arguments need.

    Returns
    -------
    DeviceArray
        A vector.

    Examples
    --------
    >>> tc.gpu.arange(1, 2, 0.25).get()  # doctest: +SKIP
    array([1.  , 1.25, 1.5 , 1.75])
    """
    start, stop = (0, start) if stop is None else (start, stop)
    for name, value in {"start": start, "stop": stop, "step": step}.items():
        if not isinstance(value, int | float | np.integer | np.floating):
            raise TypeError(f"arange: {name} must be a real number, got {type(value).__name__}")
    if step == 0 or not math.isfinite(count := (stop - start) / step):
        raise InvalidInputError(f"arange: from {start} to {stop} in steps of {step} has no length")
    if dtype is None:
        dtype = np.result_type(np.int64, *map(np.array, (start, stop, step)))
    if (wanted := device_dtype("arange", "the result", dtype)).kind not in "iuf":
        raise TypeError(f"arange: dtype must be an integer or a real, got {wanted}")

    result = array.empty((max(math.ceil(count), int(count == 0 and stop != start)),), wanted)
    # As in NumPy, the first two are rounded, and their difference is the step.
    ends: Any = np.zeros(2, wanted)
    for i, value in enumerate((start, start + step)[: result.size]):
        ends[i] = value
    computed = (
        kernel_dtype(wanted) if wanted.kind == "f" else np.dtype(f"i{max(4, wanted.itemsize)}")
    )
    operands: list[Any] = [result._view, *map(Number, ends.astype(computed))]
    walk.walk(kernel_of(f"count_{computed}"), operands, walk.pack_of(computed))
    return result


def free_unused_memory() -> None:
    """Give the memory that the pool keeps for later arrays back to the driver.

    Examples
    --------
    >>> x = tc.gpu.asarray(np.ones(1000))  # doctest: +SKIP
    >>> del x  # doctest: +SKIP
    >>> tc.gpu.free_unused_memory()  # doctest: +SKIP
    """
    memory.free_idle()
