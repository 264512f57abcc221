"""Pennes' bioheat equation in a block of tissue under focused ultrasound, with the thermal dose."""
import numpy as np


def make():
    n = 64
    z, y, x = np.ogrid[-1 : 1 : n * 1j, -1 : 1 : n * 1j, -1 : 1 : n * 1j]
    source = 0.9 * np.exp(-(x**2 + y**2) / 0.02 - z**2 / 0.15)
    perfusion = np.where(x + 0.3 * y + 0 * z > 0.2, 0.008, 0.002)
    return source, perfusion


def run(source, perfusion):
    alpha, dt, blood = 0.14, 0.8, 37.0
    T = np.full(source.shape, blood)
    dose = np.zeros_like(T)
    for step in range(50):
        inner = T[1:-1, 1:-1, 1:-1]
        lap = (T[2:, 1:-1, 1:-1] + T[:-2, 1:-1, 1:-1] + T[1:-1, 2:, 1:-1] + T[1:-1, :-2, 1:-1]
               + T[1:-1, 1:-1, 2:] + T[1:-1, 1:-1, :-2] - 6 * inner)
        T[1:-1, 1:-1, 1:-1] = inner + dt * (alpha * lap - perfusion[1:-1, 1:-1, 1:-1] * (inner - blood) + source[1:-1, 1:-1, 1:-1])
        T[0] = T[1]
        if step % 5 == 4:
            dose += 5 * dt / 60 * np.where(T > 43, 0.5, 0.25) ** (43 - T)
    return T, dose
