"""The measuring instruments themselves: a blunt one would let every other test pass."""

import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support import checks, guard, integers, precise, rational, samples, ulps, wide
from tests.support.bits import assert_same_bits
from tests.support.programs import posix
from tests.support.table import CASES, VARIANTS, case_of, each

F32 = np.finfo(np.float32)
LEAST = float(F32.smallest_subnormal)


@pytest.mark.parametrize(
    ("got", "truth", "error"),
    [
        (1 + 2**-23, 1, 1),
        (1, 1 - 2**-25, 0.5),
        (-3, -3 - 2**-21, 2),
        (0, 3 * LEAST, 3),
        (LEAST, 0, 1),
        (np.inf, float(F32.max), 1),
        (np.inf, 1e60, 0),
        (F32.max, 2.0**129, 2**24 + 1),
        (-np.inf, 2.0**128, 2**25),
        (np.inf, np.inf, 0),
        (np.nan, np.nan, 0),
        (F32.max, np.inf, np.inf),
        (-np.inf, np.inf, np.inf),
        (np.nan, 1, np.inf),
        (1, np.nan, np.inf),
    ],
)
def test_ulp_error(got, truth, error):
    assert ulps.ulp_error(np.float32([got]), np.float64([truth])) == [error]


def test_ulp_error_resolves_fractions_of_a_float64_subnormal():
    truth = ulps.Truth(np.array([0.625]), 0.0, np.array([-1073]))
    assert ulps.ulp_error(np.array([5e-324]), truth) == [0.25]


@pytest.mark.parametrize("size", [1, 20_000])
def test_same_bits_tells_zeros_apart_but_not_nans(size):
    assert_same_bits(np.full(size, np.nan), np.full(size, -np.nan))
    for a, b in [(0.0, -0.0), (np.nan, 1.0), (1.0, np.float32(1))]:
        with pytest.raises(AssertionError):
            assert_same_bits(np.full(size, a), np.full(size, b))


def test_rational_fma_rounds_once():
    a = np.float32([1 + 2**-12] * 2)
    results = rational.fma(a, a, np.float32([2**-80, -(2**-80)]))
    assert results.tolist() == [1 + 2**-11 + 2**-23, 1 + 2**-11]


@each(c for c in VARIANTS if not c.is_exact and wide.available(c.op, c.dtype))
def test_wide_oracle_agrees_with_mpmath(case):
    operands = case.operands(precise.ordinary(samples.mixed(case, 150)))
    widened = wide.oracle(case.op, *operands)
    with np.errstate(all="ignore"):
        rounded = widened.astype(case.dtype)
    by_mpmath = ulps.errors(case.op, rounded, precise.oracle(case.op, *operands), *operands)
    by_wide = ulps.errors(case.op, rounded, widened, *operands)
    assert by_mpmath.max() <= 0.5 + wide.SLACK
    assert np.abs(by_mpmath - by_wide).max() <= wide.SLACK


@each(c for c in CASES if not c.is_float and c.op.numpy_func and c.op.arity < 3)
def test_integer_oracle_agrees_with_numpy(case):
    arrays = samples.special(case)
    with np.errstate(all="ignore"):
        expected = getattr(np, case.op.numpy_func)(*arrays)
    np.testing.assert_array_equal(integers.oracle(case.op, case.dtype, *arrays), expected)


@pytest.mark.parametrize("name", ["exp", "sqrt", "erfc", "gelu_tanh", "logaddexp", "lerp"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_slightly_wrong_result_is_refused(name, dtype):
    case = case_of(name, dtype)
    arrays = tuple(np.array([0.75], dtype) for _ in case.inputs)
    wrong = checks.reference(case, arrays) * (1 + 8 * np.finfo(dtype).eps)
    with pytest.raises(AssertionError):
        checks.assert_right(case, wrong, arrays)


@pytest.mark.parametrize(("side", "offset"), [("start", -1), ("end", 4)])
@posix
def test_reading_past_a_guarded_array_is_fatal(side, offset):
    program = (
        "import ctypes, guard, resource\n"
        "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))\n"
        f"array = guard.GuardedPage().array('uint8', 4, {side!r})\n"
        f"ctypes.string_at(array.ctypes.data + {offset}, 1)"
    )
    done = subprocess.run([sys.executable, "-B", "-c", program], cwd=Path(guard.__file__).parent)
    assert -done.returncode in (signal.SIGSEGV, signal.SIGBUS)
