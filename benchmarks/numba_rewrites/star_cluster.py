"""The program of this name, as loops for Numba."""
import numpy as np
from numba import njit, prange


@njit(parallel=True, fastmath=True)
def gravity(pos, mass, softening=0.1):
    acc = np.empty_like(pos)
    potential = np.empty_like(mass)
    x, y, z = pos[:, 0].copy(), pos[:, 1].copy(), pos[:, 2].copy()
    for i in prange(len(pos)):
        ax = ay = az = phi = 0.0
        for j in range(len(pos)):
            dx, dy, dz = x[j] - x[i], y[j] - y[i], z[j] - z[i]
            inverse = 1 / np.sqrt(dx**2 + dy**2 + dz**2 + softening**2)
            w = mass[j] * inverse**3
            ax += w * dx
            ay += w * dy
            az += w * dz
            phi -= mass[j] * inverse
        acc[i, 0], acc[i, 1], acc[i, 2], potential[i] = ax, ay, az, phi
    return acc, potential


def run(pos, vel, mass):
    pos, vel, dt = pos.copy(), vel.copy(), 0.01
    history = []
    acc, _ = gravity(pos, mass)
    for step in range(24):
        vel += dt / 2 * acc
        pos += dt * vel
        acc, potential = gravity(pos, mass)
        vel += dt / 2 * acc
        if step % 6 == 0:
            history.append(0.5 * mass @ potential + 0.5 * np.sum(mass[:, None] * vel**2))
    return pos, vel, np.array(history)
