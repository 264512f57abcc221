"""`matmul` agrees with NumPy, over shapes, layouts and dtypes."""

import itertools

import hypothesis.extra.numpy as hnp
import hypothesis.strategies as st
import numpy as np
import pytest
from hypothesis import given, settings

import trueno_cy as tc
from tests.ops.matmul.oracles import (
    KERNEL_DTYPES,
    PLANS,
    REALS,
    assert_product,
    factors,
    random,
    small_integers,
)
from tests.support.bits import assert_same_bits
from tests.support.layouts import LAYOUTS, WRITABLE, steps

NUMERIC = list("?bBhHiIlLefd")
SIDES = st.sampled_from([0, 1, 2, 3, 4, 5, 7, 8, 13, 16, 17, 25, 33, 65])
TERMS = SIDES | st.sampled_from([63, 64, 255, 256, 257, 513, 1024, 1025])
ANY_LAYOUT = st.sampled_from(list(LAYOUTS.values()))


@settings(max_examples=3 * settings.default.max_examples)
@given(
    hnp.mutually_broadcastable_shapes(num_shapes=2, max_dims=3, min_side=0, max_side=3),
    st.tuples(SIDES, TERMS, SIDES),
    st.sampled_from(["matrices", "matrices", "vector first", "vector second"]),
    st.tuples(ANY_LAYOUT, ANY_LAYOUT),
    st.sampled_from(KERNEL_DTYPES),
)
def test_any_shapes_and_layouts(stacks, sizes, kind, layouts, dtype):
    (rows, terms, columns), (first, second) = sizes, stacks.input_shapes
    a = layouts[0](random(terms if kind == "vector first" else (*first, rows, terms), dtype))
    b = layouts[1](random(terms if kind == "vector second" else (*second, terms, columns), dtype))
    got = tc.matmul(a, b)
    assert_product(got, a, b)
    assert steps(got) == steps(a @ b)


@pytest.mark.parametrize("dtype", KERNEL_DTYPES)
def test_every_edge_of_a_tile(dtype, cpu_backend):
    """The widest tile, of AVX-512, has 64 columns; the highest has 8 rows."""
    a, b = small_integers((18, 260), dtype, 1), small_integers((260, 263), dtype, 2)
    for terms, columns in ((3, [*range(1, 71), *range(247, 264)]), (260, range(1, 70, 6))):
        expected = a[:, :terms] @ b[:terms]
        for m, n in itertools.product(range(1, 19), columns):
            got = tc.matmul(a[:m, :terms], b[:terms, :n])
            assert got.tobytes() == (expected[:m, :n] + 0).tobytes(), (m, terms, n)


@pytest.mark.parametrize("dtype", KERNEL_DTYPES)
def test_every_end_of_a_dot_product(dtype, cpu_backend):
    a, b = small_integers((9, 100), dtype, 1), small_integers(100, dtype, 2)
    for m, k in itertools.product([1, 3, 4, 9], range(1, 101)):
        assert np.array_equal(tc.matmul(a[:m, :k], b[:k]), a[:m, :k] @ b[:k]), (m, k)


@pytest.mark.parametrize("plan", PLANS)
def test_every_plan_on_every_layout(plan):
    m, k, n = PLANS[plan]
    a, b = small_integers((m, k), "f", 1), small_integers((k, n), "f", 2)
    expected = a @ b
    for name, layout in LAYOUTS.items():
        x, y = layout(a), layout(b)
        for got in (tc.matmul(x, b), tc.matmul(a, y), tc.matmul(x, y)):
            assert np.array_equal(got, expected), name
    for (name, layout), dtype in itertools.product(WRITABLE.items(), "fd"):
        out = layout(np.full((m, n), np.nan, dtype))
        assert tc.matmul(a, b, out=out) is out
        assert np.array_equal(out, expected), name


@pytest.mark.parametrize("plan", PLANS)
def test_broadcast_factors(plan):
    m, k, n = PLANS[plan]
    for first, second in itertools.product([(1, k), (m, 1), (1, 1)], [(1, n), (k, 1)]):
        a = np.broadcast_to(small_integers(first, "d", 1), (m, k))
        b = np.broadcast_to(small_integers(second, "d", 2), (k, n))
        assert np.array_equal(tc.matmul(a, b), a.copy() @ b.copy())


@pytest.mark.parametrize("sizes", [(4, 4, 4), (3, 3, 1), (1, 3, 3), (2, 9, 19), (20, 24, 20)])
@pytest.mark.parametrize("dtype", KERNEL_DTYPES)
def test_stacks_of_small_matrices(sizes, dtype, threads):
    m, k, n = sizes
    a, b = small_integers((3, 101, m, k), dtype, 1), small_integers((3, 101, k, n), dtype, 2)
    flipped = [np.swapaxes(np.swapaxes(x, -1, -2).copy(), -1, -2) for x in (a, b)]
    firsts = [a, flipped[0], a[:, ::-1], a[0, 0], a[:, :1], np.asfortranarray(a)]
    seconds = [b, flipped[1], b[::-1, ::-1], b[0, 0], b[0], b.astype("i1")]
    for x, y in itertools.product(firsts, seconds):
        with threads(3):
            assert np.array_equal(tc.matmul(x, y), x @ y)


def test_stacks_of_long_products(threads):
    a, b = small_integers((2, 3, 5, 2100), "f", 1), small_integers((3, 2100, 6), "f", 2)
    with threads(3):
        assert np.array_equal(tc.matmul(a, b), a @ b)


@pytest.mark.parametrize("shape", [(40, 3), (300, 21), (4200, 66), (40, 600), (300, 270)])
@pytest.mark.parametrize("dtype", ["float32", "float64", ">f4"])
def test_a_matrix_with_itself(shape, dtype, threads):
    x = random(shape, dtype)
    for a, count in itertools.product((x.T, x.T.copy()), (1, 3)):
        with threads(count):
            assert_same_bits(tc.matmul(a, a.T), tc.matmul(a, a.T.copy("K")))
    assert_product(tc.matmul(x.T, x)[-3:], x.T[-3:], x)


@pytest.mark.parametrize("first", NUMERIC)
def test_every_pair_of_dtypes(first):
    for second, (m, k, n) in itertools.product(NUMERIC, [(5, 7, 9), (6, 40, 1)]):
        a, b = (
            random(shape, t) if t not in "?efd" else small_integers(shape, t)
            for shape, t in (((m, k), first), ((k, n), second))
        )
        with np.errstate(over="ignore"):
            assert_product(tc.matmul(a, b), a, b)


def test_int32_wraps(backend):
    a = np.full((2, 3), 2**31 - 1, np.int32)
    assert tc.matmul(a, np.full((3, 2), 3, np.int32)).tolist() == [[2**31 - 9] * 2] * 2


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("sizes", [(40, 256, 300), (2, 300_000, 5), (3, 300_000, 1)])
def test_the_bound_holds_for_positive_terms(sizes, dtype, cpu_backend):
    a, b = factors(*sizes, dtype, low=0)
    assert_product(tc.matmul(a, b), a, b)


@pytest.mark.parametrize("columns", [1, 5])
def test_a_long_sum_neither_stalls_nor_drifts(columns):
    terms = 2**25
    ones, tenths = (np.broadcast_to(np.float32(x), (terms, columns)) for x in (1, 0.1))
    assert np.all(tc.matmul(ones[:, 0], ones) == terms)
    exact = terms * float(np.float32(0.1))
    assert np.all(np.abs(tc.matmul(ones[:, 0], tenths) - exact) <= 32 * 2.0**-23 * exact)


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_zero_times_nan_stays_nan_and_stays_in_its_line(plan, special):
    m, k, n = PLANS[plan]
    for layouts, term in itertools.product(["CC", "FF"], [0, k - 1]):
        a, b = (np.zeros_like(x) for x in factors(m, k, n, "f", layouts))
        a[m // 2, term] = b[term, n // 2] = special
        rows, columns = np.indices((m, n))
        assert np.array_equal(~np.isfinite(tc.matmul(a, b)), (rows == m // 2) | (columns == n // 2))
        b[term, n // 2] = 0
        assert np.array_equal(np.isnan(tc.matmul(a, b)), rows == m // 2)


def test_subnormal_products(backend):
    a = np.full((7, 3), 2.0**-70, np.float32)
    assert np.all(tc.matmul(a, a.T) == np.float32(3 * 2.0**-140))
