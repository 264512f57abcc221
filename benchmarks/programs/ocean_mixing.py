"""Vertical mixing in an ocean model: Richardson-number diffusivities and an implicit step in each column."""
import numpy as np


def make():
    rng = np.random.default_rng(47)
    nz, ny, nx = 30, 80, 100
    dz = np.linspace(5, 60, nz)
    depth = np.cumsum(dz)[:, None, None]
    temperature = 4 + 18 * np.exp(-depth / 250) + rng.normal(0, 0.15, (nz, ny, nx))
    salinity = 35 - 0.5 * np.exp(-depth / 150) + rng.normal(0, 0.02, temperature.shape)
    u = 0.4 * np.exp(-depth / 100) + rng.normal(0, 0.03, temperature.shape)
    wet = depth < rng.uniform(200, 1500, (ny, nx))
    return temperature, salinity, u, rng.normal(0, 0.03, u.shape), wet, dz


def density(T, S):
    fresh = 999.84 + T * (6.794e-2 + T * (-9.095e-3 + T * (1.002e-4 - 1.12e-6 * T)))
    return fresh + S * (0.8245 + T * (-4.09e-3 + 7.64e-5 * T)) - 5.72e-3 * S * np.sqrt(S)


def diffuse(field, kappa, dz, dzw, dt):
    a, c = np.zeros_like(field), np.zeros_like(field)
    a[1:] = -dt * kappa / (dzw * dz[1:])
    c[:-1] = -dt * kappa / (dzw * dz[:-1])
    b = 1 - a - c
    out = field.copy()
    for k in range(1, len(field)):
        w = a[k] / b[k - 1]
        b[k] -= w * c[k - 1]
        out[k] -= w * out[k - 1]
    out[-1] /= b[-1]
    for k in range(len(field) - 2, -1, -1):
        out[k] = (out[k] - c[k] * out[k + 1]) / b[k]
    return out


def run(T, S, u, v, wet, dz):
    dt, dz = 1800.0, dz[:, None, None]
    dzw = 0.5 * (dz[1:] + dz[:-1])
    for _ in range(12):
        rho = density(T, S)
        N2 = 9.81 / 1025 * (rho[1:] - rho[:-1]) / dzw
        shear2 = ((u[1:] - u[:-1]) ** 2 + (v[1:] - v[:-1]) ** 2) / dzw**2
        Ri = np.maximum(N2, 0) / np.maximum(shear2, 1e-12)
        viscosity = (5e-3 / (1 + 5 * Ri) ** 2 + 1e-4) * wet[1:]
        diffusivity = np.where(N2 < 0, 0.1, viscosity / (1 + 5 * Ri) + 1e-5) * wet[1:]
        T, S = diffuse(T, diffusivity, dz, dzw, dt), diffuse(S, diffusivity, dz, dzw, dt)
        u, v = diffuse(u, viscosity, dz, dzw, dt), diffuse(v, viscosity, dz, dzw, dt)
    mixed_layer = np.sum(dz * (rho - rho[0] < 0.1) * wet, axis=0)
    return T, S, u, v, mixed_layer
