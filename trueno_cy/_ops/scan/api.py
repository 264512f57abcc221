"""`cumsum`, `cumprod` and `diff`, which bring their arguments into the form that kernels take."""

import math
import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from trueno_cy._array import devices
from trueno_cy._array.layout import may_write_into, memory_order
from trueno_cy._cuda.view import compact_strides
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import NoKernel, Unsupported
from trueno_cy._dispatch.fork import fork
from trueno_cy._dispatch.operands import host_array, write_out
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._dispatch.validation import UNSET, Out
from trueno_cy._ops.elementwise.api import multiply
from trueno_cy._ops.reduce.call import check_reduction_out, choose_kernel
from trueno_cy._ops.reduce.table import REDUCERS, dtypes_of
from trueno_cy._ops.scan import cpu, differences
from trueno_cy._runtime.allocator import new_result
from trueno_cy.errors import InvalidInputError, ShapeError

__all__ = ["cumprod", "cumsum", "diff"]


class Scan(cpu.ScanOperation, PythonOperation):
    """The public `cumsum` or `cumprod`."""

    def __init__(self, function: Callable[..., Any], numpy_func: Callable[..., Any]) -> None:
        PythonOperation.__init__(self, function, numpy_func)
        self._configure(function.__name__.removeprefix("cum"))


class Diff(differences.DiffOperation, PythonOperation):
    """The public `diff`."""


def _is_dense(array: NDArray[Any]) -> bool:
    return array.flags.c_contiguous and array.flags.aligned


def _rounded(sums: Any, dtype: np.dtype[Any]) -> Any:
    """Cast with our own kernel, which unlike NumPy's leaves the flag of an overflow set."""
    if isinstance(sums, devices.DeviceArrayBase):
        return cast(Any, sums).astype(dtype)
    return multiply(sums, 1, out=np.empty_like(sums, dtype))


def _dtypes(row: str, a: NDArray[Any], dtype: Any, out: Any) -> tuple[np.dtype[Any], np.dtype[Any]]:
    """Return the dtype of the arithmetic, and that of the result."""
    adds_parts = REDUCERS[row].on_complex and a.dtype.char in "FD" and not devices.runs_on_gpu(a)
    if adds_parts and (dtype is None or a.dtype == dtype):
        return np.dtype(a.dtype.char), np.dtype(a.dtype.char)
    kernel = choose_kernel(REDUCERS[row], a, dtype, out)
    return kernel.result if kernel.result.kind == "b" else kernel.kernel, kernel.result


def accumulate(name: str, row: str, a: NDArray[Any], axis: Any, dtype: Any, out: Any) -> Any:
    """Run the scan that goes with the reduction `row`, whose dtypes it has."""
    devices.is_on_device(name, {"a": a, "out": out})
    total, result = _dtypes(row, a, dtype, out)
    a = a.reshape(1) if a.ndim == 0 else a
    axes = validation.axes_of(name, axis, a.ndim, many=False)
    check_reduction_out(name, REDUCERS[row], out, (a.size,) if axis is None else a.shape, result)
    if total != result:
        return write_out(_rounded(accumulate(name, row, a, axis, total, None), result), out)
    arguments = a, None if axis is None else axes[0], total, out
    return _run(*arguments) if row == "sum" else _chain(*arguments, row)


@fork("cumulative_sum")
def _run(a: NDArray[Any], axis: int | None, total: np.dtype[Any], out: Any) -> Any:
    return _on_cpu(a, axis, total, out, "sum")


def _chain(a: NDArray[Any], axis: int | None, total: np.dtype[Any], out: Any, row: str) -> Any:
    if devices.runs_on_gpu(a):
        raise Unsupported("a running product or extreme")
    return _on_cpu(a, axis, total, out, row)


def _on_cpu(a: NDArray[Any], axis: int | None, total: np.dtype[Any], out: Any, row: str) -> Any:
    shape = (a.size,) if axis is None else a.shape

    def in_memory_order(array: NDArray[Any], like: NDArray[Any]) -> tuple[NDArray[Any], int, int]:
        """Return a view with the slowest axis first, and the range of its axes to sum over."""
        if axis is None:
            return array.reshape(a.shape), 0, a.ndim
        order = sorted(range(a.ndim), key=lambda i: -abs(like.strides[i]))
        return array.transpose(order), order.index(axis), order.index(axis) + 1

    result = out
    if out is None or out.dtype != total or not _is_dense(in_memory_order(out, out)[0]):
        order = None if axis is None else memory_order(a.shape, [a.strides])
        result = new_result(shape, total, compact_strides(shape, total.itemsize, order))
    target, first, end = in_memory_order(np.asarray(result), result)
    source = in_memory_order(a, result)[0]
    if (
        source.dtype != total
        or not _is_dense(source)
        or not may_write_into(target, beside=(source,))
    ):
        with np.errstate(all="ignore"):
            np.copyto(target, source, casting="unsafe")
        source = target

    lengths = (target.shape[:first], target.shape[first:end], target.shape[end:])
    folded = tuple(map(math.prod, lengths))
    cpu.accumulate(source.reshape(folded), target.reshape(folded), row)
    return write_out(result, out)


@operation(
    np.cumsum,
    Scan,
    scans=True,
    dtypes=dtypes_of(REDUCERS["sum"]),
    gpu=_run,
    dask="cumsum.cumsum",
    error_name="accumulate",
    numpy_masks=True,
    wraps_tensors=True,
)
def cumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Out = None
) -> Any:
    """The running sum, within 32 eps times the sum of magnitudes so far, at any length.

    If no term is negative, the result never falls.

    Parameters
    ----------
    a : array_like
        The input.
    axis : int, optional
        The axis to run along; by default, the flattened array.
    dtype : dtype, optional
        The dtype of the arithmetic and of the result.
    out : ndarray, optional
        Where to write the result.

    Returns
    -------
    ndarray
        Of the shape and dtype that ``numpy.cumsum`` gives.

    Examples
    --------
    >>> tc.cumsum([[1, 2], [3, 4]], axis=0)
    array([[1, 2],
           [4, 6]])
    """
    return accumulate("cumsum", "sum", host_array(a, "cumsum"), axis, dtype, out)


@operation(
    np.cumprod,
    Scan,
    scans=True,
    dtypes=dtypes_of(REDUCERS["prod"]),
    error_name="accumulate",
    wraps_tensors=True,
)
def cumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Out = None
) -> Any:
    """The running product, taken from first to last as ``numpy.cumprod`` does.

    Parameters
    ----------
    a : array_like
        The factors.
    axis : int, optional
        The axis to multiply along. By default it is all elements, in C order.
    dtype : dtype, optional
        That of the products. By default it is that of `a`, with integers widened to 64 bits.
    out : ndarray, optional
        An array of the result's shape that takes it.

    Returns
    -------
    ndarray
        The products so far, with the shape of `a` if `axis` is given and else with one axis.

    Examples
    --------
    >>> tc.cumprod([[1, 2, 3], [4, 5, 6]], axis=1)
    array([[  1,   2,   6],
           [  4,  20, 120]])
    """
    return accumulate("cumprod", "prod", host_array(a, "cumprod"), axis, dtype, out)


@operation(np.diff, Diff, numpy_masks=True, error_name="subtract")
def diff(
    a: ArrayLike, n: int = 1, axis: int = -1, prepend: Any = UNSET, append: Any = UNSET
) -> Any:
    """The differences of neighbours along an axis, like ``numpy.diff``.

    Parameters
    ----------
    a : array_like
        The input. For bools, a difference is whether two neighbours differ.
    n : int, optional
        How often to take differences.
    axis : int, optional
        The axis along which to take them.
    prepend, append : array_like, optional
        What to put before and after `a` along that axis first. A scalar makes one layer.

    Returns
    -------
    ndarray
        Of the dtype of `a`, and shorter by `n` along the axis.

    Examples
    --------
    >>> tc.diff([1, 4, 9, 16], prepend=0)
    array([1, 3, 5, 7])
    """
    if not hasattr(n, "__index__"):
        raise TypeError(f"diff: n must be an integer, got {n!r}")
    if (n := operator.index(n)) < 0:
        raise InvalidInputError(f"diff: n must not be negative, got {n}")
    if n == 0:
        return a
    array = host_array(a, "__array_function__")
    ends = [x if x is UNSET else host_array(x, "__array_function__") for x in (prepend, append)]
    if devices.runs_on_gpu(array, *ends) or not validation.is_numeric_or_complex(array.dtype):
        raise NoKernel(f"differences of {array.dtype}")
    if axis is None:
        raise TypeError("diff: axis must be an integer, got None")
    if array.ndim == 0:
        raise ShapeError("diff: a must have at least one axis, got a scalar")
    (axis,) = validation.axes_of("diff", axis, array.ndim, many=False)
    return differences.differences(differences.extended(array, axis, *ends), n, axis)
