"""The kernels of the integers of 8 and 16 bits, and of float16, against NumPy."""

import itertools

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.drop_in.recording import outcome_of
from tests.drop_in.watcher import watching
from tests.support import layouts, samples
from tests.support.bits import assert_same_bits
from tests.support.table import IN_NUMPY, cases_in, each

INTEGERS = ["int8", "uint8", "int16", "uint16"]
HALVES = np.arange(2**16, dtype=np.uint16).view(np.float16)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def numpys(case, *arrays):
    if case.op.name == "fma":
        return arrays[0] * arrays[1] + arrays[2]
    if case.op.name == "relu":
        return np.maximum(arrays[0], 0)
    return getattr(np, case.op.name)(*arrays)


def every_value(dtype):
    return np.arange(256 ** np.dtype(dtype).itemsize).astype(dtype)


@each(cases_in(*INTEGERS))
def test_integers_wrap_as_numpys(case):
    arrays = samples.join(samples.special(case), samples.dense(case, 3001))
    last = samples.special(case)[-1]
    for backend in tc.available_backends():
        with tc.use_backend(backend):
            assert_same_bits(case(*arrays), numpys(case, *arrays), arrays, backend)
            for scalar in np.unique(last) if case.op.arity == 2 else ():
                given = arrays[0][:700], scalar
                assert_same_bits(case(*given), numpys(case, *given), given, backend)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_every_dividend_by_one_divisor(dtype, cpu_backend):
    x, most = every_value(dtype), np.iinfo(dtype).max
    divisors = range(2, most + 1) if most < 256 else (2, 3, 7, 255, 257, 641, most // 2 + 2, most)
    for divisor, name in itertools.product(divisors, ("floor_divide", "remainder")):
        assert_same_bits(getattr(tc, name)(x, divisor), getattr(np, name)(x, divisor), [x])


def halves(case):
    """Every float16, beside others at random, and every combination of special ones."""
    rng = np.random.default_rng(0)
    arrays = [rng.permutation(HALVES)[: 2**16 // case.op.arity**3] for _ in case.inputs]
    arrays = [a.astype(dtype) for a, dtype in zip(arrays, case.inputs, strict=True)]
    return samples.join(arrays, samples.special(case))


@each(cases_in("float16"))
def test_float16_rounds_once(case):
    arrays = halves(case)
    singles = [a.astype(np.float32) if a.dtype == np.float16 else a for a in arrays]
    exact = case.is_exact and case.op.name != "relu"
    for backend in tc.available_backends():
        with tc.use_backend(backend):
            expected = numpys(case, *arrays) if exact else case(*singles).astype(case.output)
            assert_same_bits(case(*arrays), expected, arrays, backend)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "uint16", "int64"])
def test_casts_to_float16_round_once(dtype, cpu_backend):
    finite = np.sort(HALVES[np.isfinite(HALVES)]).astype(np.float64)
    ties = np.append((finite[1:] + finite[:-1]) / 2, [65520, 1e5, 1e39, np.inf, np.nan]).astype(
        dtype
    )
    x = np.concatenate([ties, *(np.nextafter(ties, end).astype(dtype) for end in (-1e6, 1e6))])
    assert_same_bits(tc.ascontiguousarray(x, np.float16), x.astype(np.float16), [x])


@pytest.mark.parametrize("dtype", [*INTEGERS, "uint64", "float16"])
def test_numpys_warnings(dtype):
    values = samples.special_values(dtype)
    values = values if dtype == "float16" else values[np.isin(values, [0, 1, -1, 7, values[0]])]
    wrong = []
    for op in (op for op in IN_NUMPY if dtype in op.dtypes and op.possible_errors(dtype)):
        for chosen in itertools.product(values, repeat=op.arity):
            arrays = [np.full(9, value) for value in chosen]
            ours, theirs = (outcome_of(getattr(m, op.name), *arrays)[1] for m in (drop_in, np))
            # Whether a subnormal result is exact depends on the last bit in float32.
            open_ = {("RuntimeWarning", f"underflow encountered in {op.name}")} if op.ulp else set()
            wrong += [(op.name, chosen, ours, theirs)] * (set(ours) - open_ != set(theirs) - open_)
    assert wrong == []


@pytest.mark.parametrize("dtype", [*INTEGERS, "uint64", "float16"])
@pytest.mark.parametrize("layout", layouts.WRITABLE.values(), ids=layouts.WRITABLE)
def test_any_layout_on_threads_with_no_fallback(dtype, layout, threads):
    x = np.random.default_rng(1).integers(0, 100, (3, 41, 257)).astype(dtype)
    out, column = layout(x), x[..., :1]
    with threads(3), watching() as watcher:
        drop_in.multiply(layout(x), column, out=out)
        drop_in.subtract(out, 7, out=out)
    assert_same_bits(out.astype(dtype), x * column - 7)
    assert watcher.fallbacks == []


@pytest.mark.parametrize("dtype", INTEGERS)
def test_python_ints_out_of_range(dtype):
    x = every_value(dtype)
    for number in (np.iinfo(dtype).min - 1, np.iinfo(dtype).max + 1):
        assert_same_bits(tc.less(x, number), x < number)
        with pytest.raises(OverflowError, match="out of bounds"):
            tc.add(x, number)


def test_a_negative_exponent_is_refused():
    with pytest.raises(ValueError, match="negative integer powers"):
        tc.power(np.int8([2, 3]), np.int8([1, -1]))
