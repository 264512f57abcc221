"""Checks a symmetric eigenproblem, and runs it on the kernels or leaves it to LAPACK."""

from typing import Any, Literal

import numpy as np
from numpy.linalg import LinAlgError
from numpy.linalg._linalg import EighResult
from numpy.typing import ArrayLike, NDArray

from trueno_cy._array import devices
from trueno_cy._array.layout import memory_order
from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.operands import host_array
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._ops.eigen import cpu
from trueno_cy.errors import InvalidInputError


class Eigh(cpu.EighOperation, PythonOperation):
    """The public `eigh`, whose fast path skips Python."""


class Eigvalsh(cpu.EigvalshOperation, PythonOperation):
    """Likewise."""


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

    order, on_gpu = array.shape[-1], devices.runs_on_gpu(array)
    largest = cpu.JACOBI_ORDER if on_gpu else cpu.QL_ORDER
    reason = None
    if isinstance(a, np.ndarray) and type(a) not in (np.ndarray, np.memmap):
        reason = f"an argument of type {type(a).__name__}"
    elif array.dtype.kind not in "biu" and array.dtype.char not in "fd":
        reason = f"no kernel for {array.dtype.name}"
    elif order > largest:
        reason = f"a matrix of order {order}, above {largest}"
    if reason:
        if not on_gpu:
            _check_for_lapack(function, array, upper)
        raise Unsupported(reason)

    diagonalize = _diagonalize_on_gpu if on_gpu else _diagonalize
    if array.ndim < 4 or array.flags.c_contiguous:
        return diagonalize(function, array, upper, with_vectors)
    # NumPy's results keep the order that the axes of the stack have in memory.
    axes = memory_order(array.shape[:-2], [array.strides[:-2]])[::-1]
    back = np.argsort(axes).tolist()
    values, vectors = diagonalize(function, array.transpose(*axes, -2, -1), upper, with_vectors)
    return values.transpose(*back, -1), vectors.transpose(*back, -2, -1) if with_vectors else None


def _diagonalize(function: str, a: Any, upper: bool, with_vectors: bool) -> tuple[Any, Any]:
    if (both := cpu.diagonalize(a, upper, with_vectors)) is None:
        _check_for_lapack(function, a, upper)
        raise Unsupported("an iteration that did not converge")
    return both


def _diagonalize_on_gpu(function: str, a: Any, upper: bool, with_vectors: bool) -> tuple[Any, Any]:
    from trueno_cy._ops.eigen import gpu

    dtype = np.dtype(np.float32 if a.dtype.char == "f" else np.float64)
    values, vectors, finite = gpu.diagonalize(a, dtype, upper, with_vectors)
    if not finite:
        raise _not_finite(function)
    if isinstance(a, np.ndarray):
        return values.get(), None if vectors is None else vectors.get()
    return values, vectors


@operation(np.linalg.eigh, Eigh)
def eigh(a: ArrayLike, UPLO: Literal["L", "U", "l", "u"] = "L") -> Any:
    """Ascending eigenvalues and the eigenvectors of symmetric matrices, as ``numpy.linalg.eigh``.

    Real matrices up to 128 by 128 have kernels, with the residual and the orthogonality within
    16 n eps at any scale. NumPy's LAPACK takes the others. The sign of an eigenvector may differ
    from LAPACK's. NaN or ``inf`` in the triangle that is read raises ``LinAlgError``.
    """
    return EighResult(*decompose("eigh", a, UPLO, with_vectors=True))


@operation(np.linalg.eigvalsh, Eigvalsh)
def eigvalsh(a: ArrayLike, UPLO: Literal["L", "U", "l", "u"] = "L") -> Any:
    """The eigenvalues of `eigh`, without the work for the eigenvectors."""
    return decompose("eigvalsh", a, UPLO, with_vectors=False)[0]
