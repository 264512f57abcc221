"""NumPy's conventions for `matmul`, `dot` and `outer`: arguments, `out`, fallbacks and errors."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.drop_in.recording import outcome_of
from tests.drop_in.watcher import watching
from tests.ops.matmul.oracles import PLANS, assert_product, random, small_integers
from tests.support.bits import assert_same_bits
from tests.support.layouts import LAYOUTS

A, B = small_integers((3, 4), "d", 1), small_integers((4, 5), "d", 2)


@pytest.mark.parametrize("name", ["matmul", "dot", "outer", "cov", "corrcoef"])
def test_pickles_by_reference(name):
    function = getattr(tc, name)
    assert function.__name__ == name
    assert pickle.loads(pickle.dumps(function)) is function


@pytest.mark.parametrize("layout", ["compact", "fortran", "swapped"])
@pytest.mark.filterwarnings("ignore:numpy.dot received")  # NumPy 2.6 deprecates some ranks
def test_dot_of_any_ranks(layout):
    firsts, seconds = [(4,), (3, 4), (2, 3, 4), (2, 5, 3, 4), (0, 4)], [(4,), (4, 6), (2, 3, 4, 5)]
    for first, second in itertools.product(firsts, seconds):
        a, b = (LAYOUTS[layout](random(shape, "f")) for shape in (first, second))
        with watching() as watcher:
            got = tc.dot(a, b)
        assert_product(got, a, b, np.dot)
        assert got.flags.c_contiguous
        assert not watcher.fallbacks
        out = np.empty_like(got)
        assert tc.dot(a, b, out) is out
        assert_same_bits(out, got)


def test_the_drop_in_deprecates_the_ranks_that_numpy_does():
    a, b = np.ones((3, 4)), np.ones((2, 4, 5))
    assert outcome_of(drop_in.dot, a, b)[1] == outcome_of(np.dot, a, b)[1]


def test_dot_with_a_scalar_multiplies():
    for a, b in [(2, A), (A.astype("f"), 2.5), (np.float32(3), A.astype("f")), (2, 3)]:
        assert type(tc.dot(a, b)) is type(np.dot(a, b))
        assert_same_bits(tc.dot(a, b), np.dot(a, b))


@pytest.mark.parametrize("dtypes", ["ff", "fd", "ii", "??", "bf", "DD"])
def test_outer(dtypes):
    a, b = small_integers((2, 9), dtypes[0], 1), small_integers(33, dtypes[1], 2)
    for x, y in [(a, b), (a.T, b[::-1]), (a[0, 0], b.tolist()), (a[:0], b)]:
        assert_same_bits(tc.outer(x, y), np.outer(x, y))
    out = np.empty_like(np.outer(a, b), order="F")
    assert tc.outer(a, b, out=out) is out
    assert_same_bits(out, np.outer(a, b))


def test_fast_calls_need_no_python(monkeypatch):
    for function in (tc.matmul, tc.dot):
        monkeypatch.setattr(function, "_attempt", None)
        assert np.array_equal(function(A, B), A @ B)
        assert function(A[0], A[1]) == A[0] @ A[1]


def test_lists_scalars_and_memory_maps(tmp_path):
    mapped = np.memmap(tmp_path / "a", "d", "w+", shape=A.shape)
    mapped[:] = A
    assert_same_bits(tc.matmul(mapped, B.tolist()), A @ B + 0)
    assert type(tc.matmul(A[0].astype("q"), A[1].astype("q"))) is np.longlong
    assert repr(tc.matmul([1, 2], [3, 4])) == "np.int64(11)"
    assert tc.matmul(A[0], A[1], out=np.empty(())) == A[0] @ A[1]


def test_a_larger_stack_in_out_repeats_the_result():
    out = np.empty((2, 6, 3, 5))
    assert np.array_equal(tc.matmul(A[None], B, out=out), np.broadcast_to(A @ B, out.shape))
    with pytest.raises(tc.ShapeError, match="out has shape"):
        tc.matmul(A[:1], B, out=out)


def test_nothing_to_sum_gives_zeros():
    out = np.full((2, 3, 5), np.nan)
    tc.matmul(np.empty((2, 3, 0)), np.empty((0, 5)), out=(out,))
    assert_same_bits(out, np.zeros((2, 3, 5)))


@pytest.mark.parametrize("function", [tc.matmul, tc.dot])
@pytest.mark.parametrize("side", [3, 40, 300])
def test_out_may_overlap_a_factor(function, side):
    for shift in (0, 1, side):
        memory = small_integers(side * side + side, "f")
        a, out = (memory[k : k + side * side].reshape(side, side) for k in (0, shift))
        expected = a @ a.T
        assert np.array_equal(function(a, a.T, out=out), expected)


def test_an_out_of_another_dtype_takes_the_result_of_the_factors_dtype():
    a = np.full((2, 3), 100, np.int8)
    for dtype in ("i8", "f4", "c16"):
        assert_same_bits(tc.matmul(a, a.T, out=np.empty((2, 2), dtype)), (a @ a.T).astype(dtype))


@pytest.mark.parametrize(
    "call",
    [
        lambda np: np.matmul(A > 0, B > 0),
        lambda np: np.matmul(A.astype("G"), B),
        lambda np: np.matmul(A.astype(object), B),
        lambda np: np.matmul(A, B, dtype="f"),
        lambda np: np.matmul(A.T, B, axes=[(1, 0), (0, 1), (1, 0)]),
        lambda np: np.matmul(A, B, order="F"),
        lambda np: np.dot(A > 0, B > 0),
        lambda np: np.cov(A, fweights=[1, 2, 3, 4]),
        lambda np: np.cov(A * 1j),
    ],
)
def test_numpy_does_the_rest(call):
    with watching() as watcher:
        got = call(tc)
    assert len(watcher.fallbacks) == 1
    np.testing.assert_array_equal(got, call(np), strict=True)


def test_other_array_types_keep_their_type():
    masked = np.ma.array(A[:, :3], mask=False)
    np.testing.assert_array_equal(tc.matmul(masked, masked).mask, np.matmul(masked, masked).mask)
    pd.testing.assert_frame_equal(tc.matmul(pd.DataFrame(A), B), pd.DataFrame(A @ B))


def read_only(shape):
    return np.broadcast_to(0.0, shape)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: tc.matmul(A, A), tc.ShapeError, r"x1 of shape \(3, 4\) and x2 of shape \(3, 4\)"),
        (lambda: tc.matmul(A[0], A[:, 0]), tc.ShapeError, r"\(4,\) and x2 of shape \(3,\)"),
        (lambda: tc.matmul(A[:, :1], B), tc.ShapeError, "inner lengths are 1 and 4"),
        (lambda: tc.matmul(A, 2), tc.ShapeError, r"x2 of shape \(\).*multiply"),
        (
            lambda: tc.matmul([A] * 2, [B] * 3),
            tc.ShapeError,
            r"\(2, 3, 4\) and x2 of shape \(3, 4, 5\)",
        ),
        (lambda: tc.matmul(A * 1j, A), tc.ShapeError, "not aligned"),
        (lambda: tc.matmul(A, B, out=A), tc.ShapeError, r"out has shape \(3, 4\).*\(3, 5\)"),
        (lambda: tc.matmul(A, B, out=[]), TypeError, "out must be an ndarray"),
        (lambda: tc.matmul(A, B, out=()), tc.InvalidInputError, "out tuple"),
        (lambda: tc.matmul(A, B, out=np.empty((3, 5), int)), TypeError, "cannot cast"),
        (lambda: tc.matmul(A, B, out=read_only((3, 5))), tc.InvalidInputError, "read-only"),
        (lambda: tc.matmul(A, B, where=True), TypeError, "where"),
        (lambda: tc.matmul(A), TypeError, "x2"),
        (lambda: tc.matmul([["a"]], [["b"]]), TypeError, "matmul"),
        (lambda: tc.dot(A, A), tc.ShapeError, r"a of shape \(3, 4\) and b of shape \(3, 4\)"),
        (lambda: tc.dot(A, B, np.empty((3, 5), "f")), tc.InvalidInputError, "array of float64"),
        (lambda: tc.dot(A, B, np.empty((5, 3)).T), tc.InvalidInputError, "C-contiguous"),
        (lambda: tc.outer(A, B, out=A), tc.ShapeError, r"outer: out has shape \(3, 4\)"),
        (lambda: tc.cov(A, B), tc.ShapeError, r"m of shape \(3, 4\) and y of shape \(4, 5\)"),
        (lambda: tc.corrcoef([A]), tc.ShapeError, r"x of shape \(1, 3, 4\)"),
        (lambda: tc.cov(A, ddof=0.5), tc.InvalidInputError, "ddof must be integer"),
        (lambda: tc.cov(A, ddof="1"), TypeError, "ddof"),
    ],
)
def test_errors(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


@pytest.mark.parametrize("sizes", [(2**31, 2**31), (2**25, 2**25)])
def test_a_result_too_large_to_exist(sizes):
    with pytest.raises((ValueError, MemoryError)):
        tc.matmul(read_only((sizes[0], 1)), read_only((1, sizes[1])))


@pytest.mark.parametrize("plan", [*PLANS, "stack"])
def test_every_level_of_tile_covers_the_product(plan, threads):
    m, k, n = PLANS.get(plan, (4, 4, 4))
    count = 50 if plan == "stack" else 1
    a, b = random((count, m, k), "f"), random((count, k, n), "f")
    with threads(3), tc.profile() as profiler:
        profiler.enable_tile_profiling()
        tc.matmul(a, b)
    macro, midi, micro = (profiler.tile_stats(level) for level in tc.profiling.TileLevel)
    assert 0 < macro.count <= midi.count <= micro.count
    assert macro.total_flops == midi.total_flops == micro.total_flops == 2 * count * m * k * n


@pytest.mark.parametrize("columns", [4096, 4097, 6000, 9000])
def test_a_wide_result_is_converted_in_blocks(columns):
    a, b = small_integers((30, 2), "f4"), small_integers((2, columns), "f4")
    np.testing.assert_array_equal(tc.matmul(a, b, out=np.empty((30, columns), ">f8")), a @ b)
