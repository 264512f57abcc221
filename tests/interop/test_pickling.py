"""What a scheduler must send to its workers."""

import pickle

import cloudpickle
import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as tnp
from tests.support.bits import assert_same_bits
from tests.support.programs import python

X = np.random.default_rng(0).standard_normal((3, 256)).astype("f4")
each_pickler = pytest.mark.parametrize("dumps", [pickle.dumps, cloudpickle.dumps])


def plain(x, shift=1, *, scale=2):
    return np.exp(x + shift) * scale


@tc.fuse
def decorated(x, shift=1, *, scale=2):
    return np.exp(x + shift) * scale


class Model:
    @tc.fuse
    def predict(self, x):
        return np.exp(x + 1) * 2


@each_pickler
@pytest.mark.parametrize(
    "module", [tc, tc.integer, tc.linalg, tc.nn, tc.quant], ids=lambda m: m.__name__
)
def test_every_function_comes_back_as_itself(module, dumps):
    functions = [f for name in module.__all__ if callable(f := getattr(module, name))]
    assert functions
    for function in [*functions, tnp.sum]:
        assert pickle.loads(dumps(function)) is function


@each_pickler
@pytest.mark.parametrize(
    "fused", [decorated, tc.fuse(plain), tc.fuse(decorated), Model().predict], ids=range(4)
)
def test_fused_functions(fused, dumps):
    assert_same_bits(pickle.loads(dumps(fused))(X), tc.exp(X + 1) * 2)


def test_a_fused_function_of_a_script_goes_by_name_or_by_value():
    code = """
        import pickle, cloudpickle, trueno_cy as tc
        @tc.fuse
        def double(x):
            return x * 2
        by_name, by_value = pickle.dumps(double), cloudpickle.dumps(double)
        print(pickle.loads(by_name)(1))
        del double
        print(pickle.loads(by_value)(2), pickle.loads(by_value).__name__)
    """
    assert python(code).split() == ["2", "4", "double"]


@pytest.mark.parametrize("format", tc.quant.FORMATS)
def test_quantized_matrices(format):
    matrix = tc.quant.quantize(X, format)
    copy = pickle.loads(pickle.dumps(matrix))
    assert (copy.shape, copy.format) == (matrix.shape, matrix.format)
    assert_same_bits(copy.to_ggml(), matrix.to_ggml())
    assert_same_bits(tc.nn.linear(X, copy), tc.nn.linear(X, matrix))
