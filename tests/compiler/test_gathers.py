"""Masks and index arrays inside a pass."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.compiler.fusing import either_way, heading, peak_bytes  # noqa: F401  (a fixture)
from tests.compiler.fuzzer import difference
from tests.compiler.random_programs import Program

CASES = [
    "t = a[ix] - a[ix[::-1].copy()]",
    "t = a[m] * b[m] + a[m]",
    "t = a[m[:, 0].copy()] * 2, v[ix] + 1, v[ix.reshape(2, -1)] * 3",
    "t = a[ix]",
    "t = a[m].max(), a[ix].min(axis=0), (a[ix] > 0).sum(axis=1)",
    "t = np.asfortranarray(b) * (a[ix] + 1)",
    "t = np.asfortranarray(b)\nt[...] = a[ix] * 2",
    "a[...] = a[ix]",
    "a += a[ix] * b[ix]",
    "t = a[ix]\na[0] = 1\nix[1] = 2\nt = t + a[ix]",
    "t = a[m]\nm[0] = ~m[0]\nt = t * 2, a[m] * 2",
    "ix[:] = ix[ix] // 2",
    "ix[:] = np.arange(len(ix))[ix] * 1",
    "a[m] += b[m] * a[m]",
    "a[ix] -= a[ix] * 2",
    "t = b * 2\nix[-1] = len(a)\nt = a[ix] + 1",
    "t = a[m & ~m] + 1",
    "t = v[(ix * 3) % 7] / v",
    "t = np.stack([v[ix], v[ix] * 2], axis=1)",
    "t = np.empty((2, len(v)), v.dtype)\nt[0] = v[ix] * 1\nt[1] = t[0][ix] * 1",
    "t = b * 2\nt = t[ix] + t",
    "t = a[ix].astype('f4') * np.inf - np.inf",
]


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("body", CASES)
def test_a_program_cannot_tell(body):
    for rows, columns, dtype in (
        (40_002, 3, "f8"),
        (4200, 1, "u1"),
        (10, 1500, "f4"),
        (900, 5, "c16"),
    ):
        setup = (
            f"a, b = (data(seed, ({rows}, {columns}), {dtype!r}, 'plain') for seed in (0, 1))\n"
            f"m = data(2, a.shape, '?', 'plain')\n"
            f"v, ix = a[:, 0].copy(), np.random.default_rng(0).integers(-{rows}, {rows}, {rows})"
        )
        returned = ("t",) * ("t =" in body)
        for form in ("module", "function"):
            assert difference(Program((setup,), body, form, returned)) is None, setup


def separations(positions, i, j):
    return positions[i] - positions[j]


def mean_where(x, mask):
    return x[mask].mean()


def test_gathers_make_no_temporaries():
    random = np.random.default_rng(0)
    positions, (i, j) = random.random((500, 3)), random.integers(0, 500, (2, 300_000))
    assert heading(separations, positions, i, j) == "1 pass, 0 breaks"
    assert peak_bytes(tc.fuse(separations), positions, i, j) < 1.1 * 24 * len(i)


def test_a_masked_mean_copies_nothing_and_has_the_bits_of_the_copys():
    x = np.random.default_rng(0).random(1_000_000)
    mask, fused = x > 0.3, tc.fuse(mean_where)
    assert fused(x, mask) == tc.mean(x[mask])
    assert peak_bytes(fused, x, mask) < x.nbytes / 20
