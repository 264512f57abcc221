"""Cluster handwritten digits with a Gaussian mixture, with NumPy and with trueno_cy.numpy.

`fit` is plain NumPy. In a program of your own, only the line ``import numpy as np`` changes; here
`np` is an argument, so that one process can run both.
"""

import sys
import time
from types import ModuleType
from typing import NamedTuple

import numpy
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_limits

import trueno_cy.numpy

COMPONENTS = 10
STEPS = 100
MIN_VARIANCE = 0.1  # some pixels are blank in every image
ROUNDS = 3

Floats = NDArray[numpy.float64]


class Mixture(NamedTuple):
    means: Floats
    clusters: NDArray[numpy.intp]
    log_likelihood: float  # per image


def fit(np: ModuleType, images: Floats, steps: int = STEPS) -> Mixture:
    """Fit Gaussians with diagonal covariances by expectation-maximisation."""
    squares = np.square(images)
    means = images[np.random.default_rng(0).choice(len(images), COMPONENTS, replace=False)]
    variances = np.tile(np.var(images, axis=0) + MIN_VARIANCE, (COMPONENTS, 1))
    weights = np.full(COMPONENTS, 1 / COMPONENTS)

    for _ in range(steps):
        # What share of each image (a row) does each component (a column) explain?
        offsets = np.sum(np.square(means) / variances + np.log(2 * np.pi * variances), axis=1)
        log_joint = np.dot(images, (means / variances).T) - np.dot(squares, (0.5 / variances).T)
        log_joint += np.log(weights) - offsets / 2
        top = np.max(log_joint, axis=1, keepdims=True)
        log_density = top + np.log(np.sum(np.exp(log_joint - top), axis=1, keepdims=True))
        shares = np.exp(log_joint - log_density)

        # Refit each component to its shares.
        counts = np.sum(shares, axis=0)
        weights = counts / len(images)
        means = np.dot(shares.T, images) / counts[:, None]
        variances = np.dot(shares.T, squares) / counts[:, None] - np.square(means) + MIN_VARIANCE

    return Mixture(means, np.argmax(log_joint, axis=1), float(np.mean(log_density)))


def timed(np: ModuleType, images: Floats, steps: int) -> tuple[float, Mixture]:
    # On a busy machine, BLAS threads wait for each other far longer than these products take.
    with threadpool_limits(1, "blas"):
        start = time.perf_counter()
        mixture = fit(np, images, steps)
        return time.perf_counter() - start, mixture


def main(steps: int = STEPS) -> int:
    images, digits = load_digits(return_X_y=True)
    print(f"{len(images):,} images of 64 pixels, {COMPONENTS} components, {steps} steps\n")

    numpy_seconds = our_seconds = float("inf")
    for _ in range(ROUNDS):
        seconds, theirs = timed(numpy, images, steps)
        numpy_seconds = min(numpy_seconds, seconds)
        seconds, ours = timed(trueno_cy.numpy, images, steps)
        our_seconds = min(our_seconds, seconds)

    typical = sum(numpy.bincount(digits[ours.clusters == k]).max() for k in set(ours.clusters))
    print(f"{typical / len(images):.0%} of the images show the commonest digit of their cluster.\n")

    same = numpy.count_nonzero(ours.clusters == theirs.clusters)
    difference = numpy.abs(ours.means - theirs.means).max()
    print(f"Same cluster for {same:,} of {len(images):,} images")
    print(f"Largest difference in a mean: {difference:.1e}\n")

    print(f"{'':<16}{'log-likelihood':>18}{'time':>10}")
    print(f"numpy           {theirs.log_likelihood:18.12f}{numpy_seconds:8.3f} s")
    print(f"trueno_cy.numpy {ours.log_likelihood:18.12f}{our_seconds:8.3f} s")
    print(f"\n{numpy_seconds / our_seconds:.2f}x NumPy's speed; operators are NumPy's in both.")
    return 0 if same == len(images) and difference < 1e-8 else 1


if __name__ == "__main__":
    sys.exit(main())
