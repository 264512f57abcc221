"""Which calls run our kernels, and that the rest are NumPy's and are seen to be."""

import numpy
import pytest

import trueno_cy as tc
import trueno_cy.numpy as np
from tests.drop_in.recording import outcome_of
from tests.drop_in.watcher import watching
from tests.support.versions import since

X = numpy.random.default_rng(0).uniform(0.1, 4, (300, 40))
DATES = numpy.array(["2024-02-28", "NaT", "2023-12-31"], "datetime64[D]")
MASKED = numpy.ma.masked_greater(X[0], 3)


def evaluate(source, module):
    return eval(source, {"np": module, "x": X.copy(), "dates": DATES, "masked": MASKED})


def assert_same(got, expected):
    assert type(got) is type(expected)
    numpy.testing.assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize(
    "source",
    [
        *(f"np.{name}(x)" for name in ("exp", "log", "tanh", "isnan", "cumsum", "linalg.norm")),
        *(f"np.{name}(x, axis=0)" for name in ("sum", "mean", "std", "nanvar", "argmax", "all")),
        "np.power(x, x)",
        "np.dot(x[0], x[1])",
        *(f"np.{name}(x, x.T)" for name in ("matmul", "dot")),
        "np.outer(x[:9], x.T[:2])",
        "np.matmul(x.tolist(), x[0], out=(x[:, 0],))",
        "np.cov(x, x[0], ddof=0)",
        "np.corrcoef(x.repeat(2), x.T.repeat(2))",
        "np.clip(x, 1, 2)",
        "np.where(x > 1, x, 0)",
        "np.sum(x.tolist(), (0, 1), keepdims=True)",
        "np.exp(x, out=x, where=x > 1)",
        "np.add(x, 1, dtype='float32')",
    ],
)
def test_our_kernels_run(source):
    with watching() as watcher:
        got = evaluate(source, np)
    assert (watcher.kernels.total(), watcher.fallbacks) == (1, [])
    assert_same(got, evaluate(source, tc))
    assert_same(evaluate(source, np), got)  # with no observer
    expected = evaluate(source, numpy)
    assert type(got) is type(expected)
    numpy.testing.assert_allclose(got, expected, rtol=1e-6, strict=True)


def test_the_results_are_ones_that_numpy_cannot_give():
    tenths = numpy.full((1_000_000, 2), 0.1, numpy.float32)
    assert numpy.sum(tenths, axis=0)[0] != pytest.approx(1e5, rel=1e-3)
    assert np.sum(tenths, axis=0)[0] == pytest.approx(1e5, rel=4e-6)
    assert np.linalg.norm([3e200, 4e200]) == pytest.approx(5e200)


@pytest.mark.parametrize(
    "source",
    [
        "np.amax(x, 0)",
        "np.amin(x)",
        since("2.3.0", "np.pow(x, 2)"),
        "np.absolute(-x)",
        "np.true_divide(x, 3)",
    ],
)
def test_aliases_run_our_kernels(source):
    with watching() as watcher:
        assert_same(evaluate(source, np), evaluate(source, numpy))
    assert (watcher.kernels.total(), watcher.fallbacks) == (1, [])


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("np.subtract.reduce(x, axis=1)", "subtract"),
        ("np.fmax.accumulate(x)", "fmax"),
        ("np.add.reduceat(x, [0, 7])", "add"),
        ("np.divide.at(x, [0, 0, 2], 2) or x", "divide"),
        ("np.max(x, initial=np.nan)", "max"),
        ("np.sum(x, dtype=int)", "sum"),
        ("np.sin(x * 1j)", "sin"),
        ("np.std(x * 1j + 1)", "std"),
        ("np.sqrt(x.astype(np.clongdouble))", "sqrt"),
        ("np.add(['a', 'b'], 'c')", "add"),
        ("np.where([True, False], 'yes', 'no')", "where"),
        ("np.subtract(dates, dates[0])", "subtract"),
        ("np.nanmax(dates)", "nanmax"),
        ("np.sum([2**70, 1])", "sum"),
        ("np.matmul(x > 0, x.T > 0)", "matmul"),
        ("np.matmul(x, x, axes=[(0, 1), (1, 0), (0, 1)], dtype='f')", "matmul"),
        ("np.cov(x, aweights=x[0])", "cov"),
        ("np.where(dates)", "nonzero"),
        ("np.linalg.norm(x, 'nuc')", "norm"),
        ("np.mean(masked)", "mean"),
        ("np.where(x[0] > 1, masked, 0)", "where"),  # NumPy drops the mask, and `tc.where` does not
    ],
)
def test_a_fallback_is_numpys_result_and_is_seen_once(source, name):
    with watching() as watcher:
        got = evaluate(source, np)
    assert_same(got, evaluate(source, numpy))
    ((seen, reason),) = watcher.fallbacks
    assert (seen, watcher.kernels.total()) == (name, 0)
    assert reason


@pytest.mark.parametrize(
    "source",
    [
        "np.add(x, x.T)",
        "np.add(x)",
        "np.exp('a')",
        "np.exp(x, out=x.astype(int))",
        "np.power(2, -1)",
        "np.add(np.int32(1), 2**40)",
        since("2.3.0", "np.add(3, x, casting='equiv')"),
        "np.sum(x, axis=2)",
        "np.sum(x, axes=0)",
        "np.max([])",
        "np.nanargmax([np.nan])",
        "np.dot(x[0], x[:, 0])",
        "np.dot(x, x.T, out=x)",
        "np.matmul(x, x)",
        "np.matmul(x, 2)",
        "np.matmul(x, x.T, where=True)",
        "np.cov(x, ddof=0.5)",
        "np.clip(x, 1)",
    ],
)
def test_errors_are_numpys_own(source):
    with pytest.raises((TypeError, ValueError, OverflowError)) as expected:
        evaluate(source, numpy)
    with pytest.raises(expected.type) as got:
        evaluate(source, np)
    assert (got.type, str(got.value)) == (expected.type, str(expected.value))
    assert got.value.__context__ is None  # no trace of our attempt


class Quantity:
    """Like pint's and astropy's, it knows NumPy's functions by identity."""

    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        return ufunc

    def __array_function__(self, function, types, arguments, keywords):
        return function


class QuantityArray(Quantity, numpy.ndarray):
    def __new__(cls):
        return super().__new__(cls, 3)


@pytest.mark.parametrize("kind", [Quantity, QuantityArray])
@pytest.mark.parametrize(
    "source",
    [
        "np.exp(q)",
        "np.add(x, q)",
        "np.exp(x, out=(q,))",
        "np.add.reduce(q)",
        "np.std(q)",
        "np.sum(x, out=q)",
        "np.nanmax(q)",
        "np.cumsum(q)",
        "np.dot(x[0], q)",
        "np.clip(x, q, q)",
        "np.where(True, q, 0)",
        "np.linalg.norm(q)",
    ],
)
def test_foreign_types_get_numpys_own_function(source, kind):
    operands = {"x": X, "q": kind()}
    expected = eval(source, {"np": numpy, **operands})
    with watching() as watcher:
        assert eval(source, {"np": np, **operands}) is expected
    assert len(watcher.fallbacks) == 1


def test_pandas_keeps_its_labels_and_skips_nan():
    pandas = pytest.importorskip("pandas")
    series = pandas.Series([1.0, 4.0, None], index=list("abc"))
    pandas.testing.assert_series_equal(np.sqrt(series), numpy.sqrt(series))
    pandas.testing.assert_series_equal(np.clip(series, 2, 3), numpy.clip(series, 2, 3))
    assert np.mean(series) == 2.5


@pytest.mark.parametrize(
    "dtype",
    [numpy.longlong, numpy.ulonglong, numpy.dtype(float, metadata={"unit": "m"})],
    ids=["longlong", "ulonglong", "metadata"],
)
@pytest.mark.parametrize(
    "source",
    [
        *(f"np.{name}(a, 0)" for name in ("add", "sum", "max", "cumsum", "nanmin", "prod", "mean")),
        *(f"np.{name}(a, a)" for name in ("multiply", "dot", "matmul", "outer")),
        "np.negative(a[0, 1])",
        "np.sum(a)",
        "np.clip(a, 1, 2)",
        "np.where(a > 1, a, 0)",
        "np.cumsum([1, 2], dtype=a.dtype)",
        "np.cumsum([1, 2], dtype=a.dtype.char)",
    ],
)
def test_a_dtype_that_only_equals_ours_is_kept(source, dtype):
    a = numpy.arange(4).reshape(2, 2).astype(dtype)
    got, expected = (eval(source, {"np": module, "a": a}) for module in (np, numpy))
    assert_same(got, expected)
    assert (got.dtype.char, got.dtype.metadata) == (expected.dtype.char, expected.dtype.metadata)


@pytest.mark.parametrize(
    "source",
    [
        since("2.1.0", "np.minimum(x, 1e10, dtype=np.int32, casting='unsafe')"),
        "np.add(x, 2.5, dtype=np.int64, casting='unsafe')",
        since("2.1.0", "np.subtract(np.nan, x, dtype=np.uint32, casting='unsafe')"),
        since("2.1.0", "np.clip(x, 0.5, 1e10, dtype=np.int32, casting='unsafe')"),
        "np.maximum(x, 2, x)",
        "np.minimum(x, 2, x)",
        "np.fmax(x, 2, x)",
    ],
)
def test_odd_calls_have_numpys_result_and_warnings(source):
    (got, ours), (expected, theirs) = (outcome_of(evaluate, source, m) for m in (np, numpy))
    assert_same(got, expected)
    assert ours == theirs


@pytest.mark.parametrize("name", ["sum", "prod", "max", "mean", "cumsum", "sqrt", "negative"])
def test_a_nullable_index_keeps_its_missing_value(name):
    index = pytest.importorskip("pandas").Index([1, 4, None], dtype="Int64")
    assert repr(getattr(np, name)(index)) == repr(getattr(numpy, name)(index))
