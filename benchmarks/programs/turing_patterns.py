"""Gray-Scott reaction and diffusion of two chemicals on a periodic dish."""
import numpy as np


def make():
    rng = np.random.default_rng(22)
    n = 200
    u, v = np.ones((n, n)), np.zeros((n, n))
    u[80:120, 80:120], v[80:120, 80:120] = 0.5, 0.25
    return u + 0.02 * rng.random((n, n)), v + 0.02 * rng.random((n, n))


def laplacian(a):
    return np.roll(a, 1, axis=0) + np.roll(a, -1, axis=0) + np.roll(a, 1, axis=1) + np.roll(a, -1, axis=1) - 4 * a


def run(u, v):
    Du, Dv, feed, kill = 0.16, 0.08, 0.035, 0.06
    u, v = u.copy(), v.copy()
    for _ in range(200):
        reaction = u * v**2
        u += Du * laplacian(u) - reaction + feed * (1 - u)
        v += Dv * laplacian(v) + reaction - (feed + kill) * v
    return u, v
