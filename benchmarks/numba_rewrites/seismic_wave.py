"""The program of this name, as loops for Numba."""
import numpy as np
from numba import njit


@njit
def run(pulse, rho, mu):
    dx, dt = 10.0, 1e-3
    c1, c2 = 9 / 8, -1 / 24
    v = pulse.copy()
    stress = np.zeros_like(v)
    seismogram = np.zeros(900)
    for it in range(len(seismogram)):
        for i in range(len(v) - 3):
            dv = (c1 * (v[i + 2] - v[i + 1]) + c2 * (v[i + 3] - v[i])) / dx
            stress[i + 1] += dt * mu[i + 1] * dv
        for i in range(len(v) - 3):
            ds = (c1 * (stress[i + 2] - stress[i + 1]) + c2 * (stress[i + 3] - stress[i])) / dx
            v[i + 2] += dt * ds / rho[i + 2]
        stress[0] = 0.0
        seismogram[it] = v[10150]
    return v, stress, seismogram
