"""The oracles and the list of functions are themselves right and complete."""

import numpy as np
import pytest
import scipy.stats

import trueno_cy as tc
from tests.ops.reduce import data, exact
from tests.ops.reduce.functions import BY_NAME, FUNCTIONS, each, each_dtype, named
from tests.support.precise import mp
from trueno_cy._ops.reduce import api as reductions
from trueno_cy._ops.reduce import call as reduction_call
from trueno_cy._ops.reduce import normalization
from trueno_cy._ops.reduce.table import REDUCERS, kernel_for


def test_every_public_function_is_listed():
    names = [*reductions.__all__, *normalization.__all__, "cumsum", "dot"]
    assert {f.public for f in FUNCTIONS} == {tc.linalg.norm, *(getattr(tc, n) for n in names)}


def test_every_row_of_the_table_is_reached(monkeypatch):
    reached = set()

    def spy(reducer, *arguments):
        reached.add(reducer.name)
        return kernel_for(reducer, *arguments)

    monkeypatch.setattr(reduction_call, "kernel_for", spy)
    for f in FUNCTIONS:
        f(range(2), 0)  # a range takes the path that looks its program up each time
    assert reached == set(REDUCERS)


@each_dtype()
@each(named("softmax log_softmax logsumexp"))
def test_exponential_oracles_agree_with_mpmath(f, dtype):
    for kind in ("normal", "sorted", "one_dominates", "large_mean", "trend"):
        row = data.hard_rows(33, dtype)[data.KINDS.index(kind)]
        values = [mp.mpf(v) for v in row.tolist()]
        with mp.workprec(400):
            total = mp.log(mp.fsum(map(mp.exp, values)))
            logs = [v - total for v in values]
            truths = {"logsumexp": total, "log_softmax": logs, "softmax": list(map(mp.exp, logs))}
        got = exact.ORACLES[f.name](exact.Row(row))[0]
        np.testing.assert_allclose(got, np.array(truths[f.name], float), rtol=3 * 2.0**-52)


@each_dtype()
@each(f for f in FUNCTIONS if exact.rounds(f))
def test_limits_accept_numpy_and_reject_a_small_error(f, dtype):
    row = data.hard_rows(17, dtype)[data.KINDS.index("positive")]
    right, limits = np.atleast_1d(f.reference(row, 0)), exact.limits(f, row)
    assert not exact.outside(right, *limits).any()
    assert exact.outside(right * (1 + 40 * np.finfo(dtype).eps), *limits).any()
    assert exact.outside(right * np.nan, *limits).all()


@pytest.mark.parametrize("name", ["zscore", "nanzscore"])
@pytest.mark.parametrize("axis", [0, 1, None])
@pytest.mark.parametrize("ddof", [0, 1, 6, 31])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_zscore_formula_is_scipys(name, axis, ddof):
    f, x = BY_NAME[name], data.ordinary((5, 6), float)
    x[1, 2] = np.nan
    expected = scipy.stats.zscore(x, axis, ddof, **dict(f.keywords))
    np.testing.assert_allclose(f.reference(x, axis, ddof=ddof), expected, atol=1e-14)
