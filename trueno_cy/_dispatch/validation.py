"""Checks of arguments that many functions share. Each message names the argument."""

import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from trueno_cy._array.devices import DeviceArrayBase
from trueno_cy._array.dtypes import DTYPES
from trueno_cy.errors import InvalidInputError, ShapeError

_T = TypeVar("_T")
Shape = tuple[int, ...]
Axes = int | tuple[int, ...] | None
Out = NDArray[Any] | None

UNSET: Any = np._NoValue
_NUMERIC = frozenset((dtype.kind, dtype.itemsize) for dtype in DTYPES)
NUMERIC_NEEDED = "a bool, an integer or a float of at most 64 bits is needed"


def cached_plan(plan: Callable[..., _T]) -> Callable[..., _T]:
    """Remember what a check of shapes, dtypes and options decided, so a repeated call skips it.

    Options must have been made plain first, by `axes_of`, `flag` and the like: 1 equals True.
    """
    return functools.lru_cache(maxsize=256)(plan)


def is_numeric(dtype: np.dtype[Any]) -> bool:
    """Whether the kernels can read this dtype, and it is not complex."""
    return (dtype.kind, dtype.itemsize) in _NUMERIC and dtype.char != "g" and dtype.isbuiltin != 2


def is_numeric_or_complex(dtype: np.dtype[Any]) -> bool:
    return is_numeric(dtype) or dtype.char in "FD"


def check_numeric(function: str, name: str, dtype: np.dtype[Any]) -> None:
    if not is_numeric(dtype):
        raise TypeError(f"{function}: {name} has dtype {dtype}, but {NUMERIC_NEEDED}")


def axes_of(function: str, axis: Any, ndim: int, *, many: bool = True) -> tuple[int, ...]:
    """Return `axis` as a tuple of axes counted from 0."""
    if axis is None:
        return tuple(range(ndim))
    axes: list[int] = []
    for entry in axis if many and isinstance(axis, tuple) else (axis,):
        if isinstance(entry, bool) or not hasattr(entry, "__index__"):
            expected = "None, an integer or a tuple of integers" if many else "None or an integer"
            raise TypeError(f"{function}: axis must be {expected}, got {axis!r}")
        if not -ndim <= (index := operator.index(entry)) < ndim:
            raise np.exceptions.AxisError(index, ndim, function)
        if index % ndim in axes:
            raise InvalidInputError(f"{function}: duplicate value in 'axis': {axis!r}")
        axes.append(index % ndim)
    return tuple(axes)


def reduced_shape(shape: Shape, axes: tuple[int, ...], keepdims: bool) -> Shape:
    return tuple(1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes)


def flag(function: str, name: str, value: Any) -> bool:
    if value is not UNSET and not isinstance(value, int | np.integer | np.bool_):
        raise TypeError(f"{function}: {name} must be True or False, got {value!r}")
    return value is not UNSET and bool(value)


@cached_plan
def common_shape(*shapes: Shape) -> Shape:
    """Like `np.broadcast_shapes`, which stops at 32 of an array's 64 axes."""
    ndim = max(map(len, shapes), default=0)
    padded = [(1,) * (ndim - len(shape)) + shape for shape in shapes]
    lengths = [set(column) - {1} or {1} for column in zip(*padded, strict=True)]
    if any(len(choices) > 1 for choices in lengths):
        raise ShapeError(f"the shapes {shapes} could not be broadcast together")
    return tuple(choices.pop() for choices in lengths)


def broadcast_shape(function: str, shapes: Mapping[str, Shape]) -> Shape:
    """Return what the named shapes broadcast to."""
    try:
        return common_shape(*shapes.values())
    except ShapeError:
        listed = " and ".join(f"{name} of shape {shape}" for name, shape in shapes.items())
        raise ShapeError(f"{function}: {listed} could not be broadcast together") from None


def broadcasts_to(shape: Shape, target: Shape) -> bool:
    pairs = zip(reversed(shape), reversed(target), strict=False)
    return len(shape) <= len(target) and all(length in (1, wanted) for length, wanted in pairs)


def check_out(function: str, out: Any, shape: Shape, *, may_be_larger: bool = False) -> None:
    if not issubclass(type(out), np.ndarray | DeviceArrayBase):
        raise TypeError(f"{function}: out must be an ndarray, got {type(out).__name__}")
    if out.shape != shape and not (may_be_larger and broadcasts_to(shape, out.shape)):
        raise ShapeError(f"{function}: out has shape {out.shape}, but the result has shape {shape}")
    if not out.flags.writeable:
        raise InvalidInputError(f"{function}: out is read-only")


def check_cast_to_out(
    function: str, result: np.dtype[Any], out: np.dtype[Any], casting: Any
) -> None:
    if not np.can_cast(result, out, casting):
        raise TypeError(
            f"{function}: cannot cast the {result} result to out's dtype {out} "
            f"with casting rule {casting!r}"
        )


def real_scalar(function: str, name: str, value: Any) -> float:
    """Return a parameter as a Python float, which never widens a result."""
    if type(value) not in (float, int) and (
        isinstance(value, DeviceArrayBase)
        or np.ndim(value)
        or np.asarray(value).dtype.kind not in "biuf"
    ):
        raise TypeError(f"{function}: {name} must be a real scalar, got {type(value).__name__}")
    try:
        return float(value)
    except OverflowError:
        raise OverflowError(f"{function}: {name} is too large for a float") from None
