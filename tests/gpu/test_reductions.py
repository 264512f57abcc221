"""Reductions of device arrays give the CPU's bits, on every axis and every kind of row."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.gpu.transfers import no_transfers
from tests.ops.reduce import data
from tests.ops.reduce.functions import (
    BY_NAME,
    FUNCTIONS,
    INTEGERS,
    WITH_AXIS,
    each,
    each_dtype,
    named,
)
from tests.support.bits import assert_same_bits
from tests.support.layouts import steps
from trueno_cy.gpu import asarray

pytestmark = pytest.mark.usefixtures("gpu")

# Few outputs, whose passes are split over many blocks.
SPLIT = [((23, 20_001), 1), ((2, 70_003), 1), ((40_001, 3), 0), ((3001, 70), 0)]
LONG = [((2_200_003,), 0), ((40, 17_000), 1), ((300, 2100), 0)]


def compare(f, x, axis, view=lambda a: a, **keywords):
    expected, got = f(view(x), axis, **keywords), f(view(asarray(x)), axis, **keywords)
    parts = zip(got, expected, strict=True) if f.form == "pair" else [(got, expected)]
    for ours, cpus in parts:
        assert_same_bits(ours.get(), cpus, note=f"{f} of {x.shape} along {axis}")
        assert steps(ours) == steps(np.asarray(cpus))


@each(FUNCTIONS)
@each_dtype()
def test_hard_rows_in_every_traversal(f, dtype):
    compared = 0
    for shape, axis in data.SHAPES + SPLIT[:1]:
        if f.takes(len(shape), axis):
            for x, _ in data.hard_arrays(shape, axis, dtype)[:6]:
                compare(f, x, axis)
                compared += 1
    assert compared >= 10


@each(named("sum prod var argmax minmax cumsum dot softmax nanzscore"))
@each_dtype()
def test_long_axes(f, dtype):
    for shape, axis in SPLIT + LONG:
        if f.takes(len(shape), axis):
            compare(f, 1 + data.ordinary(shape, dtype) / 1024, axis)


@each(named("sum std argmax softmax log_softmax"))
@each_dtype()
def test_contiguous_rows_stay_in_registers(f, dtype, multiprocessors, launched):
    lengths = [33, 64, 65, 511, 512, 513, 1024, 2049, 6000, 65_536 // np.dtype(dtype).itemsize]
    is_split = multiprocessors > 2 and not f.keeps_shape
    for length in [150_001] if is_split else lengths:
        for view in (lambda a: a[:, 1:].copy(), lambda a: a[::-1, 1:]):
            compare(f, data.ordinary((3, length + 1), dtype), 1, view)
    names = [kernel.name for kernel in launched if not kernel.name.startswith("copy")]
    assert all(name.endswith("_rows") for name in names[:: 1 + is_split])


@each_dtype(["float32", "int64"])
def test_a_long_chain_of_carries(dtype, launched):
    compare(BY_NAME["cumsum"], data.ordinary((600_001, 2), dtype), 0)
    assert launched[1].name == "chain_long_columns"


@each(named("sum mean nanmean std cumsum max argmax dot"))
def test_float16(f):
    compare(f, data.ordinary(20_001, "float32").astype(np.float16), 0)


@each_dtype()
def test_weighted_logsumexp_stays_on_the_device(dtype):
    a = np.array([[1e-10, 2e-10], [3, 4], [1, 1]], dtype)
    b = np.array([[0.5, 0.5], [1, 2], [1, -2]], dtype)
    on_device = asarray(a), 1, asarray(b)
    with no_transfers():
        got = tc.logsumexp(*on_device, return_sign=True)
    for ours, cpus in zip(got, tc.logsumexp(a, 1, b, return_sign=True), strict=True):
        assert_same_bits(ours.get(), cpus)


@each(named("var zscore"))
def test_more_repeats_than_the_launcher_foresees(f):
    # The squares overflow, and once they are scaled down the first centre is far off.
    x = data.ordinary(50_000, "float32") * np.float32(1e18)
    x[:16] = 1e25
    compare(f, x, 0)


@each(named("sum prod mean std min minmax argmin argmax any all cumsum dot softmax"))
@each_dtype([*INTEGERS, "int8"])
def test_integers(f, dtype):
    for seed, (shape, axis) in enumerate(
        [((20_001,), 0), ((33, 67), 0), ((70, 9), 1), ((5, 100, 7), 1)]
    ):
        if f.takes(len(shape), axis):
            compare(f, data.ordinary(shape, dtype, seed), axis)


@each(named("sum std argmax cumsum log_softmax"))
@pytest.mark.parametrize(
    "view",
    [
        lambda a: a.T,
        lambda a: a[::-1, 1:, ::2],
        lambda a: a.swapaxes(0, 1)[..., 1:],
        lambda a: a[:, :1],
    ],
    ids=["transposed", "strided", "swapped", "thin"],
)
def test_views(f, view):
    x = data.ordinary((6, 50, 70), "float32")
    for axis in (None, 0, 1, -1, (0, 2), ()):
        if f.takes(3, axis) and not (axis == () and f.most_axes == 1):
            compare(f, x, axis, view)


def test_keywords():
    x = data.ordinary((40, 50), "float32")
    compare(BY_NAME["std"], x, 0, ddof=1, keepdims=True)
    compare(BY_NAME["sum"], x, 1, dtype=np.float64)
    compare(BY_NAME["argmin"], x, None, keepdims=True)
    compare(BY_NAME["softmax"], x.astype(np.float16), 1)
    weighted = tc.logsumexp(asarray(x), 1, asarray(x), return_sign=True)
    for got, expected in zip(weighted, tc.logsumexp(x, 1, x, return_sign=True), strict=True):
        assert_same_bits(got.get(), expected)


@each(f for f in WITH_AXIS if f.has_out)
def test_out(f):
    x = data.ordinary((40, 50), "float32")
    expected = f(x, 1)
    out = asarray(np.zeros_like(expected))[::-1]
    assert f(asarray(x), 1, out=out) is out
    assert_same_bits(out.get(), expected)


@each(f for f in FUNCTIONS if f.keeps_shape)
@pytest.mark.parametrize("shape", [(40, 50), (2, 20_000)], ids=str)
def test_out_is_or_overlaps_the_input(f, shape):
    x = data.ordinary(shape, "float32")
    uploaded = asarray(x)
    assert_same_bits(f(uploaded, 1, out=uploaded).get(), f(x, 1))
    uploaded = asarray(x)
    assert_same_bits(f(uploaded[:-1], 1, out=uploaded[1:]).get(), f(x[:-1], 1))


@each(named("sum mean any minmax cumsum softmax"))
def test_empty(f):
    compare(f, np.zeros((0, 3), np.float32), 1)
    if f.name != "minmax":
        compare(f, np.zeros((0, 3), np.float32), 0)


def test_a_chain_of_calls_stays_on_the_device():
    x = data.ordinary((30, 20_000), "float32")

    def program(a):
        return tc.sum(tc.softmax((a - tc.mean(a, axis=0)) / tc.std(a)) * a)

    uploaded = asarray(x)
    with no_transfers():
        total = program(uploaded)
    assert total.shape == () and float(total) == program(x)


def test_errors_are_the_cpus():
    gaps, out = asarray([[1, 2], [np.nan, np.nan]]), asarray([7, 7])
    with pytest.raises(tc.InvalidInputError, match="All-NaN"):
        tc.nanargmax(gaps, axis=1, out=out)
    assert out.get().tolist() == [7, 7]
    with pytest.raises(tc.InvalidInputError, match="zero-size"):
        tc.min(gaps[:0])
    with pytest.raises(np.exceptions.AxisError):
        tc.sum(gaps, axis=2)
    with pytest.raises(tc.InvalidInputError, match="contains NaN"):
        tc.zscore(gaps, nan_policy="raise")
