"""Implicit vertical mixing of heat in every column of a weather model, by the Thomas algorithm."""
import numpy as np


def make():
    rng = np.random.default_rng(24)
    nx, ny, nz = 96, 96, 40
    height = 50.0 * np.arange(nz)
    theta = 288 + 0.004 * height + rng.normal(0, 0.3, (nx, ny, nz))
    diffusivity = 1 + 30 * rng.random((nx, ny, 1)) * np.exp(-(((height - 500) / 400) ** 2))
    return theta, diffusivity, rng.uniform(0, 0.2, (nx, ny))


def mix(theta, K, flux, dt, dz):
    nz = theta.shape[2]
    r = K * dt / dz**2
    c = np.empty_like(theta)
    d = np.empty_like(theta)
    c[:, :, 0] = -r[:, :, 0] / (1 + r[:, :, 0])
    d[:, :, 0] = (theta[:, :, 0] + flux * dt / dz) / (1 + r[:, :, 0])
    for k in range(1, nz):
        below = r[:, :, k - 1]
        above = r[:, :, k] if k < nz - 1 else 0.0
        pivot = 1 + below + above + below * c[:, :, k - 1]
        c[:, :, k] = -above / pivot
        d[:, :, k] = (theta[:, :, k] + below * d[:, :, k - 1]) / pivot
    theta[:, :, -1] = d[:, :, -1]
    for k in range(nz - 2, -1, -1):
        theta[:, :, k] = d[:, :, k] - c[:, :, k] * theta[:, :, k + 1]


def run(theta, K, flux):
    theta = theta.copy()
    for _ in range(10):
        mix(theta, K, flux, 60.0, 50.0)
    return theta, theta.mean(axis=(0, 1))
