"""Checks a symmetric eigenproblem, and runs it on the kernels or leaves it to LAPACK."""

import functools
import math
from typing import Any, Literal

import numpy as np
from numpy.linalg import LinAlgError
from numpy.linalg._linalg import EighResult
from numpy.typing import ArrayLike, NDArray

from trueno_cy._array import devices
from trueno_cy._array.layout import memory_order
from trueno_cy._dispatch.fallback import NoKernel, Unsupported
from trueno_cy._dispatch.fork import fork
from trueno_cy._dispatch.operands import host_array
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._dispatch.planned import PlannedOperation
from trueno_cy._ops.eigen import cpu
from trueno_cy.errors import InvalidInputError


def _not_finite(function: str) -> LinAlgError:
    return LinAlgError(f"{function}: a holds NaN or inf, but must be finite")


def _check_for_lapack(function: str, a: NDArray[Any], upper: bool) -> None:
    """LAPACK may answer NaN with plausible numbers."""
    if a.dtype.kind not in "fc" or (finite := np.isfinite(a)).all():
        return
    if (np.triu if upper else np.tril)(~finite).any():
        raise _not_finite(function)


def _is_upper(function: str, uplo: Any) -> bool:
    if not isinstance(uplo, str) or uplo.upper() not in ("L", "U"):
        raise InvalidInputError(f"{function}: UPLO must be 'L' or 'U', got {uplo!r}")
    return uplo.upper() == "U"


def decompose(function: str, a: Any, uplo: Any, with_vectors: bool) -> tuple[Any, Any]:
    """Return the eigenvalues, and the eigenvectors or None."""
    upper = _is_upper(function, uplo)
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
        raise NoKernel(reason)

    # NumPy's results keep the order that the axes of the stack have in memory.
    is_reordered = array.ndim >= 4 and not array.flags.c_contiguous
    if is_reordered:
        axes = memory_order(array.shape[:-2], [array.strides[:-2]])[::-1]
        array, back = array.transpose(*axes, -2, -1), np.argsort(axes).tolist()
    if (both := _run(array, upper, with_vectors)) is None:
        if on_gpu:
            raise _not_finite(function)
        _check_for_lapack(function, array, upper)
        raise Unsupported("an iteration that did not converge")
    values, vectors = both
    if not is_reordered:
        return values, vectors
    return values.transpose(*back, -1), vectors.transpose(*back, -2, -1) if with_vectors else None


@fork("diagonalize")
def _run(a: Any, upper: bool, with_vectors: bool) -> Any:
    return cpu.diagonalize(a, upper, with_vectors)


class _Eigvalsh(PlannedOperation, PythonOperation):
    def _plan(self, a: Any, UPLO: Any = "L") -> Any:
        upper = _is_upper(self.__name__, UPLO)
        return None if a.ndim > 3 else functools.partial(self._step, upper)

    @staticmethod
    def _step(upper: bool, a: Any) -> Any:
        return (both := cpu.diagonalize(a, upper, False)) and both[0]


class _Eigh(_Eigvalsh):
    @staticmethod
    def _step(upper: bool, a: Any) -> Any:
        return (both := cpu.diagonalize(a, upper, True)) and tuple.__new__(EighResult, both)


@operation(np.linalg.eigh, _Eigh, flops=lambda a, *_: 9 * math.prod(a + a[-1:]), gpu=_run)
def eigh(a: ArrayLike, UPLO: Literal["L", "U", "l", "u"] = "L") -> Any:
    """Ascending eigenvalues and the eigenvectors of symmetric matrices, as ``numpy.linalg.eigh``.

    Real matrices up to 128 by 128 have kernels, with the residual and the orthogonality within
    16 n eps at any scale. NumPy's LAPACK takes the others. The sign of an eigenvector may differ
    from LAPACK's. NaN or ``inf`` in the triangle that is read raises ``LinAlgError``.

    Parameters
    ----------
    a : array_like
        Symmetric matrices, in the last two axes.
    UPLO : {"L", "U"}, optional
        Whether the lower or the upper triangle is read.

    Returns
    -------
    named tuple
        ``eigenvalues``, and ``eigenvectors`` with one vector in each column.

    Examples
    --------
    >>> values, vectors = tc.linalg.eigh([[2.0, 1.0], [1.0, 2.0]])
    >>> values.round(4), abs(vectors[:, 0]).round(4)
    (array([1., 3.]), array([0.7071, 0.7071]))
    """
    return EighResult(*decompose("eigh", a, UPLO, with_vectors=True))


@operation(
    np.linalg.eigvalsh, _Eigvalsh, flops=lambda a, *_: 4 * math.prod(a + a[-1:]) // 3, gpu=_run
)
def eigvalsh(a: ArrayLike, UPLO: Literal["L", "U", "l", "u"] = "L") -> Any:
    """The eigenvalues of `eigh`, without the work for the eigenvectors.

    Parameters
    ----------
    a : array_like
        Symmetric matrices, in the last two axes.
    UPLO : {"L", "U"}, optional
        Whether the lower or the upper triangle is read.

    Returns
    -------
    ndarray
        The eigenvalues of each matrix, in ascending order.

    Examples
    --------
    >>> tc.linalg.eigvalsh([[2.0, 1.0], [1.0, 2.0]]).round(4)
    array([1., 3.])
    """
    return decompose("eigvalsh", a, UPLO, with_vectors=False)[0]
