"""The program of this name, as loops for Numba."""
import numpy as np
from numba import njit, prange


@njit(parallel=True)
def mix(theta, K, flux, dt, dz):
    nx, ny, nz = theta.shape
    for i in prange(nx):
        c, d = np.empty(nz), np.empty(nz)
        for j in range(ny):
            above = K[i, j, 0] * dt / dz**2
            c[0] = -above / (1 + above)
            d[0] = (theta[i, j, 0] + flux[i, j] * dt / dz) / (1 + above)
            for k in range(1, nz):
                below = above
                above = K[i, j, k] * dt / dz**2 if k < nz - 1 else 0.0
                pivot = 1 + below + above + below * c[k - 1]
                c[k] = -above / pivot
                d[k] = (theta[i, j, k] + below * d[k - 1]) / pivot
            theta[i, j, -1] = d[-1]
            for k in range(nz - 2, -1, -1):
                theta[i, j, k] = d[k] - c[k] * theta[i, j, k + 1]


def run(theta, K, flux):
    theta = theta.copy()
    for _ in range(10):
        mix(theta, K, flux, 60.0, 50.0)
    return theta, theta.mean(axis=(0, 1))
