"""Complex numbers, narrow integers and float16 in fused passes."""

import platform
import re

import numpy as np
import pytest

import trueno_cy as tc
from tests.compiler import fuzzer, random_programs
from tests.compiler.fusing import either_way, heading, peak_bytes  # noqa: F401
from tests.compiler.random_programs import EXACT, MEDIUM, SMALL, WHOLE, Writer
from tests.drop_in.recording import outcome_of
from tests.support.bits import assert_same_bits

IS_X86 = platform.machine() in ("x86_64", "AMD64")


def noise(count, dtype):
    """Whole numbers, whose products do not depend on how NumPy's CPU rounds."""
    re, im = np.random.default_rng(count).integers(0, 100, (2, count))
    return (re + 1j * im if np.dtype(dtype).kind == "c" else re).astype(dtype)


def kick(psi, potential):
    psi *= np.exp(1j * 0.02 * (0.5 * np.abs(psi) ** 2 + potential))


def test_a_split_step_makes_no_temporaries():
    psi, potential = noise(400_000, complex) / 100, noise(400_000, float)
    expected, fused = psi.copy(), tc.fuse(kick)
    kick(expected, potential)
    fused(psi, potential)
    np.testing.assert_allclose(psi, expected, 1e-14)
    assert peak_bytes(fused, psi, potential) < potential.nbytes / 4
    assert heading(kick, psi, potential).startswith("1 pass")


@pytest.mark.skipif(not IS_X86, reason="elsewhere NumPy rounds complex products otherwise")
def test_a_product_into_a_temporary_has_numpys_bits():
    def products(z, w):
        return z * (w + 1), (w + 1) * z, (0.3 + 0.7j) * (w + 1)

    z, w = noise(40_000, complex) / 7, noise(40_001, complex)[1:] / 3
    for got, expected in zip(tc.fuse(products)(z, w), products(z, w), strict=True):
        assert_same_bits(got, expected)


def edit(z):
    w = np.zeros(z.shape, z.dtype)
    w[1:] = 2 - 1j
    w[z.real > 50] = 1j
    w.imag[::2] += np.real(z)[::2]
    w += z.conj() * np.complex128(3j)
    return w + z[0]


def blend(a):
    b = (a.astype(np.uint16) * 77 + a[::-1] * 3) >> 2
    a = a * a - 5
    a += b
    return np.where(a > 9, a // 3, ~a)


FUNCTIONS = [
    (edit, "FD"),
    (lambda z: np.where(z == z[::-1], 1j, -z * z.imag) - z**2, "FD"),
    (lambda x: (x + 1j) * np.conj(x.astype(np.complex64)), "?bHlefdD"),
    (blend, "BH"),
    (lambda a: np.clip(abs(a - 50) * 3, 2, 99) % 7 << 5, "bBhHL"),
    (lambda x: np.sqrt(x / 7) * 0.1 + x**2 - np.maximum(x, x[0]), "e"),
    (lambda x: ((x > 9) == (x > 50)) + (x > 70) * (x < 80), "B"),
]


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(("function", "dtypes"), FUNCTIONS)
def test_numpys_bits(function, dtypes, cpu_backend):
    for x in (noise(count, dtype) for count in (3, 100, 5003) for dtype in dtypes):
        assert_same_bits(tc.fuse(function)(x), function(x), [x])


@pytest.mark.parametrize(("function", "dtypes"), FUNCTIONS[1:])
def test_one_pass(function, dtypes):
    assert heading(function, noise(5003, dtypes[-1])).startswith("1 pass")


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    ("function", "dtype"),
    [
        (lambda x: x * 1000 * 1000 + 1, "e"),
        (lambda x: (x * 1e6).astype(np.float16), "d"),
        (lambda x: (x + 1) // (x - x), "B"),
        (lambda z: np.log(z * 0) + 1 / (z - z), "D"),
        (lambda z: (z * 1e300).astype(np.complex64), "D"),
        (lambda z: z.astype(float), "F"),
    ],
)
def test_numpys_warnings(function, dtype):
    for x in (noise(count, dtype) for count in (5, 3000)):
        expected = outcome_of(function, x)[1]
        assert outcome_of(tc.fuse(function), x)[1] == expected != []


@pytest.mark.parametrize("source", "fd")
@pytest.mark.parametrize("target", "bBhHiIlL")
def test_casts_from_reals_to_integers(source, target, cpu_backend):
    def cast(x):
        return (x * 1).astype(target)

    usual = np.linspace(-70_000.5, 70_000.5, 3001)
    for odd in (0.99, -(2.0**31) - 0.5, -(2.0**31) - 1, 2.0**31, -(2.0**63), 2.0**63, np.nan):
        x = np.append(usual, odd).astype(source)
        (got, warnings), (expected, numpys) = (outcome_of(f, x) for f in (tc.fuse(cast), cast))
        assert_same_bits(got, expected, [x])
        assert warnings == numpys


@pytest.mark.skipif(not IS_X86, reason="NumPy casts elsewhere")
def test_brightening_an_image_is_one_pass():
    def brighten(image):
        return np.clip(image * 1.2 + 10, 0, 255).astype(np.uint8)

    assert heading(brighten, noise(5003, "B")) == "1 pass, 0 breaks"


class OtherDtypesWriter(Writer):
    """Its arrays mostly have these dtypes, which other programs seldom meet."""

    def __init__(self, seed):
        super().__init__(seed)
        self.is_whole, self.shape = False, self.pick(SMALL + MEDIUM)
        self.usual = self.pick(["c16", "c16", "c8", "f2", "f2", "u1", "i1", "u2", "i2", "u8"])
        self.templates = WHOLE + EXACT + 2 * (
            "E.imag", "E.conj()", "np.conj(E)", "np.real(E)", "(E * (0.3 - 2j))", "(1j - E)",
            "(E / np.complex64(3 + 1j))", "(E * np.float16(0.1))", "E.astype('u1')",
        )  # fmt: skip

    def setup(self, oddness):
        return re.sub("'f[48]'", repr(self.usual), super().setup(oddness))


@pytest.mark.skipif(not IS_X86, reason="elsewhere NumPy rounds complex quotients otherwise")
def test_random_programs(monkeypatch):
    monkeypatch.setattr(random_programs, "Writer", OtherDtypesWriter)
    failure = next(fuzzer.hunt(range(100)), None)
    assert failure is None, failure
