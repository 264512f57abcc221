"""The program of this name, as loops for Numba."""
import numpy as np
from numba import njit, prange


@njit(inline="always")
def laplacian(a, i, j):
    ny, nx = a.shape
    return a[i - 1, j] + a[i + 1 - ny, j] + a[i, j - 1] + a[i, j + 1 - nx] - 4 * a[i, j]


@njit(parallel=True)
def step(u, v, new_u, new_v):
    Du, Dv, feed, kill = 0.16, 0.08, 0.035, 0.06
    for row in prange(u.shape[0]):
        i = np.int64(row)
        for j in range(u.shape[1]):
            reaction = u[i, j] * v[i, j] ** 2
            new_u[i, j] = u[i, j] + (Du * laplacian(u, i, j) - reaction + feed * (1 - u[i, j]))
            new_v[i, j] = v[i, j] + (Dv * laplacian(v, i, j) + reaction - (feed + kill) * v[i, j])


def run(u, v):
    u, v, new_u, new_v = u.copy(), v.copy(), np.empty_like(u), np.empty_like(v)
    for _ in range(200):
        step(u, v, new_u, new_v)
        u, v, new_u, new_v = new_u, new_v, u, v
    return u, v
