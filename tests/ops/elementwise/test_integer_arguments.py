"""Which arguments the functions of `tc.integer` take."""

import numpy as np
import pytest

from tests.support import checks, integers, samples
from tests.support.bits import assert_same_bits
from tests.support.table import CASES, ROWS, each

KERNELS = [case for case in CASES if case.op.home == "integer"]
WORDS = [case for case in KERNELS if case.op.promotion == "word" and case.op.arity == 2]
SHIFTS = [case for case in KERNELS if case.op.promotion == "shift"]


def other_word(case):
    return np.dtype("uint32" if case.dtype == np.int32 else "int32")


@each(case for case in ROWS if case.op.home == "integer")
@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "uint64", "float32"])
def test_other_dtypes_are_refused_with_advice(case, dtype):
    for position in range(case.op.arity):
        arrays = list(samples.dense(case, 5))
        arrays[position] = np.ones(5, dtype)
        with pytest.raises(TypeError, match="astype"):
            case(*arrays)


@each(WORDS)
def test_signed_and_unsigned_do_not_mix(case):
    with pytest.raises(TypeError):
        case(np.ones(3, case.dtype), np.ones(3, other_word(case)))


@each(WORDS)
def test_python_integers_take_the_dtype_of_the_array(case, backend):
    values = samples.special_values(case.dtype)
    for value in values:
        checks.assert_right(case, case(values, int(value)), (values, value))
        checks.assert_right(case, case(int(value), values), (value, values))


@each(WORDS)
def test_python_integers_out_of_range(case):
    low, high = integers.limits(case.dtype)
    for value in (low - 1, high + 1, 2**70):
        with pytest.raises(OverflowError):
            case(np.ones(3, case.dtype), value)


@each(WORDS + SHIFTS)
def test_python_floats_are_refused(case):
    with pytest.raises(TypeError):
        case(np.ones(3, case.dtype), 1.5)


@each(SHIFTS)
def test_a_count_may_have_either_dtype(case, backend):
    x, count = samples.special(case)
    checks.assert_right(case, case(x, count.view(other_word(case))), (x, count))


@each(SHIFTS)
def test_any_python_count_is_masked(case, backend):
    x = samples.special_values(case.dtype)
    for count in (*range(-2, 35), 2**32 + 5, -(2**40) - 3, 2**70 + 1):
        expected = checks.reference(case, (x, case.dtype.type(count & 31)))
        assert_same_bits(case(x, count), expected, [x], f"count {count}")
