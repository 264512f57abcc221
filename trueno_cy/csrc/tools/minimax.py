"""Minimax polynomials whose coefficients are floating-point numbers."""

from collections.abc import Callable
from typing import Any

import mpmath as mp
import numpy as np
from scipy.optimize import linprog

Real = Any  # an mpmath number
_POINTS = 700


def round_to(value: Real, bits: int) -> Real:
    """Round to `bits` significant bits."""
    with mp.workprec(bits):
        return +value


def _chebyshev_basis(low: Real, high: Real, count: int) -> list[list[Real]]:
    """Return the monomial coefficients of the interval's first Chebyshev polynomials."""
    slope, offset = 2 / (high - low), -(high + low) / (high - low)
    basis = [[mp.mpf(1)], [offset, slope]]
    while len(basis) < count:
        terms = zip([*basis[-1], 0], [0, *basis[-1]], [*basis[-2], 0, 0], strict=True)
        basis.append([2 * (offset * a + slope * b) - c for a, b, c in terms])
    return basis[:count]


def _best_combination(columns: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Minimise the largest entry of ``columns @ x - target``, as a linear programme."""
    orthonormal, triangle = np.linalg.qr(columns)
    bound = -np.ones((len(target), 1))
    solution = linprog(
        c=[0] * columns.shape[1] + [1],
        A_ub=np.block([[orthonormal, bound], [-orthonormal, bound]]),
        b_ub=np.concatenate([target, -target]),
        bounds=(None, None),
    )
    return np.asarray(np.linalg.solve(triangle, solution.x[:-1]))


def fit(
    function: Callable[[Real], Real],
    weight: Callable[[Real], Real],
    interval: tuple[Real, Real],
    count: int,
    bits: int,
    exact_constant: bool = False,
) -> tuple[list[Real], Real]:
    """Return `count` coefficients, lowest first, and the largest weighted error.

    Coefficients are rounded one at a time and the later ones refitted, to make up for it. Each
    fit is a float64 correction to a residual computed in high precision.
    """
    low, high = map(mp.mpf, interval)
    angles = (np.arange(_POINTS) + 0.5) * np.pi / _POINTS
    points = [(low + high) / 2 + (high - low) / 2 * mp.mpf(u) for u in np.cos(angles)]
    samples = [(x, function(x), weight(x)) for x in points]
    basis = _chebyshev_basis(low, high, count)
    coefficients = [mp.mpf(0)] * count

    def residuals() -> list[Real]:
        return [w * (y - mp.polyval(coefficients[::-1], x)) for x, y, w in samples]

    def refit(first: int) -> None:
        errors = residuals()
        size = max(map(abs, errors))
        factors = np.array([float(w * x**first) for x, _, w in samples])
        columns = factors[:, None] * np.cos(np.outer(angles, np.arange(count - first)))
        amounts = _best_combination(columns, np.array([float(e / size) for e in errors]))
        for amount, polynomial in zip(amounts, basis, strict=False):
            for power, coefficient in enumerate(polynomial):
                coefficients[first + power] += size * mp.mpf(amount) * coefficient

    refit(0)
    refit(0)
    for index in range(count):
        refit(index)
        if index or not exact_constant:
            coefficients[index] = round_to(coefficients[index], bits)
    return coefficients, max(map(abs, residuals()))
