"""A dimuon analysis: cuts, invariant masses and weighted histograms, for three momentum scales."""
import numpy as np


def make():
    rng = np.random.default_rng(42)
    n = 600_000
    pt = rng.gamma(4, 10, (2, n))
    eta = rng.normal(0, 1.4, (2, n))
    phi = rng.uniform(-np.pi, np.pi, (2, n))
    charge = rng.choice([-1, 1], (2, n))
    isolation = rng.exponential(0.07, (2, n))
    return pt, eta, phi, charge, isolation, rng.normal(1, 0.1, n), rng.poisson(25, n)


def run(pt, eta, phi, charge, isolation, weight, vertices):
    pt_edges = np.array([20, 25, 30, 40, 50, 70, 100, 200])
    efficiency = np.array([0.91, 0.94, 0.96, 0.97, 0.98, 0.98, 0.97, 0.95, 0.93])
    pileup = np.exp(-((np.arange(100) - 27) ** 2) / 400)
    spectra, maps, summary = [], [], []
    for scale in (0.99, 1.0, 1.01):
        pt1, pt2 = scale * pt[0], scale * pt[1]
        good = (pt1 > 25) & (pt2 > 20) & (np.abs(eta[0]) < 2.4) & (np.abs(eta[1]) < 2.4)
        good &= (charge[0] != charge[1]) & (isolation[0] < 0.2) & (isolation[1] < 0.2)
        pt1, pt2 = pt1[good], pt2[good]
        deta = eta[0][good] - eta[1][good]
        dphi = phi[0][good] - phi[1][good]
        mass = np.sqrt(2 * pt1 * pt2 * (np.cosh(deta) - np.cos(dphi)))
        recoil = np.sqrt(pt1**2 + pt2**2 + 2 * pt1 * pt2 * np.cos(dphi))
        w = weight[good] * pileup[vertices[good]] * efficiency[np.digitize(pt1, pt_edges)]
        spectra.append(np.histogram(mass, bins=120, range=(30, 150), weights=w)[0])
        spectra.append(np.histogram(mass, bins=120, range=(30, 150), weights=w**2)[0])
        maps.append(np.histogram2d(mass, recoil, bins=40, range=[(30, 150), (0, 200)])[0])
        peak = np.abs(mass - 91.2) < 15
        summary.append([np.count_nonzero(peak), np.average(mass[peak], weights=w[peak]), np.median(recoil[peak]), recoil[~peak].mean()])
    return np.array(spectra), np.array(maps), np.array(summary)
