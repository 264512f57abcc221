"""Richardson-Lucy deconvolution of a fluorescence micrograph, and the statistics of each iterate."""
import numpy as np


def make():
    rng = np.random.default_rng(28)
    y, x = np.mgrid[-2:3, -2:3]
    psf = np.exp(-(x**2 + y**2) / 3)
    psf /= psf.sum()
    cells = 20 + 3000.0 * (rng.random((360, 360)) < 0.01)
    return rng.poisson(blur(cells, psf)).astype(float), psf


def blur(image, psf):
    ny, nx = image.shape
    padded = np.pad(image, 2, mode="edge")
    out = np.zeros_like(image)
    for i in range(5):
        for j in range(5):
            out += psf[i, j] * padded[i : i + ny, j : j + nx]
    return out


def run(image, psf):
    estimate = np.full_like(image, image.mean())
    log = []
    for _ in range(16):
        ratio = image / np.maximum(blur(estimate, psf), 1e-6)
        estimate *= blur(ratio, psf[::-1, ::-1])
        log.append((estimate.min(), estimate.max(), estimate.mean(), estimate.std()))
    return estimate, np.array(log)
