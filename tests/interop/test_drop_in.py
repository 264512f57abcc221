"""The drop-in namespace on Dask and pandas objects."""

import dask.array as da
import pandas as pd
import pytest

import trueno_cy.numpy as np
from tests.interop.watching import computed, kernels, lazily


def test_reductions_of_dask_arrays_are_ours():
    x = da.from_array(np.array([3e20, 4e20], "f4"), 1)
    assert computed(lazily(np.linalg.norm, x)) == pytest.approx(5e20)


def test_operators_on_pandas_run_kernels():
    with kernels() as seen:
        assert np.multiply(pd.Series([1.0, 2.0], ["a", "b"]), 2).to_dict() == {"a": 2, "b": 4}
    assert seen.names == ["multiply"] and not seen.fallbacks
