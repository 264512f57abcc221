"""`attention` against its formula: shapes, masks, layouts and bad arguments."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.support.backends import CPU_BACKENDS
from tests.support.bits import assert_same_bits
from tests.support.formulas import ATTENTION_SHAPES, assert_attends, each_dtype, heads, normal
from tests.support.guard import GuardedPage
from tests.support.layouts import LAYOUTS, WRITABLE
from trueno_cy.nn import attention

each_form = pytest.mark.parametrize("queries", [2, 29], ids=["few_rows", "many_rows"])


def visible(shape, share=0.7):
    return np.random.default_rng(5).random(shape) < share


@each_dtype
@pytest.mark.parametrize("causal", [False, True])
def test_shapes(backend, dtype, causal):
    for shape in ATTENTION_SHAPES:
        inputs = heads(*shape, dtype)
        got = attention(*inputs, causal=causal)
        assert (type(got), got.dtype, got.flags.c_contiguous) == (np.ndarray, dtype, True)
        assert_attends(got, *inputs, causal=causal)


@each_form
@pytest.mark.parametrize("kind", ["bool", "float16", "float32", "float64"])
def test_masks_broadcast(backend, queries, kind):
    inputs = heads(4, 2, queries, 139, 8, batch=(2,))
    shapes = (139,), (queries, 139), (4, 1, 139), (2, 1, queries, 1), (2, 4, queries, 139), ()
    for shape in shapes:
        mask = np.asarray(visible(shape))
        mask = mask if kind == "bool" else np.where(mask, normal(shape), -np.inf).astype(kind)
        got = attention(*inputs, mask, len(shape) == 2)
        assert got.dtype == np.float32
        assert_attends(got, *inputs, mask, len(shape) == 2)


@each_form
@pytest.mark.parametrize("additive", [False, True])
def test_blocks_that_a_mask_hides_or_shows_whole(backend, queries, additive):
    inputs = heads(2, 1, queries, 400, 8)
    first = 130 + 5 * np.arange(queries)[:, None]
    window = (first <= np.arange(400)) & (np.arange(400) < first + 200)
    mask = np.where(window, 0, -np.inf).astype(np.float32) if additive else window
    assert_attends(attention(*inputs, mask), *inputs, mask)


@each_form
@each_dtype
@pytest.mark.parametrize("poison", [np.nan, np.inf, -np.inf])
def test_hidden_keys_and_values_have_no_effect(backend, queries, dtype, poison):
    q, k, v = heads(2, 1, queries, 150, 16, 19, dtype)
    shown = visible(150)
    bad_k, bad_v = (np.where(shown[:, None], x, dtype(poison)) for x in (k, v))
    for mask in (shown, np.where(shown, 0.25, -np.inf)):
        assert_same_bits(attention(q, bad_k, bad_v, mask), attention(q, k, v, mask))


@pytest.mark.parametrize("beside", [0.5, 3e38, np.inf, np.nan])
def test_what_lies_between_the_rows_of_a_cache_has_no_effect(cpu_backend, beside):
    q, k, v = heads(4, 2, 1, 200, 40, 21)
    cache = np.full((2, 2, 200, 43), beside, np.float32)
    cache[0, ..., :40], cache[1, ..., :21] = k, v
    expected = attention(q, np.asfortranarray(k), np.asfortranarray(v))
    assert_attends(expected, q, k, v)
    assert_same_bits(attention(q, cache[0, ..., :40], cache[1, ..., :21]), expected)


@each_form
def test_a_nan_reaches_only_the_queries_that_see_it(backend, queries):
    q, k, v = heads(2, 1, queries, 70, 16)
    expected = attention(q, k, v, causal=True)
    v[0, -1, 3] = np.nan
    expected[:, -1, 3] = np.nan
    assert_same_bits(attention(q, k, v, causal=True), expected)
    k[0, -1, 0] = np.nan
    expected[:, -1] = np.nan
    assert_same_bits(attention(q, k, v, causal=True), expected)


@each_form
def test_a_query_that_sees_nothing_gives_zero(backend, queries):
    q, k, v = heads(2, 1, queries, 200, 8)
    q[:, 0] = np.nan
    shown = np.arange(queries)[:, None] > 0
    for mask in (shown, np.where(shown, 0, -np.inf)):
        assert_same_bits(attention(q, k, v, mask)[:, 0], np.zeros((2, 8), np.float32))
    assert not attention(q, k[:, :1], v[:, :1], causal=True)[:, :-1].any()
    assert_same_bits(attention(q, k[:, :0], v[:, :0]), np.zeros_like(q))
    out = np.ones_like(q)
    assert not attention(q.astype(np.float16), out[:, :0], out[:, :0], out=out).any()


def test_one_causal_query_sees_every_key(backend):
    inputs = heads(9, 3, 1, 77, 64)
    assert_same_bits(attention(*inputs, causal=True), attention(*inputs))


@each_form
def test_huge_scores_choose_a_key(backend, queries):
    q, k, v = heads(1, 1, queries, 300, 16)
    best = (q.astype(float) @ k[0].T).argmax(-1)
    for scale in (1e6, 1e30):
        assert_same_bits(attention(q, k, v, scale=scale), v[0][best])
    lowest = np.full(300, np.finfo(np.float32).min)
    assert_attends(attention(q, k, v, lowest), q, k, v, scale=0)


@pytest.mark.parametrize("scale", [0, -0.5, 1, np.float32(0.125)])
def test_scale(backend, scale):
    inputs = heads(2, 2, 11, 20, 8)
    assert_attends(attention(*inputs, scale=scale), *inputs, scale=scale)


@pytest.mark.parametrize("queries", [1, 9])
def test_roundings_do_not_add_up_over_a_million_keys(queries):
    q, k = np.ones((1, queries, 1), np.float32), normal((1, 2**20, 1)) / 100
    got = attention(q, k, np.full_like(k, 0.9))
    np.testing.assert_allclose(got, 0.9, rtol=0, atol=1e-5)


def test_spans_whose_summaries_take_several_rounds(threads):
    q, k, _ = heads(3, 3, 8, 500, 16)
    windows = np.lib.stride_tricks.sliding_window_view(normal((3, 16883)), 16384, axis=1)
    with threads(1):
        expected = attention(q, k, windows)
    assert_attends(expected[..., :9], q, k, windows[..., :9])
    with threads(2):
        assert_same_bits(attention(q, k, windows), expected)


@each_form
def test_a_head_too_long_for_memory(queries):
    q = np.broadcast_to(np.float32(1), (1, queries, 2**56))
    with pytest.raises(MemoryError, match="head_dim"):
        attention(q, q[:, :1], np.ones((1, 1, 1), np.float32))


def test_batches_broadcast(backend):
    q, k, v = normal((2, 1, 4, 3, 8)), normal((3, 2, 10, 8), seed=1), normal((2, 10, 5), seed=2)
    assert_attends(attention(q, k, v), q, k, v)


def test_empty_axes(backend):
    for shape in [(0, 0, 3, 4, 5), (0, 2, 3, 4, 5), (2, 1, 0, 4, 5)]:
        assert attention(*heads(*shape)).shape == (shape[0], shape[2], 5)
    assert attention(*heads(2, 1, 3, 4, 5, batch=(0,))).shape == (0, 2, 3, 5)
    for queries in (1, 20):
        inputs = heads(1, 1, queries, 20, 0, 3)
        assert_attends(attention(*inputs), *inputs, scale=1)


@each_form
def test_views_of_a_cache(cpu_backend, queries, threads):
    q, k, v = heads(4, 2, queries, 270, 64, batch=(2,))
    cache = np.full((2, 2, 300, 2, 64), np.nan, np.float32)
    cache[:, :, :270] = k.swapaxes(1, 2), v.swapaxes(1, 2)
    views = q.swapaxes(1, 2).copy().swapaxes(1, 2), *cache[:, :, :270].swapaxes(2, 3)
    for mask in (None, visible((4, queries, 270))):
        for count in (1, 3):
            with threads(count):
                assert_same_bits(attention(*views, mask, True), attention(q, k, v, mask, True))


@each_form
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_give_the_same_bits(queries, layout):
    for mask in (visible((4, queries, 70)), normal((4, queries, 70))):
        inputs = [*heads(4, 2, queries, 70, 16), mask]
        expected = attention(*inputs)
        assert_same_bits(attention(*map(LAYOUTS[layout], inputs)), expected)
    if layout in WRITABLE:
        out = WRITABLE[layout](np.zeros_like(expected))
        assert attention(*inputs, out=out) is out
        np.testing.assert_array_equal(out, expected)


@each_form
def test_out_may_overlap_an_input(backend, queries):
    inputs = heads(2, 2, queries, queries, 16)
    expected = attention(*inputs)
    for index in range(3):
        copies = [x.copy() for x in inputs]
        assert_same_bits(attention(*copies, out=copies[index]), expected)


def test_dtypes(backend):
    q, k, v = heads(2, 1, 3, 5, 8, dtype=np.float16)
    single = attention(*(x.astype(np.float32) for x in (q, k, v)))
    assert_same_bits(attention(q, k, v), single.astype(np.float16))
    assert_same_bits(attention(q.astype(np.float32), k, v), single)
    double = attention(*(x.astype(float) for x in (q, k, v)))
    assert_same_bits(attention(q, k, v.tolist()), double)
    assert_same_bits(attention(*np.ones((3, 1, 2, 2), int)), np.ones((1, 2, 2)))


@each_dtype
def test_same_bits_on_every_backend_and_thread_count(dtype, threads):
    for shape in [*ATTENTION_SHAPES, (3, 1, 150, 150, 16, 16)]:
        inputs = [*heads(*shape, dtype), visible(shape[2:4], 0.99), True]
        with tc.use_backend("scalar"), threads(1):
            expected = attention(*inputs)
        for backend in set(CPU_BACKENDS) - {"sse2"}:
            for count in (1, 2, 5):
                with tc.use_backend(backend), threads(count):
                    assert_same_bits(attention(*inputs), expected, note=f"{shape} {backend}")


@pytest.mark.parametrize("side", ["start", "end"])
@pytest.mark.parametrize("queries", [1, 9])
def test_nothing_is_touched_beyond_an_array(cpu_backend, side, queries):
    pages = [GuardedPage() for _ in range(5)]
    sizes = [(n, 1) for n in range(1, 113)] + [(7, n) for n in range(1, 113)]
    for keys, dim in [*sizes, (65, 1), (65, 7), (70, 13), (129, 7), (63, 16), (64, 16), (31, 32)]:
        mask = visible((queries, keys)) if keys % 2 else normal((queries, keys))
        arrays = [*heads(1, 1, queries, keys, dim), mask]
        arrays.append(expected := attention(*arrays))
        *inputs, out = (
            page.holding(x.ravel(), side).reshape(x.shape)
            for page, x in zip(pages, arrays, strict=True)
        )
        out[...] = 0
        assert_same_bits(attention(*inputs, out=out), expected)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"q": np.ones((5, 3, 8))}, tc.ShapeError, "the 2 heads of k and v must divide the 5"),
        ({"q": np.ones((1, 3, 8))}, tc.ShapeError, "must divide the 1 heads"),
        ({"k": np.ones((0, 6, 8)), "v": np.ones((0, 6, 8))}, tc.ShapeError, "must divide"),
        ({"q": np.ones((3, 8))}, tc.ShapeError, r"q must have shape \(\.\.\., heads"),
        ({"k": np.ones((2, 6, 7))}, tc.ShapeError, "q and k must have one head_dim"),
        ({"v": np.ones((2, 5, 8))}, tc.ShapeError, "k and v must have the same heads and length"),
        ({"v": np.ones((1, 6, 8))}, tc.ShapeError, "k and v must have the same heads and length"),
        ({"q": np.ones((2, 4, 3, 8)), "k": np.ones((3, 2, 6, 8))}, tc.ShapeError, "broadcast"),
        ({"mask": np.ones((6, 3), bool)}, tc.ShapeError, r"mask of shape \(6, 3\) does not"),
        ({"mask": np.ones((2, 3, 6), bool)}, tc.ShapeError, "mask of shape"),
        ({"mask": np.ones((1, 4, 3, 6), bool)}, tc.ShapeError, "mask of shape"),
        ({"mask": np.ones(6, int)}, TypeError, "mask has dtype int64, but must be bool"),
        ({"v": np.ones((2, 6, 8), complex)}, TypeError, "v has dtype complex128"),
        ({"k": np.ma.ones((2, 6, 8))}, TypeError, "k is a masked array"),
        ({"causal": "yes"}, TypeError, "causal must be True or False"),
        ({"scale": np.nan}, tc.InvalidInputError, "scale must be finite"),
        ({"scale": "1"}, TypeError, "scale must be a real scalar"),
        ({"out": np.ones((4, 3, 7))}, tc.ShapeError, "out has shape"),
        ({"out": np.ones((4, 3, 8), int)}, TypeError, "cannot cast"),
        ({"out": np.broadcast_to(0.0, (4, 3, 8))}, tc.InvalidInputError, "out is read-only"),
        ({"dropout": 0}, TypeError, "dropout"),
    ],
)
def test_bad_arguments(changes, error, message):
    out = np.zeros((4, 3, 8))
    arguments = dict(zip("qkv", heads(4, 2, 3, 6, 8, dtype=float), strict=True), out=out)
    with pytest.raises(error, match=message):
        attention(**arguments | changes)
    assert not out.any()
