import numpy as np


def simulate(steps):
    rng = np.random.default_rng(0)
    u = np.zeros((1000, 1000))
    for _ in range(steps):
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        u[1:-1, 1:-1] += 0.2 * (around - 4 * u[1:-1, 1:-1])
        u[::4, ::4] += rng.normal(size=(250, 250))
    return u


print(simulate(200).std().round(4))
