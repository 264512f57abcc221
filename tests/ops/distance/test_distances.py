"""`cdist` against SciPy and against extended precision."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import distance

import trueno_cy as tc
from tests.support.bits import assert_same_bits
from tests.support.layouts import LAYOUTS
from tests.support.signals import METRICS, WIDE, check_distances, each_metric, each_real, noise

layouts = st.sampled_from(list(LAYOUTS.values()))
dtypes = st.sampled_from(["f4", "f4", "f8", "f2", "i8", "u1", "?"])
needs_range = pytest.mark.skipif(np.finfo(WIDE).maxexp == 1024, reason="long double is double")


@settings(max_examples=6 * settings().max_examples)
@given(
    st.sampled_from(METRICS),
    st.tuples(st.integers(0, 40), st.integers(0, 70)),
    st.integers(0, 70) | st.sampled_from([511, 512, 513, 1100]),
    st.tuples(dtypes, dtypes),
    st.tuples(layouts, layouts),
)
def test_any_shape_dtype_and_layout(metric, counts, depth, kinds, forms):
    a, b = (forms[i](noise((counts[i], depth), kinds[i], i)) for i in (0, 1))
    got, expected = tc.cdist(a, b, metric), distance.cdist(a.astype(float), b.astype(float), metric)
    assert got.dtype == (np.float32 if np.result_type(a, b) == np.float32 else np.float64)
    bound = 32 * np.finfo(got.dtype).eps + depth * np.finfo(float).eps
    np.testing.assert_allclose(got, expected, bound, bound * (metric == "cosine"))


@each_real
@pytest.mark.parametrize("metric", ["sqeuclidean", "cityblock"])
def test_every_edge_of_a_tile(cpu_backend, dtype, metric):
    """Small integers make every sum exact, so the results must be equal."""
    points = np.random.default_rng(0).integers(-9, 9, (700, 520)).astype(dtype)
    shapes = [(1 + m % 14, m, 3) for m in range(1, 140)] + [(7, 20, d) for d in range(1, 70)]
    shapes += [(700, 1, 130), (1, 700, 130), (500, 3, 520), (170, 90, 520), (300, 700, 2)]
    for n, m, depth in shapes:
        a, b = points[:n, :depth], points[-m:, :depth]
        np.testing.assert_array_equal(tc.cdist(a, b, metric), distance.cdist(a, b, metric))


@each_real
@each_metric
def test_far_from_the_origin_and_in_many_dimensions(cpu_backend, dtype, metric):
    check_distances(noise((7, 5), dtype) + 30_000, noise((20, 5), dtype) + 30_000, metric)
    check_distances(noise((2, 30_000), dtype), noise((3, 30_000), dtype), metric)
    # Equal terms round alike, so that their errors do not cancel.
    check_distances(np.full((1, 100_000), 0.1, dtype), np.full((1, 100_000), -0.33, dtype), metric)


@needs_range
@each_real
@each_metric
@pytest.mark.parametrize("depth", [2, 600])
def test_no_overflow_or_underflow_on_the_way(backend, dtype, metric, depth):
    limits = np.finfo(dtype)
    exponents = np.linspace(limits.minexp - limits.nmant + 2, limits.maxexp - 9, 23).astype(int)
    a, b = (np.ldexp(noise((23, depth), dtype, seed), exponents[:, None]) for seed in (0, 1))
    with np.errstate(invalid="ignore"):
        check_distances(a, b, metric)
        # A huge coordinate that two points share must not hide a tiny one that they do not.
        a[:, 0] = b[:, 0] = limits.max
        check_distances(a, b[:3], metric)


def test_known_values():
    assert tc.cdist(np.float32([[3e20, 4e20]]), np.float32([[0, 0]])) == pytest.approx(5e20)
    assert tc.cdist([[3e-200, 4e-200]], [[0, 0]]) == pytest.approx(5e-200, abs=0)
    assert tc.cdist([[1, 0]], [[2, 0], [0, 3], [-4, 0]], "cosine").tolist() == [[0, 1, 2]]


@each_real
@each_metric
@pytest.mark.parametrize("scale", [1e-10, 1, 1e30])
def test_equal_rows_give_exactly_zero(backend, dtype, metric, scale):
    for depth in (3, 600):
        points = noise((20, depth), dtype) * dtype(scale)
        distances = tc.cdist(points, np.asfortranarray(points), metric)
        assert_same_bits(distances.diagonal(), np.zeros(20, dtype))
        assert_same_bits(distances, distances.T)


@each_real
@each_metric
@pytest.mark.parametrize("depth", [2, 600])
def test_special_values_flow_as_in_scipy(backend, dtype, metric, depth):
    points = np.zeros((5, depth), dtype)
    points[:, 1] = [0, 2, np.nan, np.inf, -np.inf]
    expected = distance.cdist(points, points, metric).astype(dtype)
    assert_same_bits(tc.cdist(points, points, metric), expected)


@each_real
@each_metric
@pytest.mark.parametrize("depth", [3, 70, 600])
def test_a_distance_does_not_depend_on_the_other_rows(backend, dtype, metric, depth):
    a, b = noise((13, depth), dtype), noise((37, depth), dtype)
    a[2] *= np.finfo(dtype).tiny
    a[3] *= np.finfo(dtype).max / 1e4
    b[5] *= np.finfo(dtype).tiny
    b[6], b[7, 0] = a[0], np.nan
    whole = tc.cdist(a, b, metric)
    assert_same_bits(tc.cdist(b, a, metric), whole.T)
    for i, j in [(0, 6), (2, 5), (3, 1), (12, 36)]:
        assert_same_bits(tc.cdist(a[[i]], b[[j]], metric)[0, 0], whole[i, j])
        assert_same_bits(tc.cdist(a, b[[j]], metric)[:, 0], whole[:, j])


def test_the_order_of_a_sum_is_the_documented_one():
    a, b = noise((7, 100), np.float32), noise((20, 100), np.float32)
    chains = np.zeros((4, 7, 20), np.float32)
    for k in range(100):
        chains[k // 32] = np.square((a[:, None, k] - b[:, k]).astype(WIDE)) + chains[k // 32]
    with tc.use_backend("scalar"):
        assert_same_bits(tc.cdist(a, b), np.sqrt(sum(chains)))


def test_out():
    a, b = noise((20, 20), np.float32), noise((20, 20), np.float32, 1)
    for layout in set(LAYOUTS) - {"read_only"}:
        out = LAYOUTS[layout](np.zeros((20, 20), np.float32))
        assert tc.cdist(a, b, out=out) is out
        assert_same_bits(out.astype(np.float32), tc.cdist(a, b))
    assert_same_bits(tc.cdist(a, b, out=np.empty((20, 20))), tc.cdist(a.astype(float), b))
    expected = tc.cdist(a, b)
    assert_same_bits(tc.cdist(a, b, out=a), expected)


def test_scipys_other_names_for_the_metrics():
    for metric in ("e", "Euclid", "sqe", "cos", "cb"):
        np.testing.assert_allclose(
            *(f([[1, 2]], [[5, 3]], metric) for f in (tc.cdist, distance.cdist))
        )


def test_a_masked_coordinate_masks_its_points_distances():
    a = np.ma.masked_equal([[0, 0], [-1, 0]], -1)
    assert tc.cdist(a, [[3, 4]]).tolist() == [[5], [None]]
    assert tc.cdist([[3, 4]], a, out=np.ma.zeros((1, 2))).tolist() == [[5, None]]


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"a": np.ones(3)}, tc.ShapeError, r"2-D .* \(3,\) and \(4, 3\)"),
        ({"b": np.ones((4, 2))}, tc.ShapeError, r"columns, got shapes \(2, 3\) and \(4, 2\)"),
        ({"metric": "taxi"}, tc.InvalidInputError, "metric must be one of .* got 'taxi'"),
        ({"metric": max}, tc.InvalidInputError, "metric must be one of"),
        ({"b": np.ones((4, 3), complex)}, TypeError, "b has dtype complex128"),
        ({"out": np.ones((4, 2))}, tc.ShapeError, r"out has shape \(4, 2\)"),
        ({"out": np.ones((2, 4), int)}, TypeError, "cannot cast"),
        ({"out": np.broadcast_to(1.0, (2, 4))}, tc.InvalidInputError, "read-only"),
    ],
)
def test_errors(change, error, message):
    with pytest.raises(error, match=f"cdist: .*{message}"):
        tc.cdist(**{"a": np.ones((2, 3)), "b": np.ones((4, 3))} | change)
