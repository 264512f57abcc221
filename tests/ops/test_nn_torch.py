"""The transformer kernels against PyTorch, which CI installs."""

import importlib
from importlib.util import find_spec

import numpy as np
import pytest

from tests.support.formulas import each_dtype, heads, normal
from tests.support.programs import missing
from trueno_cy import nn

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def torch():
    return importlib.import_module("torch") if find_spec("torch") else missing("PyTorch")


def assert_close(got, tensor):
    tolerance = 40 * np.finfo(got.dtype).eps
    np.testing.assert_allclose(got, tensor.numpy(), rtol=tolerance, atol=tolerance, strict=True)


@each_dtype
def test_norms_and_swiglu(torch, dtype):
    arrays = [normal(shape, dtype, seed) for seed, shape in enumerate([(2, 50, 576), 576, 576])]
    x, weight, bias = map(torch.from_numpy, arrays)
    functional = torch.nn.functional
    assert_close(nn.rms_norm(*arrays[:2]), functional.rms_norm(x, [576], weight, 1e-5))
    assert_close(nn.layer_norm(*arrays), functional.layer_norm(x, [576], weight, bias))
    assert_close(nn.swiglu(*arrays[:2]), functional.silu(x) * weight)


@each_dtype
@pytest.mark.parametrize(("queries", "keys"), [(256, 256), (1, 4096), (20, 300)])
def test_attention(torch, dtype, queries, keys):
    arrays = heads(9, 3, queries, keys, 64, dtype=dtype, batch=(2,))

    def theirs(mask=None, **keywords):
        return torch.nn.functional.scaled_dot_product_attention(
            *map(torch.from_numpy, arrays), mask, enable_gqa=True, **keywords
        )

    bias = normal((2, 1, queries, keys), dtype, 7)
    for mask in (bias, bias > 0):
        assert_close(nn.attention(*arrays, mask), theirs(torch.from_numpy(mask)))
    assert_close(nn.attention(*arrays, scale=0.05), theirs(scale=0.05))
    # PyTorch's own causal mask is aligned top-left.
    bottom_right = torch.ones(queries, keys, dtype=torch.bool).tril(keys - queries)
    assert_close(nn.attention(*arrays, causal=True), theirs(bottom_right))
