"""Making, joining, moving and picking device arrays, against NumPy."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.gpu.transfers import no_transfers
from tests.support.bits import assert_same_bits
from tests.support.layouts import steps
from trueno_cy.gpu import asarray

pytestmark = pytest.mark.usefixtures("gpu")

X = np.arange(3 * 10 * 12, dtype=np.float32).reshape(3, 10, 12)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: np.concatenate([x, x[:1], x[:0]]),
        lambda x: np.concatenate((x[..., :1], x.astype(np.int32)), axis=-1),
        lambda x: np.concatenate([x, x[0]], None, dtype=np.float64),
        lambda x: np.concatenate([x[1:], x[:1]], out=np.empty_like(x)),
        lambda x: np.stack([x, x[::-1]]),
        lambda x: np.stack((x[0, 0, 0, ...], x[1, 1, 1, ...])),
        lambda x: np.stack([x[0], x[1]], axis=-1),
        lambda x: np.roll(x, 7),
        lambda x: np.roll(x, -4, axis=1),
        lambda x: np.roll(x, (1, 25, 2), (0, 2, 0)),
        lambda x: np.roll(x[:0], 1, 0),
        lambda x: np.ravel(x),
        lambda x: x[:, ::2].ravel("F"),
        lambda x: np.ravel(a=x, order="K"),
        lambda x: np.expand_dims(x, (0, -1)),
        lambda x: np.expand_dims(a=x, axis=1),
        lambda x: np.diff(x, 2, axis=1),
        lambda x: np.reshape(x, (4, -1), order="F"),
        lambda x: np.reshape(x, (-1, 3), "A"),
        lambda x: np.transpose(x, axes=(1, 2, 0)),
        lambda x: np.swapaxes(x, axis1=0, axis2=2),
        lambda x: np.copy(x),
        lambda x: x.copy("F"),
        lambda x: np.zeros_like(x, dtype=np.int8, shape=(2, 5)),
        lambda x: np.full_like(x, fill_value=2.5, order="F"),
        lambda x: x.take(2, 1),
    ],
)
@pytest.mark.parametrize("order", "CF")
def test_numpys_values_and_layout(call, order):
    x = X.copy(order)
    on_device = asarray(x)
    with no_transfers():
        got = call(on_device)
    expected = call(x)
    assert_same_bits(got.get(), expected)
    assert steps(got) == steps(expected)


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="it was `newshape`")
def test_reshape_by_keyword():
    assert np.reshape(asarray(X), shape=(-1, 6)).shape == (60, 6)
    with pytest.raises(ValueError, match="without a copy"):
        np.reshape(asarray(X).T, -1, copy=False)


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8"])
def test_take(axis, dtype):
    x = X.astype(dtype)
    on_device, x = asarray(x)[:, ::-1], x[:, ::-1]
    for mode, indices in [
        ("raise", np.array([[2, -3], [0, 0], [-1, 1]])),
        ("raise", np.array([], int)),
        ("wrap", np.array([-400, 3, 1000], np.int16)),
        ("clip", np.array([-1, 2, 2**40])),
    ]:
        for given in (indices, asarray(indices), indices.tolist()):
            got = np.take(on_device, given, axis, mode=mode)
            assert_same_bits(got.get(), np.take(x, indices, axis, mode=mode))


@pytest.mark.parametrize(
    "call",
    [
        lambda side: side.zeros((2, 3), np.int16, "F"),
        lambda side: side.zeros(()),
        lambda side: side.zeros(0, None),
        lambda side: side.full([2, 5], 7),
        lambda side: side.full(3, np.float32(0.1)),
        lambda side: side.full((2, 3), side.arange(3), float),
        lambda side: side.arange(1001),
        lambda side: side.arange(5, 2),
        lambda side: side.arange(0.1, 77, 0.3),
        lambda side: side.arange(0.1, 77, 0.3, np.float32),
        lambda side: side.arange(-3, 9, 0.1, np.float16),
        lambda side: side.arange(250, 3, -7, np.uint8),
        lambda side: side.arange(2**62, 2**62 + 9, 2),
    ],
)
def test_creation(call):
    with no_transfers():
        got = call(tc.gpu)
    assert_same_bits(got.get(), call(np))
    assert steps(got) == steps(call(np)) and got.device == "cuda:0"


def test_empty():
    made = tc.gpu.empty((2, 3), np.float32, "F")
    assert (made.shape, made.dtype, made.strides) == ((2, 3), np.float32, (4, 8))


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda x: np.concatenate([x, x[:, 1:]]), tc.ShapeError, r"arrays\[1\] has shape \(3, 9"),
        (lambda x: np.concatenate([x, x[0]], 2), tc.ShapeError, r"arrays\[1\]"),
        (lambda x: np.concatenate([x, X]), tc.DeviceArgumentError, r"arrays\[1\] is on the host"),
        (lambda x: np.concatenate([x], 3), np.exceptions.AxisError, "concatenate"),
        (lambda x: np.concatenate([x], dtype=int), TypeError, "cannot cast"),
        (lambda x: np.stack([x, x[1:]]), tc.ShapeError, "same shape"),
        (lambda x: np.roll(x, 1, 3), np.exceptions.AxisError, "axis 3"),
        (lambda x: x.take(asarray([0, 3]), 0), IndexError, "index 3 is out of bounds for axis 0"),
        (lambda x: x.take([-11], 1), IndexError, "index -11"),
        (lambda x: x.take(x), TypeError, "must be integers"),
        (lambda x: x[:0].take([0], 0, mode="wrap"), IndexError, "empty"),
        (lambda x: x.take([0], mode="edge"), tc.InvalidInputError, "mode"),
        (lambda x: np.take(X, asarray([0]), out=x), tc.DeviceArgumentError, "a is on the host"),
        (lambda x: x.ravel("Z"), tc.InvalidInputError, "order"),
        (lambda x: tc.gpu.zeros((2, -1)), tc.ShapeError, "negative"),
        (lambda x: tc.gpu.zeros(2.0), TypeError, "shape must be integers"),
        (lambda x: tc.gpu.zeros(2, object), TypeError, "object"),
        (lambda x: tc.gpu.empty((2**40, 2**40)), MemoryError, "out of device memory"),
        (lambda x: tc.gpu.full(2, [1, 2]), tc.DeviceArgumentError, "on the host"),
        (lambda x: tc.gpu.arange(0, 1, 0), tc.InvalidInputError, "no length"),
        (lambda x: tc.gpu.arange("9"), TypeError, "stop must be a real number"),
    ],
)
def test_misuse(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse(asarray(X))
