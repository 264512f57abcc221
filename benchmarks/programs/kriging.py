"""Simple kriging of ore grades from boreholes, with a textbook Cholesky factorisation."""
import numpy as np


def make():
    rng = np.random.default_rng(25)
    holes = rng.uniform(0, 1000, (300, 2))
    grade = np.sin(holes[:, 0] / 150) + np.cos(holes[:, 1] / 200) + rng.normal(0, 0.1, len(holes))
    return holes, grade, rng.uniform(0, 1000, (2000, 2))


def covariance(a, b, length=120.0):
    h = np.sqrt(((a[:, None] - b) ** 2).sum(-1)) / length
    return (1 + h) * np.exp(-h)


def cholesky(A):
    L = np.tril(A)
    for i in range(len(L)):
        for j in range(i):
            L[i, j] -= L[i, :j] @ L[j, :j]
            L[i, j] /= L[j, j]
        L[i, i] = np.sqrt(L[i, i] - np.dot(L[i, :i], L[i, :i]))
    return L


def solve(L, b):
    x = b.copy()
    for i in range(len(x)):
        x[i] = (x[i] - L[i, :i] @ x[:i]) / L[i, i]
    for i in reversed(range(len(x))):
        x[i] = (x[i] - L[i + 1 :, i] @ x[i + 1 :]) / L[i, i]
    return x


def run(holes, grade, blocks):
    L = cholesky(covariance(holes, holes) + 0.05 * np.eye(len(holes)))
    weights = solve(L, grade - grade.mean())
    return grade.mean() + covariance(blocks, holes) @ weights, L
