"""Properties that hold for any shapes, layouts and values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

import trueno_cy as tc
from tests.support import checks, layouts, samples
from tests.support.bits import assert_same_bits
from tests.support.table import CASES, REPRESENTATIVES

ODD = ["sin", "tan", "arcsin", "arctan", "sinh", "tanh", "arcsinh", "arctanh", "erf", "cbrt"]
EVEN = ["cos", "cosh", "abs", "square"]
COMMUTATIVE = ["add", "multiply", "hypot", "logaddexp", "equal"]
RANGES = {
    **dict.fromkeys(["sin", "cos", "tanh", "erf"], (-1, 1)),
    **dict.fromkeys(["sigmoid", "expit", "ndtr"], (0, 1)),
    **dict.fromkeys(["exp", "exp2", "softplus"], (0, np.inf)),
    "erfc": (0, 2),
}

reals = st.sampled_from([np.dtype("float32"), np.dtype("float64")])
words = st.sampled_from([np.dtype("int32"), np.dtype("uint32")])


def vectors(dtypes, count):
    """Arrays of `count` rows, with any values of one of the dtypes."""
    return npst.arrays(dtypes, st.tuples(st.just(count), st.integers(1, 40)))


@st.composite
def rearranged(draw, values):
    """An equal array with its axes in any order in memory, each with any step and direction."""
    order = draw(st.permutations(range(values.ndim)))
    steps = [draw(st.sampled_from([1, 1, -1, 2, -3])) for _ in order]
    dtype = values.dtype.newbyteorder() if draw(st.booleans()) else values.dtype
    memory = np.zeros([values.shape[a] * abs(s) for a, s in zip(order, steps, strict=True)], dtype)
    memory = layouts.at_offset(memory, draw(st.sampled_from([0, 1, 8])) * (memory.size > 0))
    view = memory[(*(slice(None, None, s) for s in steps), ...)].transpose(np.argsort(order))
    view[...] = values
    return view


@pytest.mark.parametrize("arity", [1, 2, 3])
@given(data=st.data())
def test_any_shapes_and_layouts(arity, backend, data):
    case = data.draw(st.sampled_from([c for c in REPRESENTATIVES if c.op.arity == arity]))
    shapes = data.draw(npst.mutually_broadcastable_shapes(num_shapes=arity, max_dims=4, max_side=7))
    arrays = [
        data.draw(rearranged(samples.dense(case, shape)[i]))
        for i, shape in enumerate(shapes.input_shapes)
    ]
    got = np.asarray(case(*arrays))
    checks.assert_right(case, got, [a.astype(t) for a, t in zip(arrays, case.inputs, strict=True)])
    assert layouts.steps(got) == layouts.numpy_steps(arrays)
    out = data.draw(rearranged(np.zeros_like(got)))
    case(*arrays, out=out)
    assert_same_bits(out.astype(got.dtype), got)


@given(data=st.data(), length=st.integers(1, 60))
def test_any_overlap(backend, data, length):
    def draw_slice():
        step = data.draw(st.sampled_from([1, -1, 2, -2]))
        start = data.draw(st.integers(0, 8))
        return lambda memory: memory[start : start + length * abs(step)][::step]

    x1, x2, out = draw_slice(), draw_slice(), draw_slice()
    memory = np.arange(128, dtype=np.float32) ** 2
    expected = memory.copy()
    out(expected)[:] = x1(memory) - x2(memory)
    tc.subtract(x1(memory), x2(memory), out=out(memory))
    assert_same_bits(memory, expected)


@given(x=vectors(reals, 3))
def test_any_floats_in_the_exact_rows(backend, x):
    for case in CASES:
        if case.is_exact and case.inputs == (x.dtype,) * case.op.arity:
            with np.errstate(invalid="ignore"):  # quieten signalling NaNs, which fmin passes on
                arrays = tuple(x[: case.op.arity] * 1)
            checks.assert_right(case, case(*arrays), arrays)


@given(x=vectors(reals, 1))
def test_odd_and_even_functions(backend, x):
    for name in ODD:
        assert_same_bits(getattr(tc, name)(-x), -getattr(tc, name)(x), [x], name)
    for name in EVEN:
        assert_same_bits(getattr(tc, name)(-x), getattr(tc, name)(x), [x], name)


@given(x=vectors(reals, 2))
def test_commutative_functions(backend, x):
    for name in COMMUTATIVE:
        assert_same_bits(getattr(tc, name)(*x), getattr(tc, name)(*x[::-1]), x, name)


@given(x=vectors(reals, 1))
def test_results_stay_in_the_range_of_the_function(backend, x):
    x = x[np.isfinite(x)]
    for name, (low, high) in RANGES.items():
        got = getattr(tc, name)(x)
        assert ((low <= got) & (got <= high)).all(), name


@given(x=vectors(words, 2))
def test_integer_identities(backend, x):
    a, b = x
    integer = tc.integer
    restored = integer.div_total(a, b) * b + integer.rem_total(a, b)
    assert_same_bits(restored[b != 0], a[b != 0])
    assert_same_bits(tc.fma(tc.floor_divide(a, b), b, tc.remainder(a, b))[b != 0], a[b != 0])
    assert_same_bits(integer.rotate_right(integer.rotate_left(a, b), b), a)
    assert_same_bits(integer.clz(integer.reverse_bits(a)), integer.ctz(a))
    assert_same_bits(integer.popcount(a) + integer.popcount(~a), np.full_like(a, 32))
    assert_same_bits(integer.abs_diff(a, b), integer.abs_diff(b, a))
