"""Products follow the documented order on every backend, thread count and view."""

import itertools

import numpy as np
import pytest

import trueno_cy as tc
from tests.ops.matmul.oracles import PLANS, REALS, factors, in_documented_order, random
from tests.support import layouts
from tests.support.bits import assert_same_bits

EXACT_BACKENDS = [name for name in tc.available_backends() if name not in ("sse2", "cuda")]


@pytest.mark.parametrize("dtype", REALS)
@pytest.mark.parametrize("plan", PLANS)
def test_the_documented_order(plan, dtype, threads):
    for order in ("CC", "CF", "FC", "FF"):
        a, b = factors(*PLANS[plan], dtype, order)
        expected = in_documented_order(a, b)
        for backend in EXACT_BACKENDS:
            with tc.use_backend(backend):
                assert_same_bits(tc.matmul(a, b), expected, note=f"{order} on {backend}")
        for count in (1, 2, 3, 7):
            with threads(count):
                assert_same_bits(tc.matmul(a, b), expected, note=f"{order} on {count} threads")


@pytest.mark.parametrize("dtype", REALS)
def test_tall_products_with_short_rows(dtype):
    """Several rows share a register, with the gaps between them, whose NaN must reach no sum."""
    for terms, columns, gap in itertools.product(range(1, 10), range(1, 10), (0, 1)):
        a = np.full((203, terms + gap), np.nan, dtype)[:, :terms]
        b = random((terms, columns), dtype)
        a[...] = random(a.shape, dtype)
        expected = in_documented_order(a, b)
        for backend in EXACT_BACKENDS:
            with tc.use_backend(backend):
                assert_same_bits(tc.matmul(a, b), expected, note=f"{a.shape} {b.shape} {backend}")


@pytest.mark.parametrize(
    "sizes",
    [(700, 600, 520), (1100, 4200, 530), (70, 300_000, 60)],
    ids=["rounds", "regions", "waves"],
)
def test_large_products_keep_the_order(sizes, threads):
    """A corner of over 4096 outputs is summed like the whole."""
    m, k, n = sizes
    a, b = (
        np.lib.stride_tricks.sliding_window_view(random(rows + columns - 1, "f"), columns)
        for rows, columns in ((m, k), (k, n))
    )
    with threads(1):
        alone = tc.matmul(a, b)
    with threads(3):
        assert_same_bits(tc.matmul(a, b), alone)
    if k < 5000:
        assert_same_bits(alone[-65:, -65:], in_documented_order(a[-65:].copy(), b[:, -65:].copy()))
    else:
        halves = [tc.matmul(a[:, part], b[part]) for part in (slice(2**18), slice(2**18, None))]
        assert_same_bits(alone, halves[0] + halves[1])


@pytest.mark.parametrize("plan", PLANS)
def test_a_view_sums_like_its_compact_copy(plan):
    a, b = factors(*PLANS[plan], "float32")
    views = [layouts.strided, layouts.padded, layouts.reversed_, layouts.field, layouts.swapped]
    views += [lambda x: layouts.at_offset(x, 1), lambda x: layouts.at_offset(x, 36)]
    for view, flip in itertools.product(views, (False, True)):
        x, y = (view(b).T, view(a).T) if flip else (view(a), view(b))
        assert_same_bits(tc.matmul(x, y), tc.matmul(b.T, a.T) if flip else tc.matmul(a, b))


@pytest.mark.parametrize("sizes", [(4, 4, 4), (1, 40, 7), (2, 70, 3), (5, 1100, 30)])
def test_a_matrix_of_a_stack_sums_as_it_does_alone(sizes):
    m, k, n = sizes
    a, b = random((40, m, k), "f"), random((40, k, n), "f")
    assert_same_bits(tc.matmul(a, b), np.stack(list(map(tc.matmul, a, b))))
    assert_same_bits(tc.matmul(a, b[0]), np.stack([tc.matmul(x, b[0]) for x in a]))
    assert_same_bits(tc.matmul(a[0], b), np.stack([tc.matmul(a[0], y) for y in b]))


@pytest.mark.parametrize("function", [tc.cov, tc.corrcoef])
@pytest.mark.parametrize("shape", [(2, 5000), (19, 2100)])
def test_statistics(function, shape, threads):
    for x in (random(shape, "d") + 100, np.asfortranarray(random(shape, "f"))):
        expected = function(x)
        for backend, count in itertools.product(EXACT_BACKENDS, (1, 3)):
            with tc.use_backend(backend), threads(count):
                assert_same_bits(function(x), expected, note=f"{backend}, {count}")
