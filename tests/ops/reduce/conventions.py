"""Comparison of one call with NumPy's or SciPy's."""

import warnings

import numpy as np
import pytest

from tests.support import layouts


def assert_alike(got, expected, strides=True):
    """Assert the same type, dtype, shape, layout and special values, and close numbers."""
    assert type(got) is type(expected)
    if isinstance(got, tuple):
        for part, wanted in zip(got, expected, strict=True):
            assert_alike(part, wanted, strides)
        return
    got, expected = np.asarray(got), np.asarray(expected)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    assert not strides or layouts.steps(got) == layouts.steps(expected)
    if got.dtype.kind in "fc":
        tolerance = 32 * float(np.finfo(got.dtype).eps)
        np.testing.assert_allclose(got, expected, tolerance, tolerance)
    else:
        np.testing.assert_array_equal(got, expected)


def assert_as_reference(f, x, axis, strides=True, **keywords):
    """Assert the reference's result or kind of error. Only a call left to NumPy may warn."""
    dtype = np.asarray(x).dtype
    falls_back = dtype.char in "eg" or dtype.kind not in "biuf" or not np.ndim(x)
    with warnings.catch_warnings(action="ignore" if falls_back and f.in_numpy else "error"):
        try:
            expected = f.reference(x, axis, **keywords)
        except (TypeError, ValueError) as error:
            kinds = (np.exceptions.AxisError, TypeError, ValueError)
            with pytest.raises(next(kind for kind in kinds if isinstance(error, kind))):
                f(x, axis, **keywords)
        else:
            assert_alike(f(x, axis, **keywords), expected, strides)
