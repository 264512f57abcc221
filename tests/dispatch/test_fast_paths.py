"""Everyday calls give NumPy's results without entering the slow path."""

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as swapped
from trueno_cy._dispatch import fallback
from trueno_cy.numpy._wrappers import NumpyWrapper

CALLS = """
    add(small, small)
    less(small, 3)
    floor_divide(small, 2, out=small.copy())
    multiply(x, 1j)
    abs(x.astype(complex))
    isnan(whole)
    sqrt([1, 4, 9])
    add((1, 2, 3, 4), x)
    add(whole, 1, dtype=np.float32)
    divide(small, small, dtype=float)
    divide(1, x, out=np.zeros_like(x), where=x > 4)
    add(whole, 1, where=x > 4, out=whole.copy())
    power(whole, 3)
    where(x > 4, x, 0)
    where(x > 4, small, 0)
    clip(x, 2, 5)
    clip(small, 2, 5)
    sum([[1, 2], [3, 4]], 1)
    sum(x, axis=(-1, 0), keepdims=True)
    max(whole, (2, 1))
    mean(small, 0, np.float32)
    sum(x.astype(np.float16), axis=1)
    sum(x.astype(complex))
    cumsum(x)
    cumsum(x > 4, 1)
    cumsum(small, axis=-1)
    cumsum([1, 2, 3])
    cumsum(x[:0], 1)
    dot([1, 2, 3], (4, 5, 6))
    dot(x[0, 0], small[0, 1])
    dot(x, [1, 2, 3, 4])
    dot(x[0], x[1].T, out=np.empty((3, 3)))
    dot(x[0] * 1j, x[1].T)
    matmul([[1, 2, 3]], x)
    matmul(x * 1j, x[0].T)
    matmul(x > 4, x[0].T > 4)
""".strip().splitlines()


def evaluate(call, module):
    x = np.arange(1.0, 25).reshape(2, 3, 4)
    names = {"np": np, "x": x, "whole": x.astype(np.int32), "small": x.astype(np.uint8)}
    return eval(f"module.{call.strip()}", names | {"module": module})


@pytest.mark.parametrize("module", [tc, swapped], ids=["tc", "drop-in"])
@pytest.mark.parametrize("call", CALLS, ids=str.strip)
def test_an_everyday_call_takes_the_fast_path(call, module, monkeypatch):
    for kind in (fallback.WithFallback, NumpyWrapper, type(tc.where)):
        monkeypatch.setattr(kind, "_run_slow", None)
    np.testing.assert_array_equal(evaluate(call, module), evaluate(call, np), strict=True)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("add(small, small[0].T)", tc.ShapeError),
        ("add(x, 1, out=x.copy(), where=x[0].T > 4)", tc.ShapeError),
        ("add(x, 1, out=x.copy(), where=small)", TypeError),
        ("less(x, 1, dtype=float)", TypeError),
        ("add(x * 1j, 1, dtype=float)", TypeError),
        ("power(whole, -1)", tc.InvalidInputError),
        ("sqrt([[1], [1, 2]])", ValueError),
        ("sum(x, (0, -3))", tc.InvalidInputError),
        ("sum(x, (0, 3))", np.exceptions.AxisError),
        ("argmax(x, (0,))", TypeError),
        ("linalg.norm(x, axis=(0, 1, 2))", ValueError),
        ("dot(x[0, 0], [1])", tc.ShapeError),
        ("dot(x[0] * 1j, x[0])", tc.ShapeError),
        ("dot(x[0], x[1].T, out=np.empty((3, 3)).T)", tc.InvalidInputError),
        ("dot(x[0], x[1].T, out=np.empty((3, 3), np.float32))", tc.InvalidInputError),
        ("matmul(x > 4, x > 4)", tc.ShapeError),
        ("cumsum(x, 3)", np.exceptions.AxisError),
    ],
)
def test_a_mistake_in_such_a_call_is_refused(call, error):
    with pytest.raises(error):
        evaluate(call, tc)


def test_a_negative_exponent_leaves_a_narrow_out_alone():
    out = np.zeros(3, np.int8)
    with pytest.raises(tc.InvalidInputError):
        tc.power(out + 2, np.array([1, 2, -1], np.int8), out=out)
    assert not out.any()


def test_clip_drops_a_limit_beyond_the_dtype():
    """NumPy does so from 2.1 on."""
    got = evaluate("clip(small, whole + 1000, 300)", tc)
    np.testing.assert_array_equal(got, evaluate("add(whole, 1000)", np), strict=True)


def test_only_the_drop_in_keeps_the_warnings_of_a_fallback():
    zeros = np.zeros(2, np.uint8)
    assert not tc.floor_divide(zeros, zeros).any()
    with pytest.warns(RuntimeWarning, match="divide by zero"):
        swapped.floor_divide(zeros, zeros)
