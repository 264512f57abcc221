"""Rotary position embedding."""

import pickle

import numpy as np
import pytest

import trueno_cy as tc
from tests.support import rotary
from tests.support.bits import assert_same_bits
from tests.support.layouts import LAYOUTS, WRITABLE

POSITIONS = np.array([0, 1, 2, 7, 4095, 131071, 2**20, 2**31, 2**32 - 1])
each_layout = pytest.mark.parametrize("layout", ["interleaved", "half"])


def heads(*shape, dtype=np.float32):
    return np.random.default_rng(0).normal(size=shape).astype(dtype)


@each_layout
@pytest.mark.parametrize("head_dim", [2, 6, 64, 200])
@pytest.mark.parametrize("theta", [10000.0, 1e6, 1.0, 1e-30])
def test_within_its_bound_at_every_position(theta, head_dim, layout, backend):
    x = heads(len(POSITIONS), 5, head_dim)
    got = tc.nn.rope(x, POSITIONS, theta, layout)
    assert got.dtype == np.float32
    assert rotary.relative_error(got, x, POSITIONS, theta, layout) < rotary.PRECISE


@each_layout
def test_float64(layout, backend):
    x, positions = heads(7, 3, 64, dtype=np.float64), POSITIONS[:7]
    got = tc.nn.rope(x, positions, layout=layout)
    assert rotary.relative_error(got, x, positions, layout=layout) < 2e-13


def test_a_known_turn(backend):
    turned = tc.nn.rope([[1, 0, 0, 2]], 3, theta=100)
    expected = [np.cos(3), np.sin(3), -2 * np.sin(0.3), 2 * np.cos(0.3)]
    np.testing.assert_allclose(turned, [expected], rtol=0, atol=1e-15)


@each_layout
def test_position_zero_changes_nothing(layout, backend):
    x = heads(4, 64)
    assert_same_bits(tc.nn.rope(x, 0, layout=layout), x)


@each_layout
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shape", [(700, 9, 64), (3, 2, 2050), (1, 900, 6), (999, 1, 22)], ids=str)
def test_same_bits_everywhere(shape, dtype, layout, threads):
    x, positions = heads(*shape, dtype=dtype), np.arange(shape[0]) * 1499 + 3
    with tc.use_backend("scalar"), threads(1):
        expected = tc.nn.rope(x, positions, layout=layout)
    for backend in set(tc.available_backends()) - {"sse2", "scalar"}:
        for count in (1, 3):
            with tc.use_backend(backend), threads(count):
                assert_same_bits(tc.nn.rope(x, positions, layout=layout), expected)
    assert_same_bits(tc.nn.rope(x[-1, -1:], positions[-1], layout=layout), expected[-1, -1:])


@pytest.mark.parametrize("name", LAYOUTS)
def test_any_layout_of_x_and_out(name, backend):
    x, positions = heads(2, 40, 3, 10), np.arange(40)
    expected = tc.nn.rope(x, positions)
    assert_same_bits(tc.nn.rope(LAYOUTS[name](x), LAYOUTS[name](positions)), expected)
    if name in WRITABLE:
        out = WRITABLE[name](x)
        assert tc.nn.rope(out, positions, out=out) is out
        assert np.array_equal(out, expected)


def test_out_may_overlap_x(backend):
    x = heads(9, 2, 8)
    expected = tc.nn.rope(x[:-1], 5)
    assert_same_bits(tc.nn.rope(x[:-1], 5, out=x[1:]), expected)


@pytest.mark.parametrize("shape", [(), (1,), (4,), (3, 1), (3, 4)], ids=str)
def test_positions_broadcast(shape, backend):
    x, positions = heads(3, 4, 2, 8), 5 + np.arange(np.prod(shape, dtype=int)).reshape(shape)
    assert rotary.relative_error(tc.nn.rope(x, positions), x, positions) < rotary.PRECISE


@pytest.mark.parametrize(("given", "result"), [("f2", "f2"), ("i4", "f8"), ("?", "f8")])
def test_result_dtypes(given, result, backend):
    x = heads(2, 8, dtype=given)
    wide = tc.nn.rope(x.astype("f4" if given == "f2" else "f8"), 9)
    assert_same_bits(tc.nn.rope(x, 9), wide.astype(result))


@pytest.mark.parametrize("shape", [(0, 2, 8), (3, 0, 8), (3, 2, 0), (0, 1, 2**30)], ids=str)
def test_empty(shape, backend):
    assert tc.nn.rope(heads(*shape), list(range(shape[0]))).shape == shape


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"x": heads(3, 2, 7), "out": None}, tc.ShapeError, "head_dim must be even.*7"),
        ({"x": heads(8), "out": None}, tc.ShapeError, r"x must have shape.*\(8,\)"),
        ({"x": heads(3, 2, 8, dtype=complex)}, TypeError, "x has dtype complex128"),
        ({"x": np.ma.zeros((3, 2, 8))}, TypeError, "x is a masked array"),
        ({"positions": -1}, tc.InvalidInputError, "positions must not be negative, got -1"),
        ({"positions": [0, -4, 2]}, tc.InvalidInputError, "positions must not be negative, got -4"),
        ({"positions": 2**32}, tc.InvalidInputError, r"positions must be below 2\*\*32"),
        ({"positions": np.ma.masked_equal([0, 1, 2], 1)}, TypeError, "positions is a masked array"),
        ({"positions": 1.0}, TypeError, "positions must be integers.*float64"),
        ({"positions": True}, TypeError, "positions must be integers.*bool"),
        ({"positions": [1, 2]}, tc.ShapeError, r"positions of shape \(2,\).*\(3,\)"),
        ({"theta": 0}, tc.InvalidInputError, "theta must be positive"),
        ({"theta": np.nan}, tc.InvalidInputError, "theta must be positive"),
        ({"theta": "big"}, TypeError, "theta must be a real scalar"),
        ({"layout": "neox"}, tc.InvalidInputError, "layout must be.*'neox'"),
        ({"precise": "no"}, TypeError, "precise must be True or False"),
        ({"out": heads(2, 8)}, tc.ShapeError, r"out has shape \(2, 8\)"),
        ({"out": np.zeros((3, 2, 8), int)}, TypeError, "cannot cast"),
    ],
)
def test_bad_arguments(changes, error, message, backend):
    out = np.zeros((3, 2, 8), np.float32)
    with pytest.raises(error, match=f"rope: .*{message}"):
        tc.nn.rope(**{"x": heads(3, 2, 8), "positions": 1, "out": out} | changes)
    assert not out.any()


def test_it_pickles():
    assert pickle.loads(pickle.dumps(tc.nn.rope)) is tc.nn.rope


@pytest.mark.parametrize(
    "position", [np.uint8(7), np.uint32(7), np.array([7], np.uint16)], ids=repr
)
def test_one_unsigned_position_in_the_slow_path(position):
    x = np.ones((1, 2, 8))
    assert rotary.relative_error(tc.nn.rope(x.tolist(), position), x, 7) < rotary.PRECISE
