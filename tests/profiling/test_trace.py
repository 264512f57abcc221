"""`tc.trace`: what it records, and the first call in which two runs differ."""

import inspect
import math
import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import trueno_cy as tc
import trueno_cy.numpy as tnp
from tests.profiling.test_hash import defined_hash
from trueno_cy.profiling import DivergenceInfo, TraceFullError

X = np.linspace(-3, 3, 1000, dtype=np.float32)


def traced(program, *arguments, keep=True):
    with tc.trace(keep=keep) as trace:
        program(*arguments)
    return trace


def copy_of(values):
    return tc.where(True, values, values)


def between(expected, actual, keep=True, **tolerances):
    reference, ours = (traced(copy_of, values, keep=keep) for values in (expected, actual))
    return ours.find_divergence(reference, **tolerances)


def test_each_call_has_a_name_a_line_a_shape_and_a_hash():
    line = inspect.currentframe().f_lineno
    with tc.trace() as trace:
        y = tc.gelu(X.reshape(10, 100))
        total = tnp.sum(y)
        tc.logsumexp(X, b=X)
    tc.exp(X)
    assert len(trace) == 3
    assert trace[0] == ("gelu", __file__, line + 2, (10, 100), "float32", defined_hash(y), None)
    assert trace[-2] == ("sum", __file__, line + 3, (), "float32", defined_hash(total), None)
    assert trace.machine["backend"] == tc.get_backend()


def test_kept_outputs_are_copies():
    with tc.trace(keep=True) as trace:
        y = tc.add(X, 1)
        tc.negative(y, out=y)
    assert np.array_equal(trace[0].outputs[0], X + 1)
    assert np.array_equal(trace[1].outputs[0], -(X + 1))


@pytest.mark.parametrize("keep", [False, True])
def test_one_ulp_in_the_last_of_a_million(keep):
    def model(x):
        tc.exp(X)
        for layer in range(3):
            y = tc.negative(x if layer == 2 else X)
        return tc.sum(y)

    x = np.random.default_rng(0).random(10**6, np.float32)
    changed = np.append(x[:-1], np.nextafter(x[-1], np.float32(2)))
    reference = traced(model, x, keep=keep)
    assert traced(model, x, keep=keep).find_divergence(reference) is None
    found = traced(model, changed, keep=keep).find_divergence(reference)
    assert isinstance(found, DivergenceInfo)
    assert str(found) == (
        "DIVERGENCE at 'negative' (layer 2, pos 3): "
        f"expected 0x{defined_hash(-x):016X}, got 0x{defined_hash(-changed):016X}"
    )
    assert (found.filename, found.lineno) == (__file__, model.__code__.co_firstlineno + 3)
    assert (found.index, found.max_ulps) == (((999_999,), 1) if keep else (None, None))
    assert "y = tc.negative(x if layer == 2 else X)" in found.explain()


def network():
    return tc.sum(tc.softmax(tc.tanh(tc.exp(X))))


def on(backend):
    with tc.use_backend(backend):
        return traced(network)


def test_backends_with_the_same_bits_do_not_diverge(backend):
    assert (on(backend).find_divergence(on("scalar")) is None) == (backend != "sse2")


@pytest.mark.skipif(not {"sse2", "avx2"} <= set(tc.available_backends()), reason="needs AVX2")
def test_sse2_diverges_from_avx2_by_hash_and_agrees_within_tolerance():
    sse2, avx2 = on("sse2"), on("avx2")
    found = sse2.find_divergence(avx2)
    unequal = [
        a.outputs[0].tobytes() != b.outputs[0].tobytes() for a, b in zip(sse2, avx2, strict=True)
    ]
    assert (found.position, found.kind) == (unequal.index(True), "values")
    assert 1 <= found.max_ulps <= 4
    assert sse2.find_divergence(avx2, rtol=1e-5) is None
    assert sse2.find_divergence(avx2, rtol=1e-9).position == found.position


@pytest.mark.parametrize(
    ("expected", "actual", "kind", "name", "position"),
    [
        ("exp sin cos", "exp cos", "missing", "sin", 1),
        ("exp sin cos", "exp sin", "missing", "cos", 2),
        ("exp", "", "missing", "exp", 0),
        ("exp tan sin cos", "exp cos", "missing", "tan", 1),
        ("exp cos", "exp sin cos", "extra", "sin", 1),
        ("exp", "exp exp", "extra", "exp", 1),
        ("exp sin cos", "exp tan cos", "function", "tan", 1),
        ("exp sin", "exp tan cos", "function", "tan", 1),
    ],
)
def test_a_missing_extra_or_other_call(expected, actual, kind, name, position):
    def chain(names):
        x = X
        for function in names.split():
            x = getattr(tc, function)(x)

    found = traced(chain, actual).find_divergence(traced(chain, expected), rtol=1e-3)
    assert (found.kind, found.kernel_name, found.position) == (kind, name, position)
    assert (found.filename, found.lineno) == (__file__, chain.__code__.co_firstlineno + 3)
    assert (found.actual_checksum == 0, found.expected_checksum == 0) == (
        kind == "missing",
        kind == "extra",
    )


def test_a_missing_call_among_others_of_its_name():
    def additions(numbers):
        return [tc.add(X, number) for number in numbers]

    reference = traced(additions, [1, 2, 3])
    assert traced(additions, [1, 3]).find_divergence(reference).kind == "missing"
    assert traced(additions, [1, 4]).find_divergence(reference).kind == "values"
    assert traced(additions, [1, 3, 3]).find_divergence(reference).kind == "values"


def test_equal_bytes_in_another_shape_or_dtype():
    assert between(X, X.reshape(10, 100), rtol=1).kind == "shape"
    assert between(X, X.view(np.int32)).detail == "the result has dtype int32, expected float32"


def test_layout_and_the_kind_of_nan_do_not_count():
    x = np.where(X > 0, X, np.nan).reshape(20, 50)
    assert between(x, np.asfortranarray(np.where(x > 0, x, -x))) is None


@pytest.mark.parametrize(
    ("expected", "actual", "tolerances", "index", "max_ulps"),
    [
        ([1.0, 0.0], [1.0, -0.0], {}, (1,), 0),
        ([-5e-324], [1e-323], {}, (0,), 3),
        ([[1.0, 1.0], [1.0, 2.0]], [[1.0, 1 + 2**-52], [1.0, 4.0]], {}, (0, 1), 2**52),
        ([[1.0, 1.0], [1.0, 2.0]], [[1.0, 1 + 2**-52], [1.0, 4.0]], {"rtol": 0.6}, (1, 1), 2**52),
        ([np.nan, 1.0], [np.nan, np.nan], {"atol": 1e300}, (1,), math.inf),
        ([np.inf], [np.finfo(float).max], {"rtol": 1}, (0,), 1),
        ([2**62, -(2**63)], [2**62 + 2, 2**63 - 1], {"atol": 1}, (0,), 2**64 - 1),
        ([True, True], [True, False], {}, (1,), 1),
        ([1j, 1j], [1j, (1 + 2**-51) * 1j], {}, (1,), 2),
        (np.float16([1]), np.float16([2]), {}, (0,), 1024),
        (1.0, 2.0, {}, (), 2**52),
    ],
)
def test_where_and_how_far(expected, actual, tolerances, index, max_ulps):
    found = between(np.array(expected), np.array(actual), **tolerances)
    assert (found.index, found.max_ulps) == (index, max_ulps)


def test_within_tolerance():
    expected, actual = np.array([100, 0, np.inf, np.nan]), np.array([101, -0.0, np.inf, np.nan])
    assert between(expected, actual, rtol=0.01) is between(expected, actual, atol=1) is None
    assert between(expected, actual, rtol=0.005, atol=0.5) is None
    assert between(expected, actual, rtol=0.009).index == (0,)


@pytest.mark.parametrize(
    "make",
    [
        lambda x: tc.minmax(x.reshape(1, -1), axis=1),
        lambda x: tc.negative(np.ma.masked_less(x, 2)),
        lambda x: tc.negative(np.ma.masked_greater(np.zeros(3) + (x > 3), 0)),
        lambda x: tc.negative(pd.DataFrame({"x": x})),
        lambda x: tc.negative(xr.DataArray(x)),
        lambda x: tc.negative(xr.Dataset({"x": ("t", x)})),
        lambda x: tc.negative(da.from_array(x)).compute(scheduler="synchronous"),
        lambda x: tc.negative(x.astype(np.longdouble)),
        lambda x: tc.negative(x.astype(object)),
        lambda x: tc.negative(x.astype("timedelta64[s]")),
        lambda x: tnp.add(x.astype(str), "!"),
    ],
)
def test_other_kinds_of_result(make, tmp_path):
    traced(make, np.array([1.0, 2, 3])).save(tmp_path / "trace")
    reference = tc.profiling.Trace.load(tmp_path / "trace")
    assert traced(make, np.array([1.0, 2, 3])).find_divergence(reference) is None
    assert traced(make, np.array([1.0, 2, 4])).find_divergence(reference).index is not None


def test_what_a_mask_hides_does_not_count():
    first, second = (np.ma.MaskedArray([1.0, hidden], [False, True]) for hidden in (2, 3))
    assert traced(tc.exp, first).find_divergence(traced(tc.exp, second)) is None


def test_a_lazy_result_is_not_computed():
    assert len(traced(tc.exp, da.ones(10**11, chunks=10**10))[-1].outputs) == 0


def test_kept_outputs_have_a_cap():
    assert inspect.signature(tc.trace).parameters["max_bytes"].default == 2**30
    with tc.trace(keep=True, max_bytes=10_000) as trace:
        tc.exp(X), tc.exp(X)
        with pytest.raises(TraceFullError, match=r"sin at .*test_trace.py:\d+ .* allows 10,000"):
            tc.sin(X)
    assert [call.outputs is not None for call in trace] == [True, True, False]


def test_misuse():
    with pytest.raises(tc.InvalidInputError, match=r"need kept outputs.*keep=True"):
        between(X, -X, keep=False, rtol=1e-3)
    for tolerance in (-1, math.nan, math.inf):
        with pytest.raises(tc.InvalidInputError, match="atol must be finite and at least 0"):
            between(X, X, atol=tolerance)
    with pytest.raises(TypeError, match="reference must be a Trace, got str"):
        traced(network).find_divergence("reference.trace")
    with pytest.raises(TypeError, match="keep must be True or False"):
        traced(network, keep="reference.trace")


def test_a_trace_slices_and_pickles_like_a_sequence():
    with tc.trace(keep=True) as trace:
        tc.exp(1.0), tc.log(1.0), tc.sqrt(1.0)
    assert [call.name for call in trace[:0:-1]] == ["sqrt", "log"]
    assert trace[-3].outputs == (np.e,)
    with pytest.raises(IndexError, match="no call 3 in a trace of 3"):
        trace[3]
    again = pickle.loads(pickle.dumps(trace))
    assert len(again) == 3 and again.find_divergence(trace) is None
