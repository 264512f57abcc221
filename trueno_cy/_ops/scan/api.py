"""`cumsum` and `cumprod`, which bring their arguments into the form that the kernels take."""

import math
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from trueno_cy._array import devices
from trueno_cy._array.layout import may_write_into, memory_order
from trueno_cy._cuda.view import compact_strides
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.fork import fork
from trueno_cy._dispatch.operands import host_array, write_out
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._dispatch.validation import Out
from trueno_cy._ops.elementwise.api import multiply
from trueno_cy._ops.reduce.call import check_reduction_out, choose_kernel
from trueno_cy._ops.reduce.table import REDUCERS, dtypes_of
from trueno_cy._ops.scan import cpu
from trueno_cy._runtime.allocator import new_result

__all__ = ["cumprod", "cumsum"]


class Cumsum(cpu.ScanOperation, PythonOperation):
    """The public `cumsum`."""


class Cumprod(cpu.CumprodOperation, PythonOperation):
    """The public `cumprod`."""


def _is_dense(array: NDArray[Any]) -> bool:
    return array.flags.c_contiguous and array.flags.aligned


def _rounded(sums: Any, dtype: np.dtype[Any]) -> Any:
    """Cast with our own kernel, which unlike NumPy's leaves the flag of an overflow set."""
    if isinstance(sums, devices.DeviceArrayBase):
        return cast(Any, sums).astype(dtype)
    return multiply(sums, 1, out=np.empty_like(sums, dtype))


def _accumulate(name: str, row: str, a: NDArray[Any], axis: Any, dtype: Any, out: Any) -> Any:
    """Run the scan that goes with the reduction `row`, whose dtypes it has."""
    devices.is_on_device(name, {"a": a, "out": out})
    reduction_kernel = choose_kernel(REDUCERS[row], a, dtype, out)
    total, result = reduction_kernel.kernel, reduction_kernel.result
    a = a.reshape(1) if a.ndim == 0 else a
    axes = validation.axes_of(name, axis, a.ndim, many=False)
    check_reduction_out(name, REDUCERS[row], out, (a.size,) if axis is None else a.shape, result)
    if total != result:
        return write_out(_rounded(_accumulate(name, row, a, axis, total, None), result), out)
    run = _run if row == "sum" else _multiply
    return run(a, None if axis is None else axes[0], total, out)


@fork("cumulative_sum")
def _run(a: NDArray[Any], axis: int | None, total: np.dtype[Any], out: Any) -> Any:
    return _on_cpu(a, axis, total, out, multiplies=False)


def _multiply(a: NDArray[Any], axis: int | None, total: np.dtype[Any], out: Any) -> Any:
    if devices.runs_on_gpu(a):
        raise Unsupported("a running product")
    return _on_cpu(a, axis, total, out, multiplies=True)


def _on_cpu(
    a: NDArray[Any], axis: int | None, total: np.dtype[Any], out: Any, multiplies: bool
) -> Any:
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
    # Sums and products wrap, so unsigned integers can share the signed kernel.
    kernel = total if total.kind == "f" else np.dtype(np.int64)
    source, target = (x.reshape(folded).view(kernel) for x in (source, target))
    cpu.accumulate(source, target, multiplies)
    return write_out(result, out)


@operation(
    np.cumsum,
    Cumsum,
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
    return _accumulate("cumsum", "sum", host_array(a, "cumsum"), axis, dtype, out)


@operation(
    np.cumprod,
    Cumprod,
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
    return _accumulate("cumprod", "prod", host_array(a, "cumprod"), axis, dtype, out)
