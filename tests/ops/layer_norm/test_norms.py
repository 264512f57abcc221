"""`rms_norm` and `layer_norm` against their formulas, at every scale and in every layout."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.support import formulas
from tests.support.backends import CPU_BACKENDS
from tests.support.bits import assert_same_bits
from tests.support.formulas import each_dtype, normal
from tests.support.guard import GuardedPage
from tests.support.layouts import LAYOUTS, WRITABLE
from trueno_cy.nn import layer_norm, rms_norm

each_norm = pytest.mark.parametrize("norm", [rms_norm, layer_norm], ids=lambda f: f.__name__)
WIDTHS = (1, 2, 3, 7, 8, 31, 32, 33, 100, 576, 1024, 1025, 5000)
LONG = 2**17 + 77  # threads share such a row


def vectors(norm, width, dtype=np.float32):
    return [normal(width, dtype, seed) for seed in range(1, 2 if norm is rms_norm else 3)]


def assert_accurate(norm, x, eps=1e-5):
    if x.dtype == np.float64 and np.finfo(np.longdouble).nmant < 63:
        pytest.skip("there is no wider dtype")
    got, expected = norm(x, eps=eps), getattr(formulas, norm.__name__)(x, eps=eps)
    assert (got.dtype, got.shape) == (x.dtype, x.shape)
    info = np.finfo(x.dtype)
    size = np.maximum(np.abs(expected), 1 if norm is layer_norm else info.tiny)
    assert (np.abs(got - expected) / size).max() <= 32 * info.eps


@each_norm
@each_dtype
def test_widths(backend, norm, dtype):
    for width in WIDTHS:
        x, terms = normal((2, 3, width), dtype), vectors(norm, width, dtype)
        assert_accurate(norm, x)
        expected = getattr(formulas, norm.__name__)(x, *terms)
        assert np.abs(norm(x, *terms) - expected).max() <= 128 * np.finfo(dtype).eps


def test_a_bias_needs_no_weight(backend):
    x, bias = normal((3, 70)), normal(70, seed=1)
    assert_same_bits(layer_norm(x, bias=bias), layer_norm(x) + bias)


@each_norm
@each_dtype
@pytest.mark.parametrize("eps", [0, 1e-40, 1e-5, 1e30])
def test_every_scale(backend, norm, dtype, eps):
    info = np.finfo(dtype)
    exponents = np.linspace(info.minexp - 15, info.maxexp - 4, 60).astype(int)[:, None]
    for offset in (0, 7):
        assert_accurate(norm, np.ldexp(normal(67, dtype) + offset, exponents), eps)
    assert_accurate(norm, np.array([info.max, info.max, -info.max, 1e9, info.max], dtype), eps)


@each_dtype
@pytest.mark.parametrize("width", [4, 576, 3000])
def test_a_large_mean_does_not_cancel(backend, dtype, width):
    means = np.geomspace(0.3, 0.1 / np.finfo(dtype).eps, 30)[:, None]
    assert_accurate(layer_norm, (normal((30, width)) + means).astype(dtype))
    for size in (1e-30, 0.1, 1e30):
        nearly_constant = np.full(width, size, dtype)
        nearly_constant[-1] = np.nextafter(nearly_constant[-1], 0)
        assert_accurate(layer_norm, nearly_constant, eps=0)


def test_small_elements_beside_huge_ones(backend):
    assert_accurate(rms_norm, np.float32([1e20, 1e-15, -3e-17]))


@each_norm
@each_dtype
def test_long_rows(norm, dtype):
    x = np.full((2, 2**20), 0.1, dtype)
    x[0, ::2], x[1] = -0.3, normal(2**20) + 1000
    assert_accurate(norm, x)


def test_known_faults(backend):
    got = layer_norm(np.float32([50000, 50001, 50002, 50003]))
    np.testing.assert_allclose(got, [-1.3416, -0.4472, 0.4472, 1.3416], atol=5e-5)
    for norm in (rms_norm, layer_norm):
        np.testing.assert_allclose(norm(np.float32([1e20, -1e20])), [1, -1], rtol=2e-7)


@each_dtype
@pytest.mark.parametrize("width", [1, 3, 577, 2049])
def test_constant_rows(backend, dtype, width):
    info = np.finfo(dtype)
    values = np.array([0, 0.1, -1e10 / 3, 1e25, info.max, info.smallest_subnormal], dtype)
    x = np.repeat(values[:, None], width, 1)
    for eps in (1e-5, 1e-300):
        assert not layer_norm(x, eps=eps).any()
        assert not rms_norm(x[0], eps=eps).any()
    assert np.isnan(layer_norm(x, eps=0)).all()
    assert np.isnan(rms_norm(x[0], eps=0)).all()


@each_norm
def test_nan_and_inf_stay_in_their_rows(backend, norm):
    x = normal((4, 40))
    x[0, 39], x[1, 0], x[2, :2] = np.nan, np.inf, (np.inf, -np.inf)
    with np.errstate(invalid="ignore"):
        expected = getattr(formulas, norm.__name__)(x)
    np.testing.assert_allclose(norm(x), expected, atol=1e-6)


@each_norm
@each_dtype
def test_same_bits_on_every_backend_thread_count_and_batch(norm, dtype, threads):
    for width in (*WIDTHS, LONG):
        x, terms = (
            normal((max(50_000 // width % 999, 3), width), dtype),
            vectors(norm, width, dtype),
        )
        x[1] += 1000
        x[2] *= np.finfo(dtype).max / 10
        with tc.use_backend("scalar"), threads(1):
            expected = norm(x, *terms)
        for backend in set(CPU_BACKENDS) - {"sse2"}:
            with tc.use_backend(backend), threads(3):
                assert_same_bits(norm(x, *terms), expected)
                assert_same_bits(norm(x[1], *terms), expected[1])


@each_norm
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(3, 4, 5), (3, 40, 70), (2, LONG)], ids=str)
def test_layouts_give_the_same_bits(norm, layout, shape):
    inputs = [normal(shape) + 3, *vectors(norm, shape[-1])]
    expected = norm(*inputs)
    assert_same_bits(norm(*map(LAYOUTS[layout], inputs)), expected)
    assert_same_bits(norm(LAYOUTS[layout](inputs[0]), *inputs[1:]), expected)
    if layout in WRITABLE:
        out = WRITABLE[layout](inputs[0])
        assert norm(out, *inputs[1:], out=out) is out
        assert (out == expected).all()


@each_norm
def test_broadcast_inputs(backend, norm):
    for x in (np.broadcast_to(normal(70), (5, 70)), np.broadcast_to(normal((5, 1)), (5, 70))):
        assert_same_bits(norm(x), norm(x.copy()))


@each_norm
def test_out_may_overlap_an_input(backend, norm):
    x = normal((6, 70))
    for part, place in [(np.s_[1:], np.s_[:-1]), (np.s_[:-1], np.s_[1:]), (np.s_[::-1], np.s_[:])]:
        y = x.copy()
        assert_same_bits(norm(y[part], out=y[place]), norm(x[part]))
    y = x.copy()
    assert_same_bits(norm(y, y[0], out=y), norm(x, x[0]))


@each_norm
def test_dtypes(backend, norm):
    x, weight = normal((3, 10), np.float16), normal(10, np.float16, 1)
    single = norm(x.astype(np.float32), weight.astype(np.float32))
    assert_same_bits(norm(x, weight), single.astype(np.float16))
    assert_same_bits(
        norm(x.astype(np.float32), weight, np.float64(1e-5) if norm is rms_norm else None), single
    )
    assert_same_bits(norm(x, weight.astype(float)), norm(x.astype(float), weight.astype(float)))
    assert_same_bits(norm([1, 2, 4]), norm(np.array([1.0, 2, 4])))
    for shape in [(0,), (0, 4), (4, 0)]:
        assert_same_bits(norm(np.ones(shape, np.float32)), np.ones(shape, np.float32))


@each_norm
def test_masked_elements_are_left_out(norm):
    x = np.ma.masked_array(normal((4, 9)), np.tri(4, 9, -1, bool))
    x[3] = np.ma.masked
    x.data[x.mask] = np.nan
    terms = vectors(norm, 9)
    got = norm(x, *terms)
    assert got.dtype == np.float32
    np.testing.assert_array_equal(got.mask, x.mask)
    for row in range(3):
        assert_same_bits(got.data[row, row:], norm(x.data[row, row:], *(t[row:] for t in terms)))


@each_norm
@each_dtype
@pytest.mark.parametrize("side", ["start", "end"])
def test_nothing_is_touched_beyond_an_array(cpu_backend, norm, dtype, side):
    pages = [GuardedPage() for _ in range(4)]
    for width in range(1, 140):
        arrays = [normal(width, dtype) + width % 3, *vectors(norm, width, dtype)]
        inputs = [page.holding(x, side) for page, x in zip(pages, arrays, strict=False)]
        assert_same_bits(norm(*inputs, out=pages[3].array(dtype, width, side)), norm(*arrays))


@each_norm
@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"x": np.ones(())}, tc.ShapeError, "x must have an axis"),
        ({"x": np.ones((3, 4), complex)}, TypeError, "x has dtype complex128"),
        ({"weight": np.ones(3)}, tc.ShapeError, r"weight must have shape \(4,\)"),
        ({"weight": np.ones((1, 4))}, tc.ShapeError, r"weight must have shape \(4,\)"),
        ({"weight": np.ma.ones(4)}, TypeError, "weight is a masked array"),
        ({"eps": -1e-5}, tc.InvalidInputError, "eps must be finite and not negative"),
        ({"eps": np.nan}, tc.InvalidInputError, "eps must be finite and not negative"),
        ({"eps": None}, TypeError, "eps must be a real scalar"),
        ({"out": np.ones((4, 3))}, tc.ShapeError, "out has shape"),
        ({"out": np.ones((3, 4), int)}, TypeError, "cannot cast"),
        ({"axis": 0}, TypeError, "axis"),
    ],
)
def test_bad_arguments(norm, changes, error, message):
    out = np.zeros((3, 4))
    with pytest.raises(error, match=message):
        norm(**{"x": normal((3, 4), float), "out": out} | changes)
    assert not out.any()


def test_a_bad_bias():
    with pytest.raises(tc.ShapeError, match=r"layer_norm: bias must have shape \(4,\)"):
        layer_norm(np.ones(4), np.ones(4), np.ones(5))


def test_an_eps_beyond_every_float_is_named():
    with pytest.raises(OverflowError, match="rms_norm: eps is too large"):
        tc.nn.rms_norm(np.ones(3), eps=10**400)
