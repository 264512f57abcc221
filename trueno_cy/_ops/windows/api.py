"""Statistics of a moving window, with the arguments of Bottleneck's functions."""

from __future__ import annotations

import inspect
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trueno_cy._array import array_types, devices
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.operands import numeric_array
from trueno_cy._dispatch.operation import F, PythonOperation, operation
from trueno_cy._ops.windows import moving
from trueno_cy.errors import InvalidInputError

__all__ = ["move_max", "move_mean", "move_min", "move_std", "move_sum", "move_var"]

_SECTIONS = """

Parameters
----------
a : array_like
    The series. NaN and masked elements are missing, and are skipped.
window : int
    How many elements a window has. It ends at the place of its result.
min_count : int, optional
    A window with fewer elements that are not missing gives NaN. By default it is `window`.
axis : int, optional
    The axis along which the window moves.{more}

Returns
-------
ndarray
    Of the shape of `a`, and of its dtype if that is a float; else float64.

Examples
--------
"""
_DDOF = """
ddof : float, optional
    The divisor is the number of elements minus this. If that is not positive, the result is NaN."""


class Moving(moving.MovingOperation, PythonOperation):
    """A public statistic of a moving window."""

    def __init__(self, function: Callable[..., Any], numpy_func: None) -> None:
        PythonOperation.__init__(self, function, numpy_func)
        self._statistic = moving.STATISTICS[function.__name__]


def _public(function: F) -> F:
    """Put the sections that all share between the summary and the example of the docstring."""
    summary, _, example = inspect.cleandoc(function.__doc__ or "").partition("\n\n")
    sections = _SECTIONS.format(more=_DDOF * ("ddof" in function.__code__.co_varnames))
    function.__doc__ = summary + sections + example
    return operation(None, Moving, flops=(3, 3), dask="moving.move")(function)


def _count(function: str, name: str, value: Any, most: int, limit: str) -> int:
    if not hasattr(value, "__index__"):
        raise TypeError(f"{function}: {name} must be an integer, got {value!r}")
    if not 1 <= (count := operator.index(value)) <= most:
        raise InvalidInputError(
            f"{function}: {name} must be from 1 to {most}, {limit}, got {count}"
        )
    return count


def checked_window(
    function: str, shape: validation.Shape, window: Any, min_count: Any, axis: Any
) -> tuple[int, int, int]:
    """Return the last three as plain integers, with the axis counted from 0."""
    if axis is None:
        raise TypeError(f"{function}: axis must be an integer, got None")
    (axis,) = validation.axes_of(function, axis, len(shape), many=False)
    window = _count(function, "window", window, shape[axis], "the length of the axis")
    min_count = window if min_count is None else min_count
    return window, _count(function, "min_count", min_count, window, "the window"), axis


def _move(name: str, a: Any, window: Any, min_count: Any, axis: Any, ddof: Any = 0) -> NDArray[Any]:
    array = numeric_array(name, "a", a)
    if devices.runs_on_gpu(array):
        raise Unsupported("a moving window")
    options = checked_window(name, array.shape, window, min_count, axis)
    if not math.isfinite(ddof := validation.real_scalar(name, "ddof", ddof)):
        raise InvalidInputError(f"{name}: ddof must be finite, got {ddof}")
    if array_types.hides_elements(a):
        array = np.where(a.mask, np.nan, array)
    result = moving.move(array, moving.STATISTICS[name], *options, ddof)
    if array_types.is_masked(a):
        return np.ma.MaskedArray(result, np.ma.getmask(a).copy())
    return result


@_public
def move_sum(
    a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1
) -> NDArray[Any]:
    """The sum of a moving window, in which an element leaves no trace once it is outside.

    >>> tc.move_sum([1e30, 1.0, 2.0, 3.0], 2)
    array([   nan, 1.e+30, 3.e+00, 5.e+00])
    """
    return _move("move_sum", a, window, min_count, axis)


@_public
def move_mean(
    a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1
) -> NDArray[Any]:
    """The mean of a moving window, as accurate as `move_sum`.

    >>> tc.move_mean([1.0, 3.0, np.nan, 7.0], 2, min_count=1)
    array([1., 2., 3., 7.])
    """
    return _move("move_mean", a, window, min_count, axis)


@_public
def move_var(
    a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1, ddof: float = 0
) -> NDArray[Any]:
    """The variance of a moving window, accurate whatever the mean; exactly 0 for a constant.

    >>> tc.move_var([1e9 + 1, 1e9 + 3, 1e9 + 3, 1e9 + 9], 2)
    array([nan,  1.,  0.,  9.])
    """
    return _move("move_var", a, window, min_count, axis, ddof)


@_public
def move_std(
    a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1, ddof: float = 0
) -> NDArray[Any]:
    """The standard deviation of a moving window, accurate whatever the mean or the scale.

    >>> tc.move_std([1.0, 2.0, 3.0, 4.0], 3, ddof=1)
    array([nan, nan,  1.,  1.])
    """
    return _move("move_std", a, window, min_count, axis, ddof)


@_public
def move_min(
    a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1
) -> NDArray[Any]:
    """The smallest element of a moving window.

    >>> tc.move_min([3, 1, 4, 5], 2)
    array([nan,  1.,  1.,  4.])
    """
    return _move("move_min", a, window, min_count, axis)


@_public
def move_max(
    a: ArrayLike, window: int, min_count: int | None = None, axis: int = -1
) -> NDArray[Any]:
    """The largest element of a moving window.

    >>> tc.move_max([[3, 1], [2, 5], [1, 4]], 2, min_count=1, axis=0)
    array([[3., 1.],
           [3., 5.],
           [2., 5.]])
    """
    return _move("move_max", a, window, min_count, axis)
