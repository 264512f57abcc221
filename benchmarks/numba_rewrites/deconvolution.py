"""The program of this name, as loops for Numba."""
import numpy as np
from numba import njit, prange


@njit(parallel=True)
def correlate(padded, psf):
    out = np.zeros((padded.shape[0] - 4, padded.shape[1] - 4))
    for y in prange(out.shape[0]):
        for i in range(5):
            for j in range(5):
                weight, row = psf[i, j], padded[y + i, j:]
                for x in range(out.shape[1]):
                    out[y, x] += weight * row[x]
    return out


def blur(image, psf):
    return correlate(np.pad(image, 2, mode="edge"), np.ascontiguousarray(psf))


def run(image, psf):
    estimate = np.full_like(image, image.mean())
    log = []
    for _ in range(16):
        ratio = image / np.maximum(blur(estimate, psf), 1e-6)
        estimate *= blur(ratio, psf[::-1, ::-1])
        log.append((estimate.min(), estimate.max(), estimate.mean(), estimate.std()))
    return estimate, np.array(log)
