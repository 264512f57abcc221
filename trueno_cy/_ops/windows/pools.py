"""`max_pool2d` and `avg_pool2d`, and the words for each of their errors."""

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trueno_cy._array import array_types, devices
from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.operands import numeric_array
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._dispatch.validation import Shape
from trueno_cy._ops.windows import pooling
from trueno_cy.errors import InvalidInputError, ShapeError

Pair = tuple[int, int]


class MaxPool(pooling.PoolOperation, PythonOperation):
    """The public `max_pool2d`."""


class AveragePool(pooling.AveragePoolOperation, PythonOperation):
    """The public `avg_pool2d`."""


def _pair(function: str, name: str, value: Any, least: int) -> Pair:
    entries = tuple(value) if isinstance(value, tuple | list) else (value, value)
    if len(entries) != 2 or not all(hasattr(x, "__index__") for x in entries):
        raise TypeError(f"{function}: {name} must be an integer or a pair of them, got {value!r}")
    first, second = map(operator.index, entries)
    if min(first, second) < least or max(first, second) >= 2**31:
        raise InvalidInputError(
            f"{function}: {name} must be at least {least} and below 2**31, got {value!r}"
        )
    return first, second


def checked_windows(
    function: str, shape: Shape, kernel_size: Any, stride: Any, padding: Any
) -> tuple[Pair, Pair, Pair]:
    """Return the last three as pairs."""
    sizes = _pair(function, "kernel_size", kernel_size, 1)
    strides = sizes if stride is None else _pair(function, "stride", stride, 1)
    paddings = _pair(function, "padding", padding, 0)
    if len(shape) < 2 or 0 in shape[-2:]:
        raise ShapeError(f"{function}: x must end in two axes that are not empty, got {shape}")
    for length, size, pad in zip(shape[-2:], sizes, paddings, strict=True):
        if 2 * pad > size:
            raise InvalidInputError(
                f"{function}: padding {paddings} must be at most half of kernel_size {sizes}"
            )
        if size > length + 2 * pad:
            raise ShapeError(
                f"{function}: kernel_size {sizes} does not fit into x of shape {shape} "
                f"with padding {paddings}"
            )
    return sizes, strides, paddings


def _pool(function: str, averages: bool, x: Any, *options: Any) -> NDArray[Any]:
    array = numeric_array(function, "x", x)
    if devices.runs_on_gpu(array):
        raise Unsupported("pooling")
    windows = checked_windows(function, array.shape, *options)
    result = pooling.pool(array, averages, *windows)
    if array_types.is_masked(x):
        return np.ma.MaskedArray(result, pooling.pool(np.ma.getmaskarray(x), False, *windows))
    return result


@operation(None, MaxPool, dtypes=("float32", "float64", "int32", "int64"), dask="moving.pool")
def max_pool2d(
    x: ArrayLike, kernel_size: int | Pair, stride: int | Pair | None = None, padding: int | Pair = 0
) -> NDArray[Any]:
    """The largest element of each window over the last two axes; NaN if there is one.

    Parameters
    ----------
    x : array_like
        An image, or a stack of them of shape ``(..., height, width)``.
    kernel_size : int or pair of ints
        The height and width of a window.
    stride : int or pair of ints, optional
        The step from one window to the next. By default it is `kernel_size`.
    padding : int or pair of ints, optional
        How far windows may reach beyond each edge, which is at most half of `kernel_size`.

    Returns
    -------
    ndarray
        Of the dtype of `x`. A window with a masked element is masked.

    Examples
    --------
    >>> tc.nn.max_pool2d([[1, 2, 3, 4], [8, 7, 6, 5]], 2)
    array([[8, 6]])
    """
    return _pool("max_pool2d", False, x, kernel_size, stride, padding)


@operation(None, AveragePool, dask="moving.pool")
def avg_pool2d(
    x: ArrayLike, kernel_size: int | Pair, stride: int | Pair | None = None, padding: int | Pair = 0
) -> NDArray[Any]:
    """The mean of each window over the last two axes. Padding counts as zeros, as in PyTorch.

    Parameters
    ----------
    x : array_like
        An image, or a stack of them of shape ``(..., height, width)``.
    kernel_size, stride, padding : int or pair of ints
        As for `max_pool2d`.

    Returns
    -------
    ndarray
        Of the dtype of `x` if that is a float; else float64. A window with a masked element is
        masked.

    Examples
    --------
    >>> tc.nn.avg_pool2d([[1, 2, 3, 4], [8, 7, 6, 6]], 2)
    array([[4.5 , 4.75]])
    """
    return _pool("avg_pool2d", True, x, kernel_size, stride, padding)
