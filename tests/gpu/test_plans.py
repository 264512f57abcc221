"""A repeated call runs from its launch plan, and gives what a first call would."""

import gc
import weakref

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as tnp
from tests.gpu.counting import driver_calls, python_calls
from tests.support.bits import assert_same_bits
from trueno_cy.gpu import asarray

pytestmark = pytest.mark.usefixtures("gpu")

RNG = np.random.default_rng(0)
CALLS = {
    "operator": lambda x, y: x + y,
    "ufunc": lambda x, y: np.multiply(x, y[0]),
    "drop-in": lambda x, y: tnp.subtract(x.T, 0.25),
    "out": lambda x, y: tc.add(x, y, out=y),
    "overlap": lambda x, y: tc.add(x[:-1], y[1:], out=x[1:]),
    "where": lambda x, y: tc.where(x > y, x, 0),
    "sum": lambda x, y: tc.sum(x),
    "columns": lambda x, y: tc.std(x, 0, ddof=1, keepdims=True),
    "pair": lambda x, y: tc.minmax(x, axis=1)[1],
    "softmax": lambda x, y: tc.softmax(x),
    "cumsum": lambda x, y: tc.cumsum(x),
    "matmul": lambda x, y: tc.matmul(x, y.T),
    "norm": lambda x, y: tc.nn.rms_norm(x, y[0]),
    "rope": lambda x, y: tc.nn.rope(x, 7),
    "astype": lambda x, y: x.T.astype(np.float64),
    "concatenate": lambda x, y: np.concatenate([x, y], axis=1),
}


def singles(*shape):
    return RNG.normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("name", CALLS)
def test_a_repeated_call_has_new_results_and_runs_no_checks(name):
    call, results = CALLS[name], []
    for _ in range(3):
        x, y = singles(20, 1000), singles(20, 1000)
        on_device = asarray(x), asarray(y)
        results.append((call(*on_device), call(x, y)))
    for got, expected in results:
        assert_same_bits(got.get(), expected)
    call(*on_device)  # which leaves memory in the pool
    ran = python_calls(lambda: call(*on_device))
    assert "launch" not in ran and "_run_slow" not in ran


def test_a_repeated_operation_or_fused_call_runs_none_of_our_python():
    x, fused = asarray(singles(4, 4)), tc.fuse(lambda x: np.exp(x[1:]) * x[:-1] + 1)

    def calls():
        return tc.add(x, 2.5), tc.sum(x), tc.matmul(x, x), fused(x)

    calls(), calls()
    assert python_calls(calls) == []


def test_a_plan_minds_alignment_overlap_and_identity():
    x = singles(4, 64)
    on_device = asarray(x)
    for first, second, out in [
        (0, 64, 128),
        (1, 64, 128),
        (0, 64, 131),
        (0, 64, 4),
        (4, 64, 0),
        (0, 0, 0),
    ]:
        for flat, add in ((on_device.reshape(-1), tc.add), (x.reshape(-1), np.add)):
            target = flat[out : out + 60]
            assert add(flat[first : first + 60], flat[second : second + 60], out=target) is target
        assert_same_bits(on_device.get(), x)


def test_numbers_are_taken_from_each_call():
    x = singles(2, 16)
    on_device, counts = asarray(x), asarray(np.arange(5, dtype=np.int32))

    def calls(a, i):
        b = a.copy()
        b[0] = i / 3
        return a * (0.1 * i), tc.clip(a, -0.1 * i, i), tc.nn.rope(a, 1000 * i), b

    for i in range(1, 4):
        for got, expected in zip(calls(on_device, i), calls(x, i), strict=True):
            assert_same_bits(got.get(), expected)
    assert "launch" not in python_calls(lambda: calls(on_device, 77))
    assert [(counts**n).get()[-1] for n in (2, 3)] == [16, 64]
    with pytest.raises(tc.InvalidInputError, match="negative"):
        counts**-1
    assert (counts + 1).get()[0] == 1
    with pytest.raises(OverflowError, match="out of bounds for int32"):
        counts + 2**31
    with pytest.raises(tc.InvalidInputError, match="positions"):
        tc.nn.rope(on_device, 2**32)


def test_options_are_told_apart():
    x = singles(40, 40)
    on_device = asarray(x)
    for _ in range(2):
        for axis, keepdims in [(0, False), (1, False), (1, True), (-2, True), ((0, 1), False)]:
            got = tc.sum(on_device, axis, keepdims=keepdims).get()
            assert_same_bits(got, tc.sum(x, axis, keepdims=keepdims))
        for decimals in (0, 1, 2):
            assert_same_bits(tc.round(on_device, decimals).get(), np.round(x, decimals))
        with pytest.raises(TypeError, match="axis"):
            tc.sum(on_device, True)


def test_a_check_of_values_is_made_every_time():
    assert int(tc.nanargmax(asarray([1, np.nan]))) == 0
    with pytest.raises(tc.InvalidInputError, match="All-NaN"):
        tc.nanargmax(asarray([np.nan, np.nan]))


def test_a_quantized_layer_has_a_plan_that_keeps_no_array_alive():
    x = singles(1, 64)
    for _ in range(2):
        weight = tc.quant.quantize(singles(16, 64), "q8_0")
        arguments = asarray(x), asarray(weight)
        assert_same_bits(tc.nn.linear(*arguments).get(), tc.nn.linear(x, weight))
    assert "launch" not in python_calls(lambda: tc.nn.linear(*arguments))
    watched = weakref.ref(arguments[0]), weakref.ref(arguments[1]._panels)
    arguments = None
    gc.collect()
    assert [reference() for reference in watched] == [None, None]


def test_a_profiler_sees_repeated_calls():
    x = asarray(singles(16))
    tc.exp(x)
    with tc.trace() as trace:
        tc.exp(x), tc.exp(x)
    assert [call[0] for call in trace] == ["exp", "exp"]


@pytest.mark.parametrize(
    "call",
    [
        lambda x, h: tc.gelu(h),
        lambda x, h: x + h,
        lambda x, h: tc.sum(x[:, 1:], 1),
        lambda x, h: x[::2, ::3].max(0),
        lambda x, h: tc.cumsum(x[:, ::2], 1),
        lambda x, h: tc.softmax(x[:, :50]),
        lambda x, h: x.T.copy(),
    ],
)
def test_one_launch_and_no_wait(call):
    x = singles(40, 100)
    on_device = asarray(x), asarray(x.astype(np.float16))
    assert_same_bits(call(*on_device).get(), call(x, x.astype(np.float16)))
    assert driver_calls(lambda: call(*on_device)) == (1, 0)
