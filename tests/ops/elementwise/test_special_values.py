"""Zeros, infinities and NaN in the rows that have an error bound, and values known by heart."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.support import checks, samples, ulps
from tests.support.bits import assert_same_bits
from tests.support.table import ROWS, VARIANTS, case_of, each
from trueno_cy._ops.elementwise.table import OPS, REAL, SECTIONS

REFERENCE_ERROR = 16  # in ULP: the reference has no more precision than the result
each_real = pytest.mark.parametrize("dtype", REAL)


def assert_special_values(case, arrays):
    got, expected = case(*arrays), checks.reference(case, arrays)
    info = np.finfo(case.dtype)
    truth = ulps.Truth.of(expected.astype(np.float64))
    checks.assert_within_bound(case, got, truth, arrays, REFERENCE_ERROR)
    assert_same_bits(np.isinf(got), np.isinf(expected), arrays, "infinities")

    # An underflow may be an ULP or two from the reference's; a zero by definition may not.
    subnormal = np.any([np.abs(a) == info.smallest_subnormal for a in arrays], axis=0)
    singular = np.any([(a == 0) | ~np.isfinite(a) for a in arrays], axis=0)
    assert not got[(expected == 0) & (singular | ~subnormal)].any()

    signed = ~np.isnan(expected)
    if case.op in SECTIONS["Activations"]:  # the zero that ends the left tail has either sign
        signed &= ~((expected == 0) & (arrays[0] < 0))
    arrays = samples.take(arrays, signed)
    assert_same_bits(np.signbit(got[signed]), np.signbit(expected[signed]), arrays, "sign bits")


@each(case for case in VARIANTS if not case.is_exact and case.op.name != "lerp")
def test_special_values_match_numpy_and_scipy(case, backend):
    assert_special_values(case, samples.special(case))


@each_real
@pytest.mark.parametrize("exponent", [np.inf, -np.inf, np.nan, -0.0, 2.0**70, -(2.0**31)])
def test_power_with_a_special_scalar_exponent(exponent, dtype, backend):
    case = case_of("power_uniform", dtype)._replace(scalars=(exponent,))
    assert_special_values(case, samples.special(case))


@each_real
def test_power_of_one_half_is_the_square_root(dtype, backend):
    (x,) = samples.mixed(case_of("sqrt", dtype), 2000)
    with np.errstate(invalid="ignore"):
        expected = np.sqrt(x)
    assert_same_bits(tc.power(x, 0.5), expected, [x])


@each_real
def test_lerp_passes_nan_on(dtype, backend):
    a, b, t = np.where(np.eye(3), np.nan, 0.25).astype(dtype)
    assert np.isnan(tc.lerp(a, b, t)).all()


@each_real
@pytest.mark.parametrize(
    ("name", "value"), [("relu", 0), ("sigmoid", 0.5), ("gelu", 0), ("gelu_tanh", 0), ("swish", 0)]
)
def test_activations_at_zero(name, value, dtype, backend):
    assert_same_bits(case_of(name, dtype)(np.zeros(37, dtype)), np.full(37, value, dtype))


@each_real
def test_default_parameters(dtype, backend):
    x = np.array([-2, 3], dtype)
    np.testing.assert_allclose(tc.leaky_relu(x), [-0.02, 3], rtol=1e-6)
    np.testing.assert_allclose(tc.elu(x), [-0.8646647168, 3], rtol=1e-6)
    np.testing.assert_allclose(tc.gelu(x), [-0.0455002639, 2.9959503059], rtol=1e-6)
    assert_same_bits(tc.gelu(x, approximate="none"), tc.gelu(x))
    assert_same_bits(tc.gelu(x, "tanh"), tc.gelu(x, approximate="tanh"))
    assert_same_bits(tc.leaky_relu(x, 0.5), np.array([-1, 3], dtype))
    assert_same_bits(tc.elu(x, 0.5), tc.elu(x, alpha=0.5))


@each(case for row in ROWS for case in (row, case_of(row.op.name, row.op.real_dtypes[-1])))
def test_no_floating_point_warnings(case, backend, recwarn):
    arrays = samples.special(case)
    with np.errstate(all="warn"):
        case(*arrays)
    assert not recwarn.list


@pytest.mark.parametrize("dtype", ["float16", "longdouble", "complex64", "int8"])
def test_no_floating_point_warnings_from_other_dtypes(dtype, recwarn):
    x = np.array([0, 1, 100], dtype)
    with np.errstate(all="warn"):
        tc.divide(x, np.zeros_like(x))
        tc.log(x)
        tc.exp(x)
    assert not recwarn.list


def test_no_floating_point_warnings_from_casts(recwarn):
    out = np.zeros(3, np.float32)
    with np.errstate(all="warn"):
        assert np.isinf(tc.add(out, 1e300)).all()
        assert np.isinf(tc.negative(np.full(3, 1e300), out=out)).all()
        assert np.isinf(tc.negative(np.full(3, 1e300), out=np.zeros(3, np.float16))).all()
    assert not recwarn.list


def test_the_table_keeps_within_the_promised_bounds():
    promised = {"exp": 1, "log": 1, "erfc": 4, "mish": 8}
    for op in OPS.values():
        assert op.ulp <= promised.get(op.name, 4 if op in SECTIONS["Activations"] else 2), op.name
    exact = "add subtract multiply divide sqrt fma floor ceil rint trunc"
    assert not any(OPS[name].ulp for name in exact.split())
