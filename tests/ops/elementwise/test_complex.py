"""Complex kernels: NumPy's bits where one formula gives them, and else the bound against mpmath."""

import itertools

import mpmath
import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.drop_in.recording import outcome_of
from tests.drop_in.watcher import watching
from tests.support import layouts, rational, samples, ulps
from tests.support.bits import assert_same_bits
from tests.support.table import cases_in, each
from trueno_cy._ops.elementwise.table import COMPLEX

CASES = cases_in(*COMPLEX)
ORACLES = {
    "abs": abs, "angle": mpmath.arg, "exp": mpmath.exp, "log": mpmath.log, "sqrt": mpmath.sqrt,
}  # fmt: skip
BOUNDED = [case for case in CASES if case.op.name in ORACLES]
each_complex = pytest.mark.parametrize("dtype", COMPLEX)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def joined(re, im, dtype):
    """Unlike `re + 1j * im`, this keeps infinities and the signs of zeros."""
    z = np.empty(np.broadcast(re, im).shape, dtype)
    z.real, z.imag = re, im
    return z.ravel()


def specials(dtype):
    sizes = np.array([0, 0.5, 3, np.inf, np.nan])
    parts = np.concatenate([sizes, -sizes[:-1]])
    return joined(parts[:, None], parts, dtype)


def noise(dtype, count, seed=0):
    return joined(*np.random.default_rng(seed).normal(0, 3, (2, count)), dtype)


def arguments(case, count=1001):
    """Ordinary numbers, and then every combination of special ones."""
    columns = [specials(t) if t.kind == "c" else np.array([False, True]) for t in case.inputs]
    grids = [grid.ravel() for grid in np.meshgrid(*columns)]
    usual = [noise(case.dtype, count, i) for i in range(case.op.arity)]
    usual = [z if t.kind == "c" else z.real > 0 for z, t in zip(usual, case.inputs, strict=True)]
    return samples.join(usual, grids)


def product(a, b):
    re = rational.fma(a.real, b.real, -(a.imag * b.imag))
    return joined(re, rational.fma(a.real, b.imag, a.imag * b.real), a.dtype)


def smith(a, b):
    """Each step is rounded. On Arm, NumPy's compiler fuses some."""
    steep = abs(b.real) < abs(b.imag)
    size, other = np.where(steep, b.imag, b.real), np.where(steep, b.real, b.imag)
    ratio = other / size
    scale = 1 / (size + other * ratio)
    re = np.where(steep, a.real * ratio + a.imag, a.real + a.imag * ratio) * scale
    im = np.where(steep, a.imag * ratio - a.real, a.imag - a.real * ratio) * scale
    return joined(re, im, a.dtype)


@each(CASES)
def test_numpys_values_and_special_values(case):
    arrays = arguments(case)
    expected = getattr(np, case.op.name)(*arrays)
    for backend in tc.available_backends():
        with tc.use_backend(backend):
            got = case(*arrays)
        if not case.op.possible_errors(case.dtype.name) and case not in BOUNDED:
            assert_same_bits(got, expected, arrays, backend)
        for ours, theirs in [(got.real, expected.real), (got.imag, expected.imag)] * case.is_number:
            size = np.maximum(*(np.nan_to_num(abs(x), posinf=0) for x in (expected, theirs)))
            tolerance = 8 * np.finfo(case.dtype).eps * size
            is_near = (abs(ours - theirs) <= tolerance) & (theirs != 0)
            # C99 leaves open the sign of what comes with a NaN.
            is_near |= np.isnan(arrays[-1]) & (abs(ours) == abs(theirs)) & (case.op.name == "sqrt")
            assert_same_bits(np.where(is_near, theirs, ours), theirs, arrays, backend)


@each_complex
def test_the_roundings_of_products_and_quotients(dtype, backend):
    a, b = noise(dtype, 300), noise(dtype, 300, 1)
    assert_same_bits(tc.divide(a, b), smith(a, b), [a, b])
    if backend != "sse2":
        assert_same_bits(tc.multiply(a, b), product(a, b), [a, b])
        assert_same_bits(tc.square(a), product(a, a), [a])


def hard_numbers(case, count=120):
    rng, info = np.random.default_rng(5), np.finfo(case.dtype)
    lowest, turn = info.minexp - info.nmant, rng.uniform(-4, 4, count)

    def scattered(low, high):
        signs = rng.choice([-1, 1], count)
        return np.ldexp(rng.uniform(1, 1.99, count) * signs, rng.integers(low, high, count))

    anywhere, edge = scattered(lowest, info.maxexp), np.log(info.max)
    parts = [
        (scattered(-4, 4), scattered(-4, 4)),
        (np.cos(turn), np.sin(turn)),
        (1 + scattered(-info.nmant, -4), scattered(-info.nmant, -2)),
        (scattered(lowest, info.minexp + 3), scattered(lowest, info.minexp + 3)),
        (rng.uniform(-1.1, 1.1, count) * edge, anywhere),
        (rng.uniform(1, 2.1, count) * edge, scattered(lowest, lowest // 2)),
    ]
    if case.op.name != "exp":
        parts += [(anywhere, anywhere * scattered(-4, -1)), (anywhere, anywhere[::-1])]
        parts += [(scattered(info.maxexp - 2, info.maxexp),) * 2]
    z = np.concatenate([joined(re, im, case.dtype) for re, im in parts])
    return z[z.imag != 0]  # mpmath's zero has no sign


def truth_of(values):
    fractions, exponents = zip(*map(mpmath.frexp, values), strict=True)
    high = np.array(fractions, float)
    low = np.array([x - y for x, y in zip(fractions, high, strict=True)], float)
    return ulps.Truth(high, low, np.array(exponents))


@each(BOUNDED)
def test_each_part_is_within_the_bound_of_mpmath(case):
    z = hard_numbers(case)
    with mpmath.workprec(200):
        exact = [ORACLES[case.op.name](mpmath.mpc(complex(x))) for x in z]
        truths = truth_of(x.real for x in exact), truth_of(x.imag for x in exact)
    for backend in tc.available_backends():
        with tc.use_backend(backend):
            got = case(z)
        for part, truth in zip((got.real, got.imag), truths, strict=True):
            errors = ulps.ulp_error(part, truth)
            assert errors.max() <= case.op.on_complex.ulp, (backend, z[errors.argmax()])


@each_complex
def test_quotients_do_not_overflow_on_the_way(dtype, backend):
    info = np.finfo(dtype)
    for size in (info.max / 2, info.max / 1e8, info.tiny * 1e8, 4 * info.smallest_subnormal):
        a, b = (joined(size * re, size * im, dtype) for re, im in [(2, 1), (2, -2)])
        np.testing.assert_allclose(tc.divide(a, b), [0.25 + 0.75j], 4 * info.eps)
    inverse = tc.reciprocal(joined(info.max, info.max, dtype))
    np.testing.assert_allclose(inverse.real * info.max, 0.5, 1e-5)


@each_complex
def test_the_sign_of_zero_chooses_the_side_of_a_branch_cut(dtype, backend):
    z = joined(-4, [0.0, -0.0], dtype)
    assert_same_bits(tc.sqrt(z), joined(0, [2, -2], dtype))
    assert_same_bits(tc.log(z).imag, np.array([np.pi, -np.pi], z.real.dtype))
    assert_same_bits(tc.angle(z, deg=True), np.angle(z, deg=True))


@each(CASES)
def test_the_same_bits_on_any_backend_beside_any_neighbours(case, threads):
    arrays = arguments(case)
    if case in BOUNDED:
        arrays = samples.join(arrays, [hard_numbers(case)])
    with tc.use_backend("scalar"):
        expected = case(*arrays)
    order = np.random.default_rng(0).integers(len(expected), size=20_001)
    for backend, piece in itertools.product(tc.available_backends(), (order, slice(1, 500))):
        with tc.use_backend(backend), threads(3):
            given = samples.take(arrays, piece)
            if backend != "sse2":
                assert_same_bits(case(*given), expected[piece], given, backend)


@each(case for case in CASES if case.op.possible_errors(case.dtype.name))
def test_numpys_warnings(case):
    name, info = case.op.name, np.finfo(case.dtype)
    values = specials(case.dtype)[:: 1 if case.op.arity == 1 else 3]
    values, wrong = [*values, *joined([info.max / 4, 1e4], 1, case.dtype)], []
    for chosen in itertools.product(values, repeat=case.op.arity):
        arrays = [np.full(4, value) for value in chosen]
        ours, theirs = (outcome_of(getattr(m, name), *arrays)[1] for m in (drop_in, np))
        ours, theirs = ([x for x in found if "underflow" not in x[1]] for found in (ours, theirs))
        wrong += [(chosen, ours, theirs)] * (ours != theirs)
    assert wrong == []


@each_complex
@pytest.mark.parametrize("layout", layouts.WRITABLE.values(), ids=layouts.WRITABLE)
@pytest.mark.parametrize("shape", [(5,), (3, 4, 19), (7, 1500)], ids=str)
def test_any_layout_with_no_fallback(dtype, layout, shape, threads):
    z = np.round(noise(dtype, np.prod(shape))).reshape(shape)  # whole, so every product is exact
    out = layout(z)
    with threads(3), watching() as watcher:
        drop_in.multiply(layout(z), layout(z.imag), out=out)
        drop_in.subtract(out, layout(z[..., :1]), out=out)
        drop_in.multiply(2 - 1j, out, out=out)
        assert_same_bits(drop_in.ascontiguousarray(out.T, dtype), out.T.astype(dtype))
    np.testing.assert_array_equal(out, (z * z.imag - z[..., :1]) * (2 - 1j))
    assert watcher.fallbacks == []


@each_complex
def test_casts(dtype, cpu_backend):
    for source in "?bBhHiIlLefdFD":
        x = specials(source) if source in "FD" else samples.special_values(source)
        assert_same_bits(tc.ascontiguousarray(x, dtype), x.astype(dtype), [x])
    z = specials(dtype)
    assert_same_bits(tc.logical_not(z), np.logical_not(z), [z])
    with pytest.warns(np.exceptions.ComplexWarning):
        assert_same_bits(drop_in.ascontiguousarray(z, float), z.real.astype(float))
    with pytest.warns(RuntimeWarning, match="overflow"):
        drop_in.negative(np.full(2000, 1e300j), out=np.empty(2000, np.complex64))


@pytest.mark.parametrize("value", [np.array([1 + 2j, -3j]), [1j], 2 - 1j, 3.0, np.int8([-1, 1])])
@pytest.mark.parametrize("name", ["real", "imag", "angle", "conj"])
def test_parts_have_numpys_types(name, value):
    got, expected = getattr(tc, name)(value), getattr(np, name)(value)
    assert type(got) is type(expected)
    np.testing.assert_allclose(got, expected, 1e-15, strict=True)
    assert np.shares_memory(got, value) == np.shares_memory(expected, value)


@pytest.mark.parametrize(
    "call",
    [
        tc.relu, tc.erf, tc.softmax, tc.nn.rms_norm, tc.nn.rope, tc.bincount,
        lambda z: tc.cdist(z, z), lambda z: tc.nn.attention(z, z, z),
    ],
)  # fmt: skip
def test_families_with_no_complex_kernel_decline(call):
    with pytest.raises((TypeError, ValueError)):
        call(noise(complex, 64).reshape(8, 8))
