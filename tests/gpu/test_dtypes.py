"""Narrow, boolean and complex device arrays."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.gpu.counting import driver_calls
from tests.gpu.transfers import no_transfers
from tests.support.bits import assert_same_bits
from trueno_cy._array.dtypes import ALL_DTYPES, COMPLEX_DTYPES
from trueno_cy.gpu import asarray

pytestmark = pytest.mark.usefixtures("gpu")

NEW = ["int8", "uint8", "int16", "uint16", "uint64", "float16", "complex64", "complex128"]


def sample(dtype, seed=0):
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (9, 35), dtype, endpoint=True)
    real, imaginary = rng.normal(0, 9, (2, 9, 35))
    return (
        real + 1j * imaginary if dtype.kind == "c" else real > 0 if dtype.kind == "b" else real
    ).astype(dtype)


@pytest.mark.parametrize("dtype", NEW)
@pytest.mark.parametrize(
    "call",
    [
        lambda x, y: x + y,
        lambda x, y: -x[:, 1::2],
        lambda x, y: 3 - y,
        lambda x, y: x[0] == y.T.T,
        lambda x, y: x + y.real,
    ],
)
def test_one_launch_gives_numpys_bits(call, dtype):
    x, y = sample(dtype), sample(dtype, 1)
    on_device = asarray(x), asarray(y)
    assert_same_bits(call(*on_device).get(), call(x, y))
    assert driver_calls(lambda: call(*on_device)) == (1, 0)


@pytest.mark.parametrize("first", ALL_DTYPES, ids=str)
def test_every_pair_of_dtypes_is_promoted_in_the_load(first):
    x = sample(first)
    for y in (sample(second, 1) for second in ALL_DTYPES):
        with np.errstate(over="ignore"):
            assert_same_bits((asarray(x) + asarray(y)).get(), x + y)
            assert_same_bits((asarray(x)[:, 1:] + asarray(y)[:, :1]).get(), x[:, 1:] + y[:, :1])
        if {first.kind, y.dtype.kind} != {"i", "u"} or np.result_type(x, y).kind != "f":
            assert_same_bits((asarray(x) != asarray(y)).get(), x != y)


def test_comparisons_of_bools_and_beyond_a_range():
    x, small = sample("float32"), sample("uint8")
    for call in (
        lambda a: (a > 0) == (a > 1),
        lambda a: (a > 0) < (a < 1),
        lambda a: (a > 0) * (a < 9),
    ):
        assert_same_bits(call(asarray(x)).get(), call(x))
    for limit in (3, 300, 4, -1):
        assert_same_bits((asarray(small) > limit).get(), small > limit)
    assert (asarray(small) + 255).get()[0, 0] == (int(small[0, 0]) + 255) % 256
    with pytest.raises(OverflowError, match="uint8"):
        asarray(small) + 256


def test_float16_keeps_the_first_of_two_zeros():
    x, y = np.array([[0.0, -0.0], [-0.0, 0.0]], np.float16)
    fused = tc.fuse(lambda a, b: -np.maximum(a, b))
    assert_same_bits(np.minimum(asarray(x), asarray(y)).get(), tc.minimum(x, y))
    assert_same_bits(fused(asarray(x), asarray(y)).get(), -tc.maximum(x, y))


def formula(x, y):
    x[1:] += (x[:-1] - y[1:]) * 3
    return (x + y) ** 2 - np.abs(y), x == y


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float16", "complex64"])
def test_a_fused_kernel_rounds_or_wraps_at_each_step(dtype):
    x, y = sample(dtype), sample(dtype, 1)
    on_device, fused = (asarray(x), asarray(y)), tc.fuse(formula)
    with no_transfers():
        results = fused(*on_device)
    x[1:] = tc.add(x[1:], tc.multiply(tc.subtract(x[:-1], y[1:]), 3))
    assert_same_bits(results[0].get(), tc.subtract(tc.square(tc.add(x, y)), tc.abs(y)))
    assert_same_bits(results[1].get(), x == y)
    assert driver_calls(lambda: fused(*on_device))[0] == 3  # into a temporary, back, and the rest


@pytest.mark.parametrize("dtype", COMPLEX_DTYPES, ids=str)
def test_complex_views_moves_and_casts(dtype):
    z = sample(dtype)
    on_device = asarray(z)
    for a in (z, on_device):
        a.real[0], a.imag[:, 1] = 1.5, a.real[:, 2]
        a[2, ::3] = 2 - 1j
    for call in (
        lambda a: a.conj(),
        lambda a: a**2 if isinstance(a, tc.gpu.DeviceArray) else tc.square(a),
        lambda a: a.T.copy(),
        lambda a: np.imag(a) - a.real.imag,
        lambda a: a.take([3, 1], 1),
        lambda a: a.astype(bool),
        lambda a: a.astype(np.complex64).astype(np.complex128),
        lambda a: a.real.astype(np.int16).astype(dtype),
        lambda a: np.where(a.real > 0, a, 1j),
    ):
        assert_same_bits(call(on_device).get(), call(z))
    assert complex(on_device[2, 0]) == 2 - 1j
    for _ in range(2):
        with pytest.warns(np.exceptions.ComplexWarning):
            assert_same_bits(on_device.astype(z.real.dtype).get(), z.real)


@pytest.mark.parametrize(
    "call",
    [
        tc.sum,
        tc.mean,
        tc.std,
        tc.max,
        tc.cumsum,
        tc.softmax,
        tc.tanh,
        lambda z: z @ z.T,
        lambda z: tc.dot(z[0], z[1]),
    ],
)
def test_other_functions_refuse_complex_numbers(call):
    with pytest.raises(TypeError, match="complex"):
        call(asarray(sample("complex64")))
