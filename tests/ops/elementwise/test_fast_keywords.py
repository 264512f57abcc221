"""The keywords that the fast path takes mean what they do to NumPy."""

import itertools

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.drop_in.recording import outcome_of
from tests.support import layouts
from tests.support.bits import assert_same_bits

DTYPES = ["?", "i1", "u1", "i8", "u8", "f2", "f4", "f8", "c8"]
CASTINGS = ["no", "equiv", "safe", "same_kind", "unsafe"]


def outcome(function, *arguments, **keywords):
    try:
        result, warnings = outcome_of(function, *arguments, **keywords)
    except (TypeError, ValueError, OverflowError) as error:
        return isinstance(error, TypeError)
    return result.dtype, result.tolist(), {category for category, _ in warnings}


@pytest.mark.parametrize("name", ["subtract", "less", "power", "logical_or", "divide"])
def test_dtype_and_casting(name):
    ours, theirs = getattr(drop_in, name), getattr(np, name)
    operands = [np.array([1, 2], dtype) for dtype in [*DTYPES, ">f4"]]
    for x, dtype, casting in itertools.product(operands, [None, *DTYPES], CASTINGS):
        dtype = dtype and np.dtype(dtype).type
        for y in (x, np.int8([1, 2]), *[2, 2.0] * (casting not in ("no", "equiv"))):
            found = (outcome(f, x, y, dtype=dtype, casting=casting) for f in (ours, theirs))
            assert next(found) == next(found), (x, y, dtype, casting)


def test_out_of_another_dtype():
    for source, target, casting in itertools.product(DTYPES, [*DTYPES, ">f4"], CASTINGS):
        x = np.array([1, 3], source)
        ours, theirs = (
            outcome(module.add, x, x, out=(np.zeros(2, target),), casting=casting)
            for module in (drop_in, np)
        )
        assert ours == theirs, (source, target, casting)


@pytest.mark.parametrize("order", "CFAK")
def test_order(order):
    x = np.arange(24.0).reshape(2, 3, 4)
    operands = [x, x.copy("F"), layouts.permuted(x), x[0, 0], x[:, :1, :1].copy(), 2.0]
    for a, b in itertools.product(operands, repeat=2):
        got, expected = tc.add(a, b, order=order), np.add(a, b, order=order)
        assert_same_bits(got, expected)
        assert layouts.steps(got) == layouts.steps(expected)


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.99, 1])
@pytest.mark.parametrize("shape", [(), (10,), (40_001,), (301, 70), (900, 3, 5)], ids=str)
def test_where_computes_only_what_it_selects(share, shape, threads):
    rng = np.random.default_rng(0)
    x, mask = np.asarray(rng.uniform(1, 2, shape)), np.asarray(rng.random(shape) < share)
    views = [np.copy] + [layouts.strided, layouts.permuted, layouts.reversed_] * bool(shape)
    masks = [mask, mask[..., :1], mask[0]] if len(shape) > 1 else [mask]
    for view, where in itertools.product(views, masks):
        divisor = (np.broadcast_to(where, shape) * np.int8(3))[...]  # zero where not selected
        got, expected = view(x), x.copy()
        with threads(3), np.errstate(all="raise"):
            assert tc.divide(got, divisor, out=got, where=view(where)) is got
        assert_same_bits(got, np.divide(x, divisor, out=expected, where=where))


def test_a_negative_exponent_is_found_in_any_layout():
    exponents = np.ones((4, 5), np.int16)
    exponents[2, 3] = -1
    for layout in layouts.LAYOUTS.values():
        with pytest.raises(ValueError, match="negative integer powers"):
            tc.power(2, layout(exponents))
