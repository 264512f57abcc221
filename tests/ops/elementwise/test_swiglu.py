"""`swiglu` where a factor alone leaves the range. The other files cover it as a table row."""

import numpy as np

from tests.support.checks import assert_right
from tests.support.formulas import each_dtype
from tests.support.table import case_of
from trueno_cy.nn import swiglu


@each_dtype
def test_the_result_is_accurate_wherever_it_fits(backend, dtype):
    info, rng = np.finfo(dtype), np.random.default_rng(0)
    depth = 2.1 * info.maxexp * np.log(2)
    gates = [rng.uniform(-depth, 5, 3000), np.ldexp(rng.uniform(-1, 1, 500), info.minexp - 10)]
    gate = np.concatenate(gates).astype(dtype)
    up = np.ldexp(rng.uniform(-1, 1, gate.size), info.maxexp - rng.integers(0, 30, gate.size))
    arrays = gate, up.astype(dtype)
    assert_right(case_of("swiglu", dtype), swiglu(*arrays), arrays)


def test_infinite_gates_give_the_limit(backend):
    gate = np.float32([np.inf, -np.inf, 3e38, -np.inf, np.nan])
    up = np.float32([-2, 3e38, 1, np.inf, 0])
    np.testing.assert_array_equal(swiglu(gate, up), np.float32([-np.inf, 0, 3e38, np.nan, np.nan]))
