"""`take`, `compress`, `nonzero` and their kin against NumPy's."""

import signal

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.ops.indexing.random_subscripts import SHAPES, Dice, assert_like
from tests.support.guard import GuardedPage
from tests.support.layouts import LAYOUTS
from tests.support.programs import python
from trueno_cy._ops.indexing import cpu

DTYPES = ["f8", "f4", "i2", "u1", "?", "c16", ">f8"]
EVERY_LAYOUT = list(LAYOUTS.values())


def test_random_calls(cpu_backend, threads):
    dice = Dice(0)
    for trial in range(120):
        a = dice.laid_out(dice.values(dice.pick(SHAPES), dice.pick(DTYPES)), EVERY_LAYOUT)
        axis = dice.pick([None, *range(-1, a.ndim)])
        length = a.size if axis is None else a.shape[axis]
        indices = dice.indices(length, dice.pick([(), (3,), (2, 5), (200,)]))
        far, mode = indices.astype(int) * 3, dice.pick(["wrap", "clip"])
        condition = dice.mask(length - dice.pick([0, 0, 1])).astype(dice.pick("??fi"))
        along = [dice.pick([n, n, 1]) if n > 1 else 3 for n in a.shape]
        along[axis or 0] = dice.pick([1, 3, 50])
        lines = dice.indices(length, (9,) if axis is None else along)
        sparse = dice.laid_out(np.where(dice.mask(a.shape), a, 0).astype(a.dtype))
        with threads(1 + trial % 3):
            assert_like(cpu.take(a, indices, axis, None, "raise"), np.take(a, indices, axis))
            assert_like(cpu.take(a, far, axis, None, mode), np.take(a, far, axis, mode=mode))
            assert_like(cpu.compress(condition, a, axis, None), np.compress(condition, a, axis))
            assert_like(cpu.take_along_axis(a, lines, axis), np.take_along_axis(a, lines, axis))
            for name in ("nonzero", "flatnonzero", "count_nonzero"):
                assert_like(getattr(cpu, name)(sparse), getattr(np, name)(sparse))
            assert_like(tc.where(sparse), np.where(sparse))
            for keepdims in (False, True):
                got = tc.count_nonzero(sparse, axis, keepdims=keepdims)
                assert_like(got, np.count_nonzero(sparse, axis, keepdims=keepdims))


def test_rows_of_every_length(cpu_backend):
    dice = Dice(1)
    indices, mask = dice.indices(40, 90), dice.rng.random(40) < 0.5
    for width in [*range(1, 70), 127, 1024, 1025, 140_000]:
        a = dice.rng.integers(0, 256, (40, width), np.uint8)
        assert_like(tc.take(a, indices, 0), a[indices])
        assert_like(tc.compress(mask, a, 0), a[mask])


@pytest.mark.parametrize("share", [0.0001, 0.05, 0.5, 1])
def test_masks_of_many_tasks(cpu_backend, threads, share):
    rng = np.random.default_rng(2)
    mask = (rng.random(300_003) < share) * rng.integers(1, 256, 300_003, np.uint8)
    mask = mask.view(bool)  # any byte but 0 is true
    with threads(3):
        for dtype in ("u1", "u2", "u4", "u8"):
            a = np.arange(mask.size).astype(dtype)
            assert_like(tc.compress(mask, a), a[mask.view("u1") != 0])
        for shape in ((-1,), (-1, 3), (11, 3, -1)):
            assert_like(tc.nonzero(mask.reshape(shape)), np.nonzero(mask.reshape(shape)))
        assert tc.count_nonzero(mask) == np.count_nonzero(mask.view("u1"))


@pytest.mark.parametrize("axis", [0, 1, (0, 2)])
def test_counts_along_axes_by_slabs(monkeypatch, axis):
    monkeypatch.setattr("trueno_cy._ops.indexing.api._SLAB", 1000)
    a = np.random.default_rng(3).integers(-1, 2, (3, 50, 40)).astype("f4")
    for layout in (np.copy, np.asfortranarray):
        assert_like(tc.count_nonzero(layout(a), axis), np.count_nonzero(layout(a), axis))


def test_special_values_and_other_dtypes():
    for dtype in ("f2", "f4", "f8", "c8"):
        a = np.array([0, -0.0, np.nan, np.inf, np.finfo(dtype).smallest_subnormal], dtype)
        assert tc.flatnonzero(a).tolist() == [2, 3, 4]
    assert tc.flatnonzero([0j, 1j, 1]).tolist() == [1, 2]
    for dtype in ("U3", "M8[s]", "O", "T", "i2,f8"):
        a = np.arange(6).astype(dtype)
        for got in (tc.take(a, [1, -2]), tc.compress([0, 1, 0, 0, 1], a)):
            assert (got.dtype, got.tolist()) == (a.dtype, a[[1, 4]].tolist())


@pytest.mark.parametrize("layout", ["compact", "strided", "fortran"])
def test_out(layout):
    a = np.arange(24.0).reshape(6, 4)
    for indices in ([5, 0, 2], [[1, 2], [4, -1]]):
        out = LAYOUTS[layout](np.zeros_like(a[indices]))
        assert tc.take(a, indices, 0, out) is out
        np.testing.assert_array_equal(out, a[indices])
    expected = a[::-1].copy()
    np.testing.assert_array_equal(tc.take(a, [5, 4, 3, 2, 1, 0], 0, out=a), expected)
    tc.compress([0, 1, 1, 1, 0, 0], a, 0, out=a[2:5])
    np.testing.assert_array_equal(a[2:5], expected[1:4])


@pytest.mark.parametrize("index", [10, -11, 2**63 - 1, -(2**63), 2**61])
@pytest.mark.parametrize("count", [3, 70_000])
def test_an_index_out_of_range_writes_nothing(cpu_backend, index, count):
    a, out = GuardedPage().holding(np.arange(10.0), "end"), np.full(count, -1.0)
    indices = np.arange(count) % 10
    indices[-2] = index
    for module in (tc, drop_in):
        for call in (module.take, module.take_along_axis):
            with pytest.raises(IndexError, match=f"index {index} is out of bounds"):
                call(a, indices, 0)
        with pytest.raises(IndexError):
            module.take(a, indices, out=out)
    assert (out == -1).all()
    assert tc.take(a, indices, mode="wrap")[-2] == index % 10
    assert tc.take(a, indices, mode="clip")[-2] == (9 if index > 0 else 0)


@pytest.mark.parametrize("side", ["start", "end"])
def test_arrays_beside_an_unreadable_page(cpu_backend, side):
    pages = [GuardedPage() for _ in range(3)]
    for size in (1, 7, 63, 64, 65, 127, 128, 150, 200):
        for dtype in ("u1", "u2", "u4", "u8"):
            for mask in (np.arange(size) % 9 != 3, np.arange(size) >= size - 64):
                a = pages[0].holding(np.arange(size).astype(dtype), side)
                out = pages[2].array(dtype, mask.sum(), side)
                assert_like(tc.compress(pages[1].holding(mask, side), a, out=out), a[mask])
        assert_like(tc.take(a, pages[1].holding(np.arange(size), side)), a)


def test_more_than_two_billion_elements():
    a = np.lib.stride_tricks.as_strided(np.arange(5.0), (2**33, 5), (0, 8))
    assert tc.take(a, [5 * 2**33 - 2, 2**32]).tolist() == [3, 2**32 % 5]


def test_other_array_types():
    masked = np.ma.array([1, 2, 3], mask=[0, 1, 0])
    assert tc.take(masked, [1, 2]).tolist() == [None, 3]
    assert tc.compress([0, 1, 1], masked).tolist() == [None, 3]
    assert tc.nonzero(masked)[0].tolist() == [0, 2]
    with pytest.raises(TypeError, match="masked array"):
        tc.count_nonzero(masked)
    series = pytest.importorskip("pandas").Series([5, 0, 7], list("abc"))
    assert tc.take(series, [2], 0).to_dict() == {"c": 7}
    assert tc.flatnonzero(series).tolist() == tc.where(series)[0].tolist() == [0, 2]
    lazy = pytest.importorskip("dask.array").arange(6, chunks=2)
    assert tc.take(lazy, [4, 1], 0).compute().tolist() == [4, 1]
    assert tc.count_nonzero(lazy).compute() == 5


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("take", (np.ones(3), np.ones(2))),
        ("take", (np.ones(3), [0], 1)),
        ("take", (np.ones(3), [0], 0, np.ones(2))),
        ("take", (np.ones(3), [0], 0, None, "fold")),
        ("take", (np.ones(0), [0])),
        ("take_along_axis", (np.ones((2, 3)), np.zeros(2, int), 0)),
        ("take_along_axis", (np.ones((2, 3)), np.zeros((2, 2), int), 0)),
        ("take_along_axis", (np.ones(2), np.zeros(2, bool), 0)),
        ("compress", ([[1]], np.ones(3))),
        ("compress", ([0, 0, 0, 1], np.ones(3))),
        ("count_nonzero", (np.ones(3), 1)),
    ],
)
def test_mistakes_raise_what_numpy_raises(name, arguments):
    with pytest.raises((TypeError, ValueError, IndexError)) as theirs:
        getattr(np, name)(*arguments)
    with pytest.raises(theirs.type):
        getattr(tc, name)(*arguments)
    with pytest.raises(theirs.type) as swapped:
        getattr(drop_in, name)(*arguments)
    assert str(swapped.value) == str(theirs.value)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="there is no interval timer")
def test_ctrl_c():
    code = """
        import signal, numpy as np, trueno_cy as tc
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        many, rows = np.broadcast_to(np.int8(1), 10**13), np.zeros((2, 10**6))
        for call in (
            lambda: tc.count_nonzero(many),
            lambda: tc.add.at(rows[0], many, 1.0),
            lambda: tc.add.at(rows, many[: 10**6], rows[0] + 1),
            lambda: tc.histogram(many, 5, (0, 2), weights=np.broadcast_to(1.0, 10**13)),
        ):
            signal.setitimer(signal.ITIMER_REAL, 0.03)
            try:
                call()
            except KeyboardInterrupt:
                print("stopped")
    """
    assert python(code).split() == ["stopped"] * 4
