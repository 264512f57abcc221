"""A function with no GPU kernel says so, and never copies to the host."""

import numpy as np
import pytest

import trueno_cy as tc
from trueno_cy.gpu import asarray

pytestmark = pytest.mark.usefixtures("gpu")


@pytest.mark.parametrize("name", ["cumprod", "bincount"])
def test_it_raises(name):
    x = np.arange(5)
    for module in (tc, np):
        with pytest.raises(tc.DeviceArgumentError, match=name):
            getattr(module, name)(asarray(x))
    with tc.use_backend("cuda"), pytest.raises(tc.DeviceArgumentError, match="no GPU kernel"):
        getattr(tc, name)(x)
