"""Checks a call on a stack of matrices, and gives LAPACK what the kernels leave."""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from trueno_cy._array import devices
from trueno_cy._dispatch import error_log, fallback, validation
from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.operands import host_array
from trueno_cy._dispatch.operation import F, PythonOperation, operation
from trueno_cy._ops.solve import cpu
from trueno_cy.errors import ShapeError

_DTYPES = ("float64", "complex128")
_MENDED_AT_ONCE = 1 << 17  # elements


class Solver(cpu.SolveOperation, PythonOperation):
    """A public function of square matrices."""

    def _mend(self, results: tuple[NDArray[Any], ...], a: Any, b: Any, upper: bool) -> None:
        """LAPACK's answer for a doubtful matrix stands, and so does its error or warning."""
        first = results[0]
        if b is not None and b.ndim > 1:
            doubtful = np.isnan(first[..., 0, :]).any(axis=-1)
        else:
            corner: Any = (..., *[0] * (first.ndim - a.ndim + 2))
            doubtful = np.isnan(first[corner])
        stack = np.shape(doubtful) or (1,)
        places = np.flatnonzero(doubtful)
        step = max(_MENDED_AT_ONCE // (first.size // math.prod(stack) + a.shape[-1] ** 2), 1)
        for start in range(0, len(places), step):
            index = (
                np.unravel_index(places[start : start + step], stack) if np.ndim(doubtful) else ...
            )
            given = [
                x if x.ndim <= 2 else np.broadcast_to(x, stack + x.shape[-2:])[index]
                for x in (a, b)
                if x is not None
            ]
            with error_log.for_fallback():
                mended = fallback.fall_back(
                    self.__name__,
                    "a matrix that is singular, indefinite or out of range",
                    self._numpy_func,
                    *given,
                    **({"upper": True} if upper else {}),
                )
            for result, part in zip(results, mended if results[1:] else [mended], strict=True):
                result[index] = part


def solver(numpy_func: Any, method: int, cubes: float, inputs: int = 1) -> Callable[[F], F]:
    """Like `operation`. A matrix takes `cubes` times the cube of its order in flops."""

    def flops(a: validation.Shape, b: validation.Shape, size: int) -> int:
        substitutions = 2 * size * math.prod(a[-1:]) * (inputs - 1)
        return int(cubes * math.prod(a + a[-1:])) + substitutions

    def decorate(function: F) -> F:
        public = operation(numpy_func, Solver, dtypes=_DTYPES, inputs=inputs, flops=flops)(function)
        cast(Solver, public)._method = method
        return public

    return decorate


def _plain_array(x: Any) -> NDArray[Any]:
    return host_array(x, "__array_wrap__")


def run(public: Any, a: Any, *right: Any, upper: bool = False) -> Any:
    name = public.__name__
    a, b = _plain_array(a), _plain_array(right[0]) if right else None
    if devices.runs_on_gpu(a, b):
        raise Unsupported("a factorisation")
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise LinAlgError(f"{name}: the last 2 dimensions of a must be square, got shape {a.shape}")
    if b is not None:
        if b.ndim == 0 or b.shape[-min(b.ndim, 2)] != a.shape[-1]:
            raise ShapeError(
                f"{name}: b must be a vector or matrices of {a.shape[-1]} rows, got shape {b.shape}"
            )
        validation.broadcast_shape(name, {"a's stack": a.shape[:-2], "b's stack": b.shape[:-2]})
    if a.shape[-1] > cpu.LARGEST_ORDER:
        raise Unsupported(f"a matrix of order {a.shape[-1]}, above {cpu.LARGEST_ORDER}")
    if (result := public._compute(a, b, upper)) is None:
        arrays = [x for x in (a, b) if x is not None]
        dtypes = ", ".join(x.dtype.name for x in arrays)
        raise Unsupported(f"no kernel for {dtypes}" if all(x.size for x in arrays) else "no matrix")
    return result
