"""`round` of device arrays has NumPy's results."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.support.bits import assert_same_bits
from trueno_cy.gpu import asarray

pytestmark = pytest.mark.usefixtures("gpu")


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32"])
@pytest.mark.parametrize("decimals", [-2, 0, 3])
def test_results(dtype, decimals):
    x = (np.random.default_rng(0).standard_normal((9, 70)) * 500).astype(dtype)
    expected, out = np.round(x, decimals), asarray(x)
    assert_same_bits(np.round(asarray(x), decimals).get(), expected)
    with tc.use_backend("cuda"):
        assert_same_bits(tc.round(x, decimals), expected)
    if dtype != "int32" or decimals >= 0:
        assert tc.round(asarray(x), decimals, out) is out
        assert_same_bits(out.get(), expected)
