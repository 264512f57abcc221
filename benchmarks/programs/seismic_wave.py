"""Shear waves in a layered crust: a staggered grid in one dimension, fourth order in space."""
import numpy as np


def make():
    rng = np.random.default_rng(21)
    n = 20000
    layer = np.sort(rng.integers(0, 40, n))
    speed = rng.uniform(2500, 4000, 40)[layer]
    density = rng.uniform(2200, 3000, 40)[layer]
    pulse = np.exp(-(((np.arange(n) - n / 2) / 40) ** 2))
    return pulse, density, density * speed**2


def run(pulse, rho, mu):
    dx, dt = 10.0, 1e-3
    c1, c2 = 9 / 8, -1 / 24
    v = pulse.copy()
    stress = np.zeros_like(v)
    seismogram = np.zeros(900)
    for it in range(len(seismogram)):
        dv = (c1 * (v[2:-1] - v[1:-2]) + c2 * (v[3:] - v[:-3])) / dx
        stress[1:-2] += dt * mu[1:-2] * dv
        ds = (c1 * (stress[2:-1] - stress[1:-2]) + c2 * (stress[3:] - stress[:-3])) / dx
        v[2:-1] += dt * ds / rho[2:-1]
        stress[0] = 0.0
        seismogram[it] = v[10150]
    return v, stress, seismogram
