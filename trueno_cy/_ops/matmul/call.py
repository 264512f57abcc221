"""A matrix product with all of NumPy's arguments: checked, then run by the kernels."""

import functools
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from trueno_cy._array import array_types, devices
from trueno_cy._dispatch import fallback, registry, validation
from trueno_cy._dispatch.fallback import NoKernel, Unsupported
from trueno_cy._dispatch.fork import fork
from trueno_cy._dispatch.interop import in_drop_in
from trueno_cy._dispatch.operands import empty_beside, write_out
from trueno_cy._dispatch.operation import F, PythonOperation
from trueno_cy._dispatch.validation import Shape, is_numeric_or_complex
from trueno_cy._ops.elementwise import api as elementwise
from trueno_cy._ops.matmul import cpu
from trueno_cy._runtime.kernels import NUMPY_VERSION
from trueno_cy.errors import InvalidInputError, ShapeError

_DEPRECATES_STACKS = NUMPY_VERSION >= "2.6.0"


class Matmul(cpu.MatmulOperation, PythonOperation):
    """The public `matmul`, whose fast path skips Python."""


class Dot(fallback.WithFallback, cpu.DotOperation):
    """The public `dot`: the reduction `of_vectors`, with a fast path for matrices too."""

    def __init__(self, of_vectors: Any) -> None:
        super().__init__(of_vectors)
        functools.update_wrapper(self, of_vectors._attempt)
        self._attempt, self._numpy_func = of_vectors._attempt, of_vectors._numpy_func


def with_matrices(of_vectors: F) -> F:
    public = Dot(of_vectors)
    fields = cast(Any, of_vectors)._record._asdict()
    registry.enter(public, **{k: v for k, v in fields.items() if k not in ("name", "function")})
    return cast(F, public)


def product_flops(a: Shape, b: Shape, size: int) -> int:
    return 2 * size * a[-1] if a and b else size


@validation.cached_plan
def matmul_shape(x1: Shape, x2: Shape) -> Shape:
    """Return the shape of the product of arrays of these shapes."""
    both = f"matmul: x1 of shape {x1} and x2 of shape {x2}"
    if not x1 or not x2:
        raise ShapeError(f"{both} must each have an axis: use multiply for a scalar")
    if x1[-1] != (terms := x2[-min(len(x2), 2)]):
        raise ShapeError(f"{both} are not aligned: the inner lengths are {x1[-1]} and {terms}")
    try:
        stack = validation.broadcast_shape("matmul", {"x1": x1[:-2], "x2": x2[:-2]})
    except ShapeError:
        raise ShapeError(f"{both} are stacks that could not be broadcast together") from None
    return stack + x1[-2:-1] + (x2[-1:] if len(x2) > 1 else ())


def _result_dtype(a: NDArray[Any], b: NDArray[Any]) -> np.dtype[Any]:
    if not all(is_numeric_or_complex(x.dtype) for x in (a, b)) or a.dtype == b.dtype == bool:
        raise NoKernel(f"no kernel for {a.dtype.name}, {b.dtype.name}")
    dtype = np.result_type(a.dtype, b.dtype)
    if dtype.kind == "c" and devices.runs_on_gpu(a, b):
        raise NoKernel(f"a product of {dtype}")
    return dtype


def _check_out(function: str, out: Any, shape: Shape, may_be_larger: bool = False) -> None:
    subclass = isinstance(out, np.ndarray) and type(out) not in (np.ndarray, np.memmap)
    if subclass or out is ... or array_types.ufunc_overriders((out,)):
        raise Unsupported(f"an out of type {type(out).__name__}")
    validation.check_out(function, out, shape, may_be_larger=may_be_larger)


@fork("matmul")
def multiply(a: NDArray[Any], b: NDArray[Any], dtype: np.dtype[Any], out: Any) -> Any:
    if a.size == 0 or b.size == 0:
        return write_out(np.zeros(matmul_shape(a.shape, b.shape), dtype), out)
    if out is not None and cpu.multiply(a, b, np.asarray(out)) is not None:
        return out
    if (result := cpu.multiply(a, b)) is None:
        raise NoKernel(f"no kernel for {a.dtype.name}, {b.dtype.name}")
    return write_out(result, out)


def matmul_of_arrays(a: NDArray[Any], b: NDArray[Any], out: Any) -> Any:
    shape, dtype = matmul_shape(a.shape, b.shape), _result_dtype(a, b)
    if out is not None:
        # As in NumPy, a larger stack in `out` repeats the result.
        core, given = (a.ndim > 1) + (b.ndim > 1), getattr(out, "shape", ())
        same_matrices = given[len(given) - core :] == shape[len(shape) - core :]
        _check_out("matmul", out, shape, may_be_larger=same_matrices)
        validation.check_cast_to_out("matmul", dtype, out.dtype, "same_kind")
    return multiply(a, b, dtype, out)


def dot_of_arrays(a: NDArray[Any], b: NDArray[Any], out: Any) -> Any:
    """`dot` of aligned arrays that are not both vectors."""
    if a.ndim > 1 and b.ndim > 2 and _DEPRECATES_STACKS and in_drop_in.get():
        raise Unsupported("ranks that NumPy deprecates, with a warning")
    dtype, scales = _result_dtype(a, b), a.ndim == 0 or b.ndim == 0
    of_b = b.shape[:-2] + (b.shape[-1:] if b.ndim > 1 else ())
    shape = (a.shape or b.shape) if scales else a.shape[:-1] + of_b
    if out is not None:
        _check_out("dot", out, shape)
        if out.dtype != dtype or not out.flags.c_contiguous:
            raise InvalidInputError(
                f"dot: out must be a C-contiguous array of {dtype}, but it has dtype {out.dtype} "
                f"and strides {out.strides}"
            )
    if scales:
        # A host scalar goes with a device array, but a 0-d host array does not.
        x, y = (v if v.ndim or type(v) is not np.ndarray else v[()] for v in (a, b))
        return elementwise.multiply(x, y, out=out)
    if max(a.ndim, b.ndim) <= 2:
        return multiply(a, b, dtype, out)
    result = empty_beside(a, shape, dtype) if out is None else devices.as_array(out)
    target = result
    if a.ndim > 1 and b.ndim > 2:
        # Each matrix of a meets each of b, and the result has its rows before the stack of b.
        axes = [axis for axis in range(len(shape) - 1) if axis != a.ndim - 2]
        target = result.transpose(*axes, a.ndim - 2, len(shape) - 1)
        a = a[(..., *[None] * (b.ndim - 2), slice(None), slice(None))]
    multiply(a, b, dtype, target)
    return result if out is None else out
