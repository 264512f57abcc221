"""Random programs do the same with the decorator as without."""

import numpy as np
import pytest
from hypothesis import given, settings

import trueno_cy as tc
from tests.compiler.fusing import either_way  # noqa: F401
from tests.compiler.programs import EXACT, ROUNDED, SMOOTH, programs, sharing
from tests.support.bits import assert_same_bits

pytestmark = pytest.mark.usefixtures("either_way")

EXAMPLES = settings.default.max_examples


@settings(max_examples=4 * EXAMPLES)
@given(programs(EXACT))
def test_exact_programs_equal_numpys(program):
    fused, plain = program.run(tc.fuse), program.run()
    for got, expected in zip(fused, plain, strict=True):
        assert type(got) is np.ndarray and got.dtype == expected.dtype
        np.testing.assert_array_equal(got, expected)
    assert sharing(fused) == sharing(plain)


@given(programs(SMOOTH, longest=6))
def test_rounded_programs_are_near_numpys(program):
    for got, expected in zip(program.run(tc.fuse), program.run(), strict=True):
        assert got.dtype == expected.dtype
        tolerance = 200 * np.finfo(min(program.dtypes)).eps
        np.testing.assert_allclose(
            got, expected, rtol=tolerance, atol=tolerance * max(1, abs(expected).max())
        )


@given(programs(EXACT | ROUNDED))
def test_the_bits_are_those_of_the_functions_one_by_one(cpu_backend, program):
    for got, expected in zip(program.run(tc.fuse), program.run(in_tc=True), strict=True):
        assert_same_bits(got, expected)
