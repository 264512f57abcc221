"""Any layout gives the bits of a plain array, in a result laid out as NumPy's."""

import itertools

import numpy as np
import pytest

import trueno_cy as tc
from tests.support import checks, layouts, samples
from tests.support.bits import assert_same_bits
from tests.support.table import CASES, REPRESENTATIVES, ROWS, case_of, each

SMALL = [(67,), (5, 37), (3, 4, 5), (2, 3, 1, 5, 2)]
LARGE = [(400_003,), (701, 571), (133_337, 3), (3, 133_337), (67, 71, 83)]
THREADED = [case_of("subtract", "float64"), case_of("where", "float32")]


def check_call(case, arrays, expected):
    got = case(*arrays)
    assert type(got) is np.ndarray
    assert got.flags.writeable and got.flags.aligned
    assert_same_bits(got, expected, note=f"strides {[a.strides for a in arrays]}")
    assert layouts.steps(got) == layouts.numpy_steps(arrays)


def check_out(case, arrays, expected, layout):
    out = layout(np.ones_like(expected))
    assert case(*arrays, out=out) is out
    assert_same_bits(out.astype(expected.dtype), expected, note=f"out strides {out.strides}")


def plain(case, arrays):
    """The result for flat, compact copies of the broadcast arguments."""
    arrays = np.broadcast_arrays(*arrays)
    return case(*(a.flatten() for a in arrays)).reshape(arrays[0].shape)


@each(CASES)
def test_every_kernel_in_every_layout(case, backend):
    arrays = samples.dense(case, (3, 4, 19))
    expected = plain(case, arrays)
    for name, layout in layouts.LAYOUTS.items():
        held = [layout(a) for a in arrays]
        check_call(case, held, expected)
        if name in layouts.WRITABLE:
            check_out(case, held, expected, layout)
        for after, before in zip(held, arrays, strict=True):
            assert (after == before).all(), "an input changed"


@each(REPRESENTATIVES)
@pytest.mark.parametrize("shape", SMALL, ids=str)
def test_pairs_of_layouts(case, shape, backend):
    first, *rest = arrays = samples.dense(case, shape)
    expected = plain(case, arrays)
    for one, other in itertools.product(layouts.LAYOUTS.values(), layouts.WRITABLE.values()):
        held = [one(first), *map(other, rest)]
        check_call(case, held, expected)
        check_out(case, held, expected, other)


@each(THREADED)
@pytest.mark.parametrize("shape", LARGE, ids=str)
def test_threaded(case, shape, threads):
    *rest, last = arrays = samples.dense(case, shape)
    expected = checks.reference(case, arrays)
    for count, layout in zip(itertools.cycle([2, 3, 7]), layouts.WRITABLE.values()):
        with threads(count):
            check_call(case, [layout(a) for a in arrays], expected)
            check_call(case, [*rest, layout(last)], expected)
            check_out(case, arrays, expected, layout)


BROADCASTS = [
    ((37,), ()),
    ((37,), (1,)),
    ((5, 37), (37,)),
    ((5, 37), (5, 1)),
    ((5, 1), (1, 37)),
    ((3, 1, 5, 1), (4, 1, 2)),
    ((1, 1, 1), (1,)),
    ((2, 1) * 5, (1, 2) * 5),
    ((1,) * 30 + (3, 1), (4,)),
    *(((2500, n), other) for n in (1, 2, 3, 4, 5, 8, 17) for other in [(n,), (2500, 1)]),
]
LARGE_BROADCASTS = [
    ((701, 1), (571,)),
    ((701, 571), (701, 1)),
    ((133_337, 3), (3,)),
    ((133_337, 3), (133_337, 1)),
    ((367, 1, 3), (373, 3)),
]


def check_broadcast(case, shapes):
    for order in (shapes, shapes[::-1]):
        pairs = zip(range(len(case.inputs)), itertools.cycle(order))
        arrays = [samples.dense(case, shape)[i] for i, shape in pairs]
        expected = plain(case, arrays)
        check_call(case, arrays, expected)
        check_call(case, [np.broadcast_to(a, expected.shape) for a in arrays], expected)
        check_out(case, arrays, expected, layouts.padded)


@each(case for case in REPRESENTATIVES if case.op.arity > 1)
def test_broadcasting(case, backend):
    for shapes in BROADCASTS:
        check_broadcast(case, shapes)


@each(THREADED)
@pytest.mark.parametrize("shapes", LARGE_BROADCASTS, ids=str)
def test_threaded_broadcasting(case, shapes, backend, threads):
    with threads(3):
        check_broadcast(case, shapes)


@each(ROWS)
def test_inputs_broadcast_to_out(case):
    arrays = samples.dense(case, 19)
    check_out(case, arrays, np.tile(case(*arrays), (3, 1)), np.copy)


@each(ROWS)
def test_empty(case, backend):
    for shape in [(0,), (0, 3), (3, 0), (2, 0, 4)]:
        arrays = samples.dense(case, shape)
        assert_same_bits(case(*arrays), np.empty(shape, case.output))
        check_out(case, arrays, np.empty(shape, case.output), np.copy)


def test_empty_broadcasts(backend):
    assert tc.add(np.ones((0, 1)), np.ones(3)).shape == (0, 3)
    assert tc.add(np.ones(1), np.ones(0)).shape == (0,)


@each(ROWS)
def test_zero_dimensions(case, backend):
    arrays = samples.dense(case, ())
    got = case(*arrays)
    assert isinstance(got, np.ndarray if case.op.name == "where" else np.generic)
    checks.assert_right(case, got, arrays)
    check_out(case, arrays, np.asarray(got), np.copy)


@each(REPRESENTATIVES)
def test_memory_mapped(case, backend, tmp_path):
    arrays = samples.dense(case, (5, 37))
    mapped = []
    for i, a in enumerate(arrays):
        np.save(tmp_path / f"{i}.npy", a)
        mapped.append(np.load(tmp_path / f"{i}.npy", mmap_mode="r"))
    check_call(case, mapped, plain(case, arrays))
    out = np.memmap(tmp_path / "out", case.output, "w+", shape=(5, 37))
    assert case(*mapped, out=out) is out
    assert_same_bits(out, plain(case, arrays))


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f4"])
@pytest.mark.parametrize(
    ("shape", "strides"),
    [((3, 50), (2**31 + 64, 8)), ((3,), (2**31 + 64,)), ((19,), (2**28,))],
    ids=str,
)
def test_offsets_past_two_gibibytes(shape, strides, dtype, backend, tmp_path):
    path = tmp_path / "sparse"
    memory = np.memmap(path, np.uint8, "w+", shape=5 * 2**30)  # only touched pages exist
    path.unlink()
    x, out = (np.ndarray(shape, dtype, memory, offset, strides) for offset in (0, 1024))
    x[...] = values = np.arange(1, x.size + 1, dtype=x.dtype.newbyteorder("=")).reshape(shape)
    assert_same_bits(tc.subtract(x, x[::-1]), values - values[::-1])
    tc.negative(values, out=out[::-1])
    np.testing.assert_array_equal(out[::-1], -values)


@pytest.mark.slow
def test_over_two_billion_elements():
    x = np.zeros(2**31 + 77, bool)
    x[[5, 2**31 - 1, 2**31, -1]] = True
    tc.logical_not(x, out=x)
    assert np.count_nonzero(x) == x.size - 4
    assert not x[[5, 2**31 - 1, 2**31, -1]].any()


@pytest.mark.parametrize(
    "given",
    [[1.5, -2], (1, 2), [[1], [2]], range(3), [], 2.5, 3, memoryview(np.float32([1, 2]))],
    ids=lambda given: type(given).__name__,
)
def test_anything_that_asarray_takes(given):
    assert_same_bits(tc.negative(given), np.negative(given))
    assert_same_bits(tc.add(given, np.float32(2)), np.add(given, np.float32(2)))


@each(ROWS)
def test_the_result_owns_new_memory(case):
    arrays = samples.dense(case, 19)
    got = case(*arrays)
    assert got.flags.owndata
    assert not any(np.shares_memory(got, a) for a in arrays)
