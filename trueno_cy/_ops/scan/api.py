"""`cumsum`, which brings its arguments into the contiguous form that its kernel takes."""

import math
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from trueno_cy._array import devices
from trueno_cy._array.layout import may_write_into, memory_order
from trueno_cy._cuda.view import compact_strides
from trueno_cy._dispatch import validation
from trueno_cy._dispatch.fork import fork
from trueno_cy._dispatch.operands import host_array, write_out
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._dispatch.validation import Out
from trueno_cy._ops.elementwise.api import multiply
from trueno_cy._ops.reduce.call import check_reduction_out, choose_kernel
from trueno_cy._ops.reduce.table import REDUCERS, dtypes_of
from trueno_cy._ops.scan import cpu
from trueno_cy._runtime.allocator import new_result


class Cumsum(cpu.CumsumOperation, PythonOperation):
    """The public `cumsum`."""


def _is_dense(array: NDArray[Any]) -> bool:
    return array.flags.c_contiguous and array.flags.aligned


def _rounded(sums: Any, dtype: np.dtype[Any]) -> Any:
    """Cast with our own kernel, which unlike NumPy's leaves the flag of an overflow set."""
    if isinstance(sums, devices.DeviceArrayBase):
        return cast(Any, sums).astype(dtype)
    return multiply(sums, 1, out=np.empty_like(sums, dtype))


def cumulative_sum(a: NDArray[Any], axis: Any, dtype: Any, out: Any) -> Any:
    devices.is_on_device("cumsum", {"a": a, "out": out})
    reduction_kernel = choose_kernel(REDUCERS["sum"], a, dtype, out)
    total = reduction_kernel.kernel
    a = a.reshape(1) if a.ndim == 0 else a
    axes = validation.axes_of("cumsum", axis, a.ndim, many=False)
    shape = (a.size,) if axis is None else a.shape
    check_reduction_out("cumsum", REDUCERS["sum"], out, shape, reduction_kernel.result)
    if total != reduction_kernel.result:
        return write_out(
            _rounded(cumulative_sum(a, axis, total, None), reduction_kernel.result), out
        )
    return _run(a, None if axis is None else axes[0], total, out)


@fork("cumulative_sum")
def _run(a: NDArray[Any], axis: int | None, total: np.dtype[Any], out: Any) -> Any:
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
    # Sums wrap, so unsigned integers can share the signed kernel.
    kernel = total if total.kind == "f" else np.dtype(np.int64)
    cpu.cumulative_sum(source.reshape(folded).view(kernel), target.reshape(folded).view(kernel))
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

    The arguments are those of ``numpy.cumsum``. If no term is negative, the result never falls.
    """
    return cumulative_sum(host_array(a, "cumsum"), axis, dtype, out)
