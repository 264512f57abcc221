"""Checks a symmetric eigenproblem, and runs it on Jacobi's method or leaves it to LAPACK."""

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import NDArray

from trueno_cy import _placement
from trueno_cy._core import eigen
from trueno_cy._dispatch import NoKernel
from trueno_cy._operands import host_array
from trueno_cy.errors import InvalidInputError

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


def _not_finite(function: str) -> LinAlgError:
    return LinAlgError(f"{function}: a holds NaN or inf, but must be finite")


def _check_for_lapack(function: str, a: NDArray[Any], upper: bool) -> None:
    """LAPACK may answer NaN with plausible numbers."""
    if a.dtype.kind not in "fc" or (finite := np.isfinite(a)).all():
        return
    if (np.triu if upper else np.tril)(~finite).any():
        raise _not_finite(function)


def decompose(function: str, a: Any, uplo: Any, with_vectors: bool) -> tuple[Any, Any]:
    """Return the eigenvalues, and the eigenvectors or None."""
    if not isinstance(uplo, str) or uplo.upper() not in ("L", "U"):
        raise InvalidInputError(f"{function}: UPLO must be 'L' or 'U', got {uplo!r}")
    upper = uplo.upper() == "U"
    array = np.asarray(a) if isinstance(a, np.ndarray) else host_array(a, "__array_function__")
    if array.ndim < 2 or array.shape[-1] != array.shape[-2]:
        raise LinAlgError(
            f"{function}: the last 2 dimensions of a must be square, got shape {array.shape}"
        )

    order = array.shape[-1]
    reason = None
    if isinstance(a, np.ndarray) and type(a) not in (np.ndarray, np.memmap):
        reason = f"an argument of type {type(a).__name__}"
    elif array.dtype.kind not in "biu" and array.dtype.char not in "fd":
        reason = f"no kernel for {array.dtype.name}"
    elif order > eigen.LARGEST_ORDER:
        reason = f"a matrix of order {order}, above {eigen.LARGEST_ORDER}"
    if reason:
        if not _placement.runs_on_gpu(array):
            _check_for_lapack(function, array, upper)
        raise NoKernel(reason)

    if array.ndim < 4 or array.flags.c_contiguous:
        return _diagonalize(function, array, upper, with_vectors)
    # NumPy's results keep the order that the axes of the stack have in memory.
    axes = sorted(range(array.ndim - 2), key=lambda axis: -abs(array.strides[axis]))
    back = np.argsort(axes).tolist()
    values, vectors = _diagonalize(function, array.transpose(*axes, -2, -1), upper, with_vectors)
    return values.transpose(*back, -1), vectors.transpose(*back, -2, -1) if with_vectors else None


def _diagonalize(function: str, a: Any, upper: bool, with_vectors: bool) -> tuple[Any, Any]:
    dtype = _FLOAT32 if a.dtype.char == "f" else _FLOAT64
    values: Any
    vectors: Any
    if _placement.runs_on_gpu(a):
        from trueno_cy.gpu import _signals

        values, vectors, finite = _signals.diagonalize(a, dtype, upper, with_vectors)
        if isinstance(a, np.ndarray):
            values, vectors = values.get(), vectors.get() if with_vectors else None
    else:
        values = np.empty(a.shape[:-1], dtype)
        vectors = np.empty(a.shape, dtype) if with_vectors else None
        finite = a.size == 0 or eigen.diagonalize(a, values, vectors, upper)
    if not finite:
        raise _not_finite(function)
    return values, vectors
