"""Heat conduction on a mesh of triangles: element matrices, assembly, and conjugate gradients."""
import numpy as np


def make():
    rng = np.random.default_rng(46)
    n = 160
    y, x = np.mgrid[: n + 1, : n + 1] / n
    boundary = ((x == 0) | (x == 1) | (y == 0) | (y == 1)).ravel()
    nodes = np.column_stack([x.ravel(), y.ravel()])
    nodes[~boundary] += rng.uniform(-0.2, 0.2, (np.sum(~boundary), 2)) / n
    corner = (np.arange(n)[:, None] * (n + 1) + np.arange(n)).ravel()
    lower = np.column_stack([corner, corner + 1, corner + n + 2])
    upper = np.column_stack([corner, corner + n + 2, corner + n + 1])
    return nodes, np.vstack([lower, upper]), boundary


def run(nodes, triangles, boundary):
    corners = nodes[triangles]
    jacobian = corners[:, 1:] - corners[:, :1]
    area = 0.5 * np.abs(np.linalg.det(jacobian))
    gradients = np.linalg.inv(jacobian) @ np.array([[-1.0, 1, 0], [-1, 0, 1]])
    centre = corners.mean(axis=1)
    conductivity = 1 + 4 * np.exp(-20 * np.sum((centre - 0.5) ** 2, axis=1))
    stiffness = np.einsum("e,eki,ekj->eij", conductivity * area, gradients, gradients)

    load, diagonal = np.zeros(len(nodes)), np.zeros(len(nodes))
    np.add.at(load, triangles, (area * np.sin(np.pi * centre[:, 0]) / 3)[:, None])
    np.add.at(diagonal, triangles, np.einsum("eii->ei", stiffness))
    load[boundary] = 0

    u, r = np.zeros(len(nodes)), load.copy()
    p = r / diagonal
    rz = r @ p
    for _ in range(60):
        local = np.einsum("eij,ej->ei", stiffness, p[triangles])
        q = np.bincount(triangles.ravel(), weights=local.ravel(), minlength=len(nodes))
        q[boundary] = 0
        alpha = rz / (p @ q)
        u += alpha * p
        r -= alpha * q
        z = r / diagonal
        rz, previous = r @ z, rz
        p = z + rz / previous * p
    flux = -conductivity[:, None] * np.einsum("eki,ei->ek", gradients, u[triangles])
    return u, np.linalg.norm(flux, axis=1)
