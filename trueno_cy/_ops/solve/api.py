"""Linear systems, inverses, determinants and Cholesky factors."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trueno_cy._ops.solve import cpu
from trueno_cy._ops.solve.call import run, solver


@solver(np.linalg.solve, cpu.SOLVE, 2 / 3, inputs=2)
def solve(a: ArrayLike, b: ArrayLike) -> Any:
    """The solution of ``a @ x = b``, by elimination with partial pivoting.

    Matrices up to 16 by 16 have kernels, which work in double precision and take a stack many
    matrices at a time. NumPy's LAPACK takes the others, and any matrix that is singular to working
    precision or not finite. A singular matrix raises ``LinAlgError``.

    Parameters
    ----------
    a : array_like
        Square matrices, in the last two axes.
    b : array_like
        One vector, or matrices whose columns are the right-hand sides. The stacks broadcast.

    Returns
    -------
    ndarray
        A solution for each right-hand side.

    Examples
    --------
    >>> tc.linalg.solve([[0.0, 2.0], [4.0, 1.0]], [6.0, 11.0])
    array([2., 3.])
    """
    return run(solve, a, b)


@solver(np.linalg.inv, cpu.INVERT, 2)
def inv(a: ArrayLike) -> Any:
    """The inverse of each matrix, computed as by `solve`.

    Parameters
    ----------
    a : array_like
        Square matrices, in the last two axes.

    Returns
    -------
    ndarray
        Of the same shape.

    Examples
    --------
    >>> tc.linalg.inv([[2.0, 1.0], [1.0, 1.0]])
    array([[ 1., -1.],
           [-1.,  2.]])
    """
    return run(inv, a)


@solver(np.linalg.det, cpu.DET, 2 / 3)
def det(a: ArrayLike) -> Any:
    """The determinant of each matrix: the product of the pivots of `solve`.

    That product overflows or underflows only if the result does.

    Parameters
    ----------
    a : array_like
        Square matrices, in the last two axes.

    Returns
    -------
    ndarray or scalar
        A number for each matrix.

    Examples
    --------
    >>> tc.linalg.det([[1.0, 3.0], [2.0, 4.0]])
    np.float64(-2.0)
    """
    return run(det, a)


@solver(np.linalg.slogdet, cpu.SLOGDET, 2 / 3)
def slogdet(a: ArrayLike) -> Any:
    """The sign of `det` and the logarithm of its magnitude, which may be beyond the dtype's range.

    Parameters
    ----------
    a : array_like
        Square matrices, in the last two axes.

    Returns
    -------
    named tuple
        ``sign`` and ``logabsdet``; 0 and ``-inf`` for a singular matrix.

    Examples
    --------
    >>> sign, logarithm = tc.linalg.slogdet([[0.0, 1e200], [1e200, 0.0]])
    >>> print(sign, (logarithm / np.log(10)).round(6))
    -1.0 400.0
    """
    return run(slogdet, a)


@solver(np.linalg.cholesky, cpu.CHOLESKY, 1 / 3)
def cholesky(a: ArrayLike, /, *, upper: bool = False) -> Any:
    """The triangular factor ``L`` of each matrix, for which ``L @ L.mT.conj()`` is that matrix.

    The kernels take the same matrices as those of `solve`. One that is not positive definite raises
    ``LinAlgError``.

    Parameters
    ----------
    a : array_like
        Symmetric or Hermitian matrices, in the last two axes. Only one triangle is read.
    upper : bool, optional
        Whether to read the upper triangle and return the upper factor, ``L.mT.conj()``.

    Returns
    -------
    ndarray
        Of the same shape, with zeros in the other triangle.

    Examples
    --------
    >>> tc.linalg.cholesky([[4.0, 2.0], [2.0, 10.0]])
    array([[2., 0.],
           [1., 3.]])
    """
    return run(cholesky, a, upper=bool(upper))
