"""Quality control, normalisation and marker genes for a table of single-cell counts, mostly zeros."""
import numpy as np


def make():
    rng = np.random.default_rng(44)
    cells, genes, kinds = 3000, 1500, 8
    kind = rng.integers(0, kinds, cells)
    rate = rng.lognormal(-2.5, 1.3, genes) * rng.lognormal(0, 0.5, (kinds, genes))
    return rng.poisson(rate[kind] * rng.lognormal(0, 0.4, (cells, 1))).astype(np.int32), kind


def run(counts, kind):
    detected = (counts > 0).sum(axis=1)
    keep = (detected > np.percentile(detected, 5)) & (counts[:, :20].sum(axis=1) < 0.1 * counts.sum(axis=1))
    counts, kind = counts[keep], kind[keep]
    counts = counts[:, np.count_nonzero(counts, axis=0) >= 30]

    depth = counts.sum(axis=1, keepdims=True)
    x = np.log1p(counts / depth * np.median(depth))
    expected = depth * counts.sum(axis=0) / counts.sum()
    residual = np.clip((counts - expected) / np.sqrt(expected + expected**2 / 100), -30, 30)
    variable = np.sort(np.argsort(residual.var(axis=0))[-400:])
    z = x[:, variable]
    z = np.minimum((z - z.mean(axis=0)) / z.std(axis=0), 10)

    scores = np.empty((kind.max() + 1, z.shape[1]))
    for k in np.unique(kind):
        inside, outside = z[kind == k], z[kind != k]
        error = np.sqrt(inside.var(axis=0, ddof=1) / len(inside) + outside.var(axis=0, ddof=1) / len(outside))
        scores[k] = (inside.mean(axis=0) - outside.mean(axis=0)) / error
    return variable, scores, np.bincount(counts[counts > 0])
