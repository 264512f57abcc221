"""Where a warning comes from, and every mode of `np.errstate`, for the drop-in and for `tc.*`."""

import io
import threading
import warnings

import numpy
import pandas as pd
import pytest
import xarray as xr

import trueno_cy as tc
import trueno_cy.numpy as np
from tests.drop_in.recording import outcome_of
from tests.drop_in.watcher import watching
from tests.support.versions import since
from trueno_cy._dispatch import diagnosis

X = numpy.random.default_rng(0).uniform(0.1, 4, (300, 40))
OCEAN = numpy.where(numpy.arange(40) % 7, X, numpy.nan)  # some columns are land

ERRORS = [
    "np.log([-1.0])",
    "np.log(x * 0)",
    "np.floor_divide([7], [0])",
    "np.exp([1e4])",
    "np.exp(x * 1000, out=x, casting='unsafe')",
    "np.sqrt(x - 2, out=x)",
    "np.divide([1, 0], 0)",
    "np.add(x.astype('f'), 1e300)",
    "np.sum(np.full(9, 1e308))",
    "np.mean(x * [[np.inf]] * (-1) ** np.arange(40), 1, out=x[:, 0].copy())",
    "np.sum(np.full(9, 6e4, 'e'))",
    "np.cumsum(np.full(9, 1e308))",
    "np.matmul(x[:4] * 1e200, x[:4].T * 1e200)",
    "np.outer([0, 1], [np.inf])",
]
STATISTICS = [
    "np.mean([])",
    "np.nanmean(np.zeros((0, 2), int), 0)",
    "np.nanmax([np.nan])",
    *(f"np.{name}(ocean, axis=0)" for name in ("nanmin", "nanmax", "nanmean", "nanvar", "nanstd")),
    "np.nanmean(ocean, 0, out=x[0])",
    "np.nanstd(a=ocean, axis=0, correction=1)",
    "np.std(x, axis=1, ddof=40)",
    "np.var(x, axis=1, correction=41)",
    "np.nanstd(np.arange(3), ddof=5)",
    "np.cov(x[:, :1])",
    "np.corrcoef(x[0], x[0] * 0)",
]
FALLBACKS = [
    "np.log(x * 0j)",
    "np.exp(x.astype('e') * 9)",
    "np.divide.reduce([1, 0])",
    "np.multiply.outer([0], [np.inf])",
    since("2.4.0", "np.log(x, where=x > 1)"),
    "np.nanmean(ocean, 0, where=x > 1)",
    "np.clip(x.astype('e'), 0, 1e10)",
    "np.ascontiguousarray([1e300], 'f')",
]
LABELLED = [
    "np.log(pd.Series([0.0]))",
    "np.sqrt(pd.Index([-1.0]))",
    "np.divide(xr.DataArray(x), 0)",
]


def evaluate(source, module):
    names = {"np": module, "x": X.copy(), "ocean": OCEAN, "pd": pd, "xr": xr}
    return eval(compile(f"\n\n{source}", "program.py", "eval"), names)


class Namespace:
    """`tc.*`, and NumPy for the rest."""

    def __getattr__(self, name):
        return getattr(tc, name, None) or getattr(numpy, name)


@pytest.mark.parametrize("source", ERRORS + STATISTICS + FALLBACKS + LABELLED)
def test_numpys_warnings_come_at_the_callers_line(source):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        evaluate(source, np)
    assert {(each.filename, each.lineno) for each in caught} == {("program.py", 3)}
    assert outcome_of(evaluate, source, np)[1] == outcome_of(evaluate, source, numpy)[1]


@pytest.mark.parametrize("source", ERRORS + STATISTICS)
def test_our_kernels_give_numpys_result_and_then_the_warning(source):
    with watching() as watcher:
        got = outcome_of(evaluate, source, np)[0]
    assert watcher.fallbacks == []
    numpy.testing.assert_allclose(got, outcome_of(evaluate, source, numpy)[0], rtol=1e-6)


@pytest.mark.parametrize("source", [*ERRORS, "np.exp([-1e4])", "np.mean([])", STATISTICS[-1]])
@pytest.mark.parametrize("module", [np, Namespace()], ids=["drop-in", "tc"])
@pytest.mark.filterwarnings("ignore:Mean of empty")
def test_raise(source, module):
    with numpy.errstate(all="raise"), watching() as watcher:
        with pytest.raises(FloatingPointError) as expected:
            evaluate(source, numpy)
        with pytest.raises(FloatingPointError, match=str(expected.value).partition(" in ")[0]):
            evaluate(source, module)
    assert watcher.fallbacks == []


@pytest.mark.parametrize("source", ERRORS + FALLBACKS[:4])
@pytest.mark.parametrize("module", [np, Namespace()], ids=["drop-in", "tc"])
def test_call_log_and_print(source, module, capfd):
    def reports_of(module):
        calls, log = [], io.StringIO()
        with numpy.errstate(all="call", call=lambda *report: calls.append(report)):
            evaluate(source, module)
        with numpy.errstate(all="log", call=log):
            evaluate(source, module)
        with numpy.errstate(all="print"):
            evaluate(source, module)
        return [kind for kind, _ in calls], log.getvalue(), capfd.readouterr()

    ours = reports_of(module)
    assert ours == reports_of(numpy) and all(ours)


@pytest.mark.parametrize("source", ERRORS + FALLBACKS[:4])
def test_ignore(source):
    with numpy.errstate(all="ignore"), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        evaluate(source, np)
    assert caught == []


@pytest.mark.parametrize("source", ERRORS + STATISTICS + FALLBACKS[:4] + LABELLED)
def test_tc_is_silent_by_default(source):
    assert outcome_of(evaluate, source, Namespace())[1] == []


@pytest.mark.parametrize("module", [np, tc], ids=["drop-in", "tc"])
def test_each_error_has_its_own_mode(module):
    before = numpy.seterr(divide="raise", invalid="ignore")
    try:
        assert numpy.isnan(module.log(-1.0))
        with pytest.raises(FloatingPointError, match="divide by zero encountered in log"):
            module.log([0.0])
    finally:
        numpy.seterr(**before)


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("tc.fma([1e200], 1e200, 1)", "overflow"),
        ("tc.lerp([np.inf], np.inf, 0.5)", "invalid"),
        ("tc.erfc([40.0])", "underflow"),
        ("tc.leaky_relu([-1e300], 1e300)", "overflow"),
        ("tc.zscore([1.0, 1.0])", "invalid"),
        ("tc.softmax([-np.inf, -np.inf])", "invalid"),
        ("tc.nn.linear(x * 1e200, x * 1e200)", "overflow"),
        ("tc.cumsum(x := np.full(9, 1e308), out=x)", "overflow"),
    ],
)
def test_raise_where_numpy_cannot_say(source, error):
    with numpy.errstate(all="raise"), pytest.raises(FloatingPointError, match=error):
        eval(source, {"tc": tc, "np": numpy, "x": X})


@pytest.mark.parametrize(
    "source",
    [
        "tc.cov(x * (x[:, :1] > 1))",
        "tc.logsumexp(x, b=x * (x > 1))",
        "tc.softmax(np.where(x > 1, x, -np.inf))",
        "tc.sigmoid([np.nan, np.inf, -np.inf, 0])",
        "tc.zscore(ocean, axis=1)",
        "tc.linalg.norm([3e200, 4e200])",
        "tc.nanmax(ocean, 0)",
        "tc.log(x - 1, out=x * 0, where=x > 1)",
        "tc.integer.div_total(np.int32([0, 1]), 0)",
    ],
)
def test_steps_on_the_way_raise_nothing(source):
    names = {"tc": tc, "np": numpy, "x": X, "ocean": OCEAN}
    with numpy.errstate(all="raise"):
        strict = eval(source, names)
    numpy.testing.assert_array_equal(strict, eval(source, names))


@pytest.mark.parametrize("name", ["nanmean", "nanstd", "nanmax", "sum", "std", "cumsum", "cov"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_nan_in_the_data_does_not_make_numpy_repeat_the_call(name, dtype, cpu_backend, monkeypatch):
    monkeypatch.setattr(diagnosis, "_repetition", lambda call: pytest.fail("repeated"))
    result = getattr(np, name)(OCEAN.astype(dtype), **({} if name == "cov" else {"axis": 0}))
    assert numpy.isnan(result).any()


def test_the_operators_of_pandas_stay_silent():
    assert outcome_of(np.divide, pd.Series([1.0, 0.0]), 0)[1] == []


def test_an_error_stays_in_its_own_thread():
    zeros, raised, stop = numpy.zeros(50_000), [], threading.Event()

    def fail():
        with numpy.errstate(all="raise"):
            while not stop.is_set() or not raised:
                with pytest.raises(FloatingPointError) as error:
                    np.log(zeros)
                raised.append(str(error.value))

    thread = threading.Thread(target=fail)
    thread.start()
    try:
        with numpy.errstate(all="raise"):
            assert all(np.log(zeros + 1).sum() == 0 for _ in range(200))
    finally:
        stop.set()
        thread.join()
    assert set(raised) == {"divide by zero encountered in log"}
