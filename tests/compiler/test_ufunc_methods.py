"""The methods of ufuncs in accelerated code."""

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.compiler.fusing import peak_bytes, with_source


def function_of(expression, module=np):
    namespace = {"np": module}
    exec(with_source(f"def f(x, y):\n    return {expression}"), namespace)
    return namespace["f"]


@pytest.mark.parametrize("module", [np, drop_in], ids=["numpy", "drop-in"])
@pytest.mark.parametrize(
    "expression",
    [
        "np.add.reduce(x * 2)",
        "np.multiply.reduce(x > 0, axis=1, keepdims=True)",
        "np.maximum.reduce(x - y, 1, None)",
        "np.minimum.reduce([x, x + y, -x])",
        "np.add.reduce(x, initial=3, where=y > 0)",
        "x - np.maximum.accumulate(x + y)",
        "np.add.accumulate(x, axis=1)",
        "np.subtract.outer(y, y[:9]) ** 2",
        "np.add.outer(2, y)",
        "np.logical_or.reduce(x > 8)",
    ],
)
def test_results_are_numpys(expression, module):
    x = np.random.default_rng(0).integers(-9, 10, (70, 300)).astype(float)
    wanted = function_of(expression)(x, x[0])
    result = tc.fuse(function_of(expression, module))(x, x[0])
    np.testing.assert_array_equal(result, wanted, strict=True)


def test_outer_and_reduce_join_the_pass():
    x = np.arange(1000.0)
    fused = tc.fuse(function_of("np.minimum.reduce(np.subtract.outer(x, y) ** 2, axis=1)"))
    np.testing.assert_array_equal(fused(x, x + 0.5), np.full(1000, 0.25))
    assert peak_bytes(fused, x, x) < 8 * x.size**2 // 4


def test_accumulate_runs_our_kernel():
    with tc.profile() as profiler:
        tc.fuse(function_of("np.maximum.accumulate(x + y)"))(np.arange(30_000.0), 1)
    assert profiler.stats("accumulate").count == 1
