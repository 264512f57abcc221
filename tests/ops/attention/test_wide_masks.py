"""A float64 mask on narrower attention: finite entries stay finite."""

import numpy as np
import pytest

from tests.support.bits import assert_same_bits
from tests.support.formulas import assert_attends, heads
from trueno_cy.nn import attention

LIMITS = np.finfo(np.float64)


@pytest.mark.parametrize("queries", [4, 20])
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, lambda x: x.astype(">f8")])
def test_entries_beyond_float32(backend, queries, layout):
    q, k, v = heads(1, 1, queries, 83, 16)
    mask = np.zeros((queries, 83))
    mask[0], mask[1, ::2], mask[2, 81], mask[3] = LIMITS.min, LIMITS.min, LIMITS.max, -np.inf
    got = attention(q, k, v, layout(mask))
    np.testing.assert_allclose(got[0, 0], v[0].mean(0, np.float64), atol=1e-6)
    assert_attends(got[:, 1:2], q[:, 1:2], k[:, 1::2], v[:, 1::2])
    assert_same_bits(got[0, 2], v[0, 81])
    assert not got[0, 3].any()


def test_other_entries_are_rounded_to_nearest(backend):
    q, k, v = heads(2, 1, 9, 83, 16)
    mask = np.random.default_rng(0).normal(size=(9, 83))
    mask[:3, 5] = np.nan, np.inf, -np.inf
    assert_same_bits(attention(q, k, v, mask), attention(q, k, v, mask.astype(np.float32)))
