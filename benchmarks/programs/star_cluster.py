"""A star cluster by direct summation of softened gravity, with a leapfrog integrator."""
import numpy as np


def make():
    rng = np.random.default_rng(27)
    n = 500
    return rng.normal(0, 1, (n, 3)), rng.normal(0, 0.3, (n, 3)), rng.uniform(0.5, 1.5, n) / n


def acceleration(pos, mass, softening=0.1):
    dx = pos[:, 0] - pos[:, 0, None]
    dy = pos[:, 1] - pos[:, 1, None]
    dz = pos[:, 2] - pos[:, 2, None]
    r = np.sqrt(dx**2 + dy**2 + dz**2 + softening**2)
    w = mass / r**3
    return np.stack([(w * dx).sum(axis=1), (w * dy).sum(axis=1), (w * dz).sum(axis=1)], axis=1)


def energy(pos, vel, mass, softening=0.1):
    r2 = ((pos[:, None] - pos) ** 2).sum(-1)
    potential = -0.5 * np.sum(mass[:, None] * mass / np.sqrt(r2 + softening**2))
    return potential + 0.5 * np.sum(mass[:, None] * vel**2)


def run(pos, vel, mass):
    pos, vel, dt = pos.copy(), vel.copy(), 0.01
    history = []
    acc = acceleration(pos, mass)
    for step in range(24):
        vel += dt / 2 * acc
        pos += dt * vel
        acc = acceleration(pos, mass)
        vel += dt / 2 * acc
        if step % 6 == 0:
            history.append(energy(pos, vel, mass))
    return pos, vel, np.array(history)
