"""The transformer kernels give the CPU's bits on the GPU, and their arrays stay there."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.gpu.transfers import no_transfers
from tests.support.bits import assert_same_bits
from tests.support.formulas import ATTENTION_SHAPES, each_dtype, heads, normal
from trueno_cy import nn
from trueno_cy.gpu import asarray

pytestmark = pytest.mark.usefixtures("gpu")


def assert_as_on_cpu(function, *arguments, **keywords):
    on_device = [asarray(x) if isinstance(x, np.ndarray) else x for x in arguments]
    with no_transfers():
        got = function(*on_device, **keywords)
    with tc.use_backend("scalar"):
        expected = function(*arguments, **keywords)
    assert_same_bits(got.get(), expected, note=str([np.shape(x) for x in arguments]))


@each_dtype
@pytest.mark.parametrize("width", [1, 2, 5, 16, 17, 33, 512, 576, 1024, 1025, 2500, 8192, 20_001])
def test_norms(dtype, width):
    x, info = normal((11, width), dtype), np.finfo(dtype)
    # Neighbouring rows that take different numbers of attempts.
    x[1] += 1000
    x[3] *= info.max / 10
    x[4] *= info.tiny
    x[6], x[7, -1], x[8, 0], x[9] = 0.1, np.nan, np.inf, -0.0
    weight, bias = normal((2, width), dtype, 1)
    assert_as_on_cpu(nn.rms_norm, x, weight)
    assert_as_on_cpu(nn.rms_norm, x, eps=0)
    assert_as_on_cpu(nn.layer_norm, x, weight, bias)
    assert_as_on_cpu(nn.layer_norm, x, eps=0)


def test_swiglu():
    gate = normal((3, 100)) * 70
    assert_as_on_cpu(nn.swiglu, gate, normal(100, seed=1) * np.float32(1e37))


@each_dtype
@pytest.mark.parametrize("shape", [*ATTENTION_SHAPES, (1, 1, 9, 4200, 2, 3)], ids=str)
def test_attention(dtype, shape):
    inputs = heads(*shape, dtype)
    assert_as_on_cpu(nn.attention, *inputs, causal=True)
    shown = normal(shape[3], seed=4) > -1
    inputs[1][:, ~shown], inputs[2][:, ~shown] = np.inf, np.nan
    bias = np.where(shown, normal((shape[0], *shape[2:4]), dtype), -np.inf)
    assert_as_on_cpu(nn.attention, *inputs, shown if shape[3] % 2 else bias, scale=3)


@pytest.mark.parametrize("queries", [1, 12])
def test_a_layer_with_a_cache_on_the_device(queries):
    def layer(x, weight, cache):
        q = nn.rope(nn.rms_norm(x, weight).reshape(queries, 4, 16), 40)
        cache[:, 40 : 40 + queries] = q[:, ::2]
        keys, values = (cache[i, : 40 + queries].swapaxes(0, 1) for i in (0, 1))
        nn.attention(q.swapaxes(0, 1), keys, values, causal=True, out=q.swapaxes(0, 1))
        y = nn.swiglu(q.reshape(queries, 64), x)
        return nn.layer_norm(y, weight, weight[::-1], out=y)

    nn.rope(asarray(normal((1, 16))), 0)  # its table is uploaded once
    assert_as_on_cpu(layer, normal((queries, 64)), normal(64), normal((2, 60, 2, 16), seed=1))


def test_overlapping_outs():
    def shifted(x):
        return nn.rms_norm(x[:-1], x[0], out=x[1:])

    def over_the_values(q, k, v):
        return nn.attention(q, k, v, out=v)

    assert_as_on_cpu(shifted, normal((300, 40)))
    assert_as_on_cpu(over_the_values, *heads(1, 1, 70, 70, 4))


def test_bad_arguments():
    q, k, v = heads(2, 1, 3, 4, 8)
    with pytest.raises(TypeError, match="weight is on the host"):
        nn.rms_norm(asarray(q), q[0, 0])
    with pytest.raises(TypeError, match="mask is on the host"):
        nn.attention(*map(asarray, (q, k, v)), np.ones(4, bool))
    scattered = asarray(normal((2, 2, 2, 2, 2, 1, 1, 1))).transpose(4, 3, 2, 1, 0, 5, 6, 7)
    with pytest.raises(tc.ShapeError, match="up to 4 strided batch axes"):
        nn.attention(scattered, scattered, scattered)
