"""A Gaussian mixture with full covariances, fitted by expectation-maximisation."""
import numpy as np


def make():
    rng = np.random.default_rng(45)
    n, d, k = 30_000, 5, 6
    centres = rng.normal(0, 3, (k, d))
    x = centres[rng.integers(0, k, n)] + rng.normal(size=(n, d)) * rng.uniform(0.5, 1.5, d)
    return x, centres + rng.normal(0, 1, (k, d))


def log_density(x, means, covariances):
    diff = x[:, None, :] - means
    whitened = np.einsum("kij,nkj->nki", np.linalg.inv(np.linalg.cholesky(covariances)), diff)
    _, log_det = np.linalg.slogdet(covariances)
    return -0.5 * (np.sum(whitened**2, axis=2) + log_det + x.shape[1] * np.log(2 * np.pi))


def run(x, means):
    k, d = means.shape
    weights, covariances = np.full(k, 1 / k), np.tile(4 * np.eye(d), (k, 1, 1))
    history = []
    for _ in range(8):
        joint = log_density(x, means, covariances) + np.log(weights)
        top = joint.max(axis=1, keepdims=True)
        evidence = top + np.log(np.exp(joint - top).sum(axis=1, keepdims=True))
        share = np.exp(joint - evidence)
        total = share.sum(axis=0)
        weights, means = total / len(x), share.T @ x / total[:, None]
        for j in range(k):
            diff = x - means[j]
            covariances[j] = (share[:, j, None] * diff).T @ diff / total[j] + 1e-6 * np.eye(d)
        history.append(evidence.mean())
    return weights, means, covariances, np.array(history), np.bincount(share.argmax(axis=1))
