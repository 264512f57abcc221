"""The drop-in's elementwise tasks warn as NumPy's do, and those of `tc` stay silent."""

import warnings

import dask.array as da
import numpy as np
import pytest
import xarray as xr

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.interop.watching import kernels

X = da.from_array(np.array([-1.0, 0.0, 1e4, 2.0]), 2)


def messages(function, x, scheduler="synchronous"):
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        lazy = function(x)
        assert not seen
        lazy.compute(scheduler=scheduler)
    return sorted(str(warning.message) for warning in seen)


@pytest.mark.parametrize("scheduler", ["synchronous", "threads"])
@pytest.mark.parametrize("wrap", [lambda x: x, xr.DataArray], ids=["bare", "xarray"])
@pytest.mark.parametrize("name", ["log", "exp", "arctanh", "reciprocal"])
def test_warnings(name, wrap, scheduler):
    expected = messages(getattr(np, name), wrap(X), scheduler)
    assert expected
    with kernels() as seen:
        assert messages(getattr(drop_in, name), wrap(X), scheduler) == expected
    assert name in seen.names
    assert not seen.fallbacks
    assert messages(getattr(tc, name), wrap(X), scheduler) == []


def test_the_error_state_at_compute_is_obeyed():
    lazy = drop_in.log(X)
    with np.errstate(all="raise"), pytest.raises(FloatingPointError):
        lazy.compute(scheduler="synchronous")
