"""An overflow is reported when our result has one, and not when only NumPy's steps would."""

import operator

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in

HUGE = np.full(1000, 1e36, np.float32)


@pytest.mark.parametrize("module", [tc, drop_in])
@pytest.mark.parametrize("name", ["mean", "nanmean", "std", "linalg.norm"])
@pytest.mark.parametrize("scale", [1, np.linspace(0.5, 1, 1000, dtype=np.float32)], ids=["1", "up"])
def test_a_result_that_fits_raises_nothing(module, name, scale):
    x = HUGE * scale
    ours, theirs = (operator.attrgetter(name)(m) for m in (module, np))
    with np.errstate(all="raise"):
        got = ours(x)
    assert got == pytest.approx(theirs(x.astype(np.float64)), rel=1e-5, abs=1e22)


@pytest.mark.parametrize("module", [tc, drop_in])
def test_a_result_that_does_not_fit_still_raises(module):
    with np.errstate(all="raise"), pytest.raises(FloatingPointError, match="overflow"):
        module.sum(HUGE)
