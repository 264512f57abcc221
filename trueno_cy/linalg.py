"""Linear algebra."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, Literal

import numpy as np
from numpy.linalg._linalg import EighResult
from numpy.typing import ArrayLike

from trueno_cy import _arguments
from trueno_cy._arguments import Axes
from trueno_cy._dispatch import NoKernel
from trueno_cy._eigen import Eigh, Eigvalsh, decompose
from trueno_cy._operands import host_array
from trueno_cy._operation import operation
from trueno_cy._reduction_call import reduce, reduction

__all__ = ["eigh", "eigvalsh", "norm"]

_VECTOR_ORDERS = {None: "norm_2", 1: "norm_1", 2: "norm_2", np.inf: "norm_inf"}
_MATRIX_ORDERS = {None: "norm_2", "fro": "norm_2", "f": "norm_2"}


@reduction(np.linalg.norm, plain="norm_2", most_axes=2)
def norm(
    x: ArrayLike, ord: float | str | None = None, axis: Axes = None, keepdims: bool = False
) -> Any:
    """A vector or matrix norm, within 32 eps, with no overflow or underflow if the result fits.

    The arguments are those of ``numpy.linalg.norm``. Vector orders 1, 2 and ``inf`` and the
    Frobenius norm have kernels; with any other, NumPy does the work.
    """
    array = host_array(x, "__array_function__")
    if axis is None and ord is None:
        return reduce("norm", array, None, None, keepdims, row="norm_2")
    dimensions = len(_arguments.axes_of("norm", axis, array.ndim)) if array.ndim else 0
    orders: dict[Any, str] = {1: _VECTOR_ORDERS, 2: _MATRIX_ORDERS}.get(dimensions, {})  # type: ignore[assignment]
    if not isinstance(ord, Hashable) or ord not in orders:
        raise NoKernel(f"order {ord!r} in {dimensions} dimensions")
    return reduce("norm", array, axis, None, keepdims, row=orders[ord])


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
