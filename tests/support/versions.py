"""Cases that older versions of NumPy cannot judge."""

import numpy as np
import pytest


def since(version, *values):
    """Return a parameter that is skipped before this version."""
    is_old = np.lib.NumpyVersion(np.__version__) < version
    return pytest.param(*values, marks=pytest.mark.skipif(is_old, reason="NumPy was different"))
