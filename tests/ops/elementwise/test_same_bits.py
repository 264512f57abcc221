"""An element's bits depend on its arguments alone."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.support import layouts, samples
from tests.support.bits import assert_same_bits
from tests.support.table import CASES, VARIANTS, each

PERIOD = 1009  # a prime, so that a repeated sample meets every lane and block boundary


@pytest.fixture(scope="module", params=CASES, ids=str)
def sample(request):
    return request.param, samples.mixed(request.param, PERIOD)


@each(VARIANTS)
def test_backends_agree(case):
    arrays = samples.join(samples.mixed(case, 10_000), samples.dense(case, 10_000))
    with tc.use_backend("scalar"):
        expected = case(*arrays)
    others = [b for b in tc.available_backends() if b not in ("scalar", "sse2")]
    if not others:
        pytest.skip("only the scalar backend has a fused multiply-add here")
    for backend in others:
        with tc.use_backend(backend):
            assert_same_bits(case(*arrays), expected, arrays, f"{backend} against scalar")


def test_thread_count(sample, cpu_backend, threads):
    case, arrays = sample
    repeats = samples.threaded_size(case) // PERIOD + 1
    expected = np.tile(case(*arrays), repeats)
    arrays = [np.tile(a, repeats) for a in arrays]
    # Splitting the work is the same code on every backend, and the scalar one is slow.
    for count in (3,) if cpu_backend == "scalar" else (1, 2, 3, 7):
        out = np.full_like(expected, 85)
        with threads(count):
            case(*arrays, out=out)
        assert_same_bits(out, expected, arrays, f"{count} threads")


def test_position_length_and_alignment(sample, backend):
    case, arrays = sample
    expected = case(*arrays)
    order = np.random.default_rng(0).permutation(PERIOD)
    pieces = [order, *(slice(start, 8 * start) for start in range(1, 18))]
    pieces += [slice(start, start + 1) for start in range(40)]
    for piece in pieces:
        part = samples.take(arrays, piece)
        assert_same_bits(case(*part), expected[piece], part, f"{len(part[0])} elements")
    for offset in (0, 8, 24, 32):
        out = layouts.at_offset(np.zeros_like(expected), 56 - offset)
        case(*(layouts.at_offset(a, offset) for a in arrays), out=out)
        assert_same_bits(out, expected, arrays, f"offset {offset}")


@each(case for case in VARIANTS if case.is_float)
def test_neighbours(case, backend):
    """A slow path that one lane triggers must give the other lanes the fast path's bits."""
    info = np.finfo(case.dtype)
    arrays = samples.join(samples.dense(case, 1000), samples.log_uniform(case, 300, (-8, 8)))
    expected = case(*arrays)
    kept = np.arange(len(expected)) % 3 > 0
    for intruder in (np.nan, np.inf, -np.inf, info.max, -1e9, info.smallest_subnormal, 0):
        crowded = [np.where(kept, a, np.array(intruder).astype(a.dtype)) for a in arrays]
        got = case(*crowded)[kept]
        assert_same_bits(got, expected[kept], samples.take(arrays, kept), f"beside {intruder}")


def test_scalar_argument_acts_as_an_array_of_it(sample, backend):
    case, arrays = sample
    for position, values in enumerate(arrays):
        if case.op.uniform and case.is_float and position == case.op.arity - 1:
            continue  # another row, with a bound of its own
        for value in values[:8]:
            before, after = arrays[:position], arrays[position + 1 :]
            filled = (*before, np.full_like(values, value), *after)
            expected = case(*filled) if len(arrays) > 1 else case(*filled)[0]
            assert_same_bits(case(*before, value, *after), expected, note=f"scalar {value!r}")
