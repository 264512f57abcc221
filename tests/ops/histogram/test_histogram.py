"""Histograms against NumPy's, and against plain comparisons with the edges."""

import warnings

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.ops.indexing.random_subscripts import assert_like
from tests.support.backends import CPU_BACKENDS
from tests.support.bits import assert_same_bits
from tests.support.guard import GuardedPage
from tests.support.layouts import LAYOUTS

EDGES = {
    "even": np.linspace(-0.7, 2.3, 301),
    "offset": np.linspace(1e6, 1e6 + 1, 40),
    "logarithmic": np.geomspace(1e-30, 1e30, 200),
    "from zero": np.r_[-1, 0, np.geomspace(1e-3, 10, 50)],
    "clustered": np.sort(np.random.default_rng(0).standard_cauchy(500)),
    "repeated": np.array([0, 1, 1, 1, 2, 3, 3]),
    "open": np.array([-np.inf, -1, 0.1, np.inf]),
    "huge": np.array([-1e308, -1e39, 0, 1e39, 1.7e308]),
    "subnormal": np.arange(9) * 5e-324,
    "one point": np.array([0.1, 0.1]),
    "many": np.linspace(0, 1, 20_001, dtype="f4"),
}


def ours(name, *arguments, **keywords):
    """Call a function, which must not fall back."""
    return getattr(tc, name)._attempt(*arguments, **keywords)


def around(edges, dtype):
    with np.errstate(over="ignore"):
        on = edges.astype(dtype)
        near = [on, np.nextafter(on, np.inf), np.nextafter(on, -np.inf), on[1:] / 2 + on[:-1] / 2]
    return np.concatenate([*near, np.array([np.nan, np.inf, -np.inf, 0, -0.0], dtype)])


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("name", EDGES)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_values_on_and_beside_the_edges(name, dtype):
    edges = EDGES[name]
    for x in (around(edges, dtype), np.tile(around(edges, dtype)[:900], 20)):
        wide = x.astype(float)
        bins = np.searchsorted(edges, wide[(wide >= edges[0]) & (wide <= edges[-1])], "right")
        expected = np.bincount(np.minimum(bins, edges.size - 1) - 1, minlength=edges.size - 1)
        for backend in CPU_BACKENDS:
            with tc.use_backend(backend):
                assert_same_bits(ours("histogram", x, edges)[0], expected)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_one_doubtful_value_among_clear_ones(cpu_backend, dtype):
    edges = np.histogram_bin_edges(np.empty(0, dtype), 97, (-3.3, 7.1))
    x = np.full((edges.size * 3, 64), 0.05, dtype)
    x[:, 17] = around(edges, dtype)[: len(x)]
    assert_like(ours("histogram", x, 97, (-3.3, 7.1)), np.histogram(x, 97, (-3.3, 7.1)))


@pytest.mark.parametrize("dtype", ["f4", "f8", "u1", "i1", ">i2", "i4", "u8"])
@pytest.mark.parametrize("size", [0, 1, 16, 70_001])
def test_like_numpy(threads, dtype, size):
    rng = np.random.default_rng(1)
    a = (abs(rng.normal(0, 30, size)) % 120 - 20 * ("u" not in dtype)).astype(dtype)
    whole = rng.integers(-9, 99, size)
    for bins, limits in ((10, None), (50, (0, 100)), ([-5, 0, 3, 40], None), (np.int8(3), (7, 7))):
        for weights in (None, whole, whole.astype("f4"), whole * (1 - 2j)):
            with threads(3):
                got = ours("histogram", a, bins, limits, weights=weights)
            assert_like(got, np.histogram(a, bins, limits, weights=weights))
    if size:
        assert_like(
            ours("histogram", a, "sturges", density=True), np.histogram(a, "sturges", density=True)
        )


@pytest.mark.parametrize("dtype", ["u2", "i2"])
def test_many_pixels(dtype):
    a = np.random.default_rng(2).integers(0, 1 << 16, (1100, 1000)).astype(dtype).T
    assert_like(ours("histogram", a, 256), np.histogram(a, 256))


@pytest.mark.parametrize("size", [0, 16, 40_000])
def test_grids_like_numpy(threads, size):
    rng = np.random.default_rng(3)
    points, weights = rng.normal(size=(size, 3)).astype("f4"), rng.integers(0, 9, size)
    x, y = points[:, 0], rng.integers(-3, 4, size, np.int16)
    uneven = np.array([-2, -0.1, 0, 3])
    for options in ({}, {"weights": weights}, {"density": size > 0, "weights": weights / 4}):
        with threads(3):
            for bins, limits in (
                (7, None),
                ((3, uneven), None),
                (uneven, None),
                (5, [(0, 1), None]),
            ):
                for pair in ((x, y), (x, y.astype(int))):
                    got = ours("histogram2d", *pair, bins, limits, **options)
                    assert_like(got, np.histogram2d(*pair, bins, limits, **options))
            for sample in (points, list(points.T), points[:, :1], x):
                got = ours("histogramdd", sample, 4, **options)
                assert_like(got, np.histogramdd(sample, 4, **options))


def test_sums_are_the_same_everywhere(threads):
    rng = np.random.default_rng(4)
    a, weights = rng.normal(size=(2, 150_001))
    first = tc.histogram(a, 20, weights=weights)[0]
    np.testing.assert_allclose(first, np.histogram(a, 20, weights=weights)[0], atol=1e-10)
    for backend in CPU_BACKENDS:
        for count in (1, 2, 5):
            with tc.use_backend(backend), threads(count):
                assert_same_bits(tc.histogram(a, 20, weights=weights)[0], first)
    for layout in LAYOUTS.values():
        assert_same_bits(ours("histogram", layout(a), 20, weights=layout(weights))[0], first)


@pytest.mark.parametrize("side", ["start", "end"])
def test_values_beside_an_unreadable_page(cpu_backend, side):
    page = GuardedPage()
    for size in (1, 15, 63, 64, 65, 130):
        a = page.holding(np.arange(size, dtype="f4") % 7, side)
        for bins in (3, [0, 1, 5]):
            assert_like(ours("histogram", a, bins), np.histogram(a, bins))


def outcome(function, arguments, keywords):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = repr(function(*arguments, **keywords))
        except (TypeError, ValueError) as error:
            result = error
    return result, [str(warning.message) for warning in caught]


@pytest.mark.parametrize(
    ("name", "arguments", "keywords", "words"),
    [
        ("histogram", ([1, np.nan],), {}, "the data's range"),
        ("histogram", ([1], 0), {}, "must be positive"),
        ("histogram", ([1], [2, 1]), {}, "must not fall"),
        ("histogram", ([1], 3, (2, 1)), {}, "range"),
        ("histogram", ([1], 2.5), {}, "must be an integer"),
        ("histogram", ([1],), {"weights": [1, 2]}, "weights has shape"),
        ("histogram", ([1], "auto"), {"weights": [1]}, "weighted"),
        ("histogram2d", ([1], [1, 2]), {}, "one length"),
        ("histogram2d", ([1], [1], 0), {}, "must be positive"),
        ("histogram2d", ([1], [1], [[2, 1], [1, 2]]), {}, "must not fall"),
        ("histogram2d", ([1], [np.inf]), {}, "not finite"),
        ("histogramdd", (np.ones((2, 3)), (1, 2)), {}, "bins has 2 entries"),
        ("histogramdd", (np.ones((2, 1)), 2.5), {}, "must be an integer"),
        ("histogram", ([], 2), {"density": True}, None),
        ("histogram", ([True],), {}, None),
        ("histogram", ([0, 1], [0, 0.5, 1]), {"weights": [np.inf, 1]}, None),
        ("histogram", ([2**60 + 1], [2**60, 2**60 + 1, 2**60 + 2]), {}, None),
        ("histogram", ([1, 1], [0, 2]), {"weights": [2**60, 1]}, None),
        ("histogram", ([1], [0, np.nan, 2]), {}, None),
        ("histogram2d", ([], []), {"density": True}, None),
    ],
)
def test_mistakes_and_odd_cases(name, arguments, keywords, words):
    expected, warned = outcome(getattr(np, name), arguments, keywords)
    swapped = outcome(getattr(drop_in, name), arguments, keywords)
    assert (repr(swapped[0]), swapped[1]) == (repr(expected), warned)
    got = outcome(getattr(tc, name), arguments, keywords)[0]
    assert isinstance(got, type(expected))
    assert got == expected if words is None else words in str(got)


def test_other_array_types():
    with pytest.raises(TypeError, match="masked array"):
        tc.histogram(np.ma.array([1, 2], mask=[0, 1]))
    assert_like(tc.histogram(pytest.importorskip("pandas").Series([1, 4])), np.histogram([1, 4]))
    lazy = pytest.importorskip("dask.array").arange(6, chunks=2)
    assert tc.histogram(lazy, 2, (0, 6))[0].compute().tolist() == [3, 3]
