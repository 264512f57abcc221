"""Products and covariances of device arrays have the CPU's bits."""

import itertools
import math

import numpy as np
import pytest

import trueno_cy as tc
from tests.ops.matmul.oracles import KERNEL_DTYPES, PLANS, factors, random, small_integers
from tests.support.bits import assert_same_bits
from tests.support.layouts import steps
from trueno_cy._dispatch import fallback

pytestmark = pytest.mark.usefixtures("gpu")

SIZES = {
    **PLANS,
    "long and large": (65, 4100, 66),
    "whole tiles": (128, 288, 256),
    "ragged tiles": (131, 270, 133),
    "a band of tiles": (140, 20, 1200),
    "many sections": (2, 18_500, 9),
}


def on_device(function, *arrays, view=lambda x: x, **keywords):
    """Assert the CPU's result, on views that are taken after the upload."""
    got = function(*(view(tc.gpu.asarray(x)) for x in arrays), **keywords)
    expected = np.asarray(function(*map(view, arrays), **keywords))
    assert isinstance(got, tc.gpu.DeviceArray)
    assert_same_bits(got.get(), expected, note=[(x.shape, x.strides) for x in arrays])
    assert steps(got) == steps(expected)


@pytest.mark.parametrize("sizes", SIZES.values(), ids=SIZES)
def test_every_plan(sizes):
    for order in ("CC", "CF", "FC", "FF") if math.prod(sizes) < 10**7 else ("CC",):
        on_device(tc.matmul, *factors(*sizes, "float32", order))
    for dtype, order in zip(KERNEL_DTYPES[1:] * 2, ["CC"] * 3 + ["FF"], strict=False):
        on_device(tc.matmul, *factors(*sizes, dtype, order))


def test_large_tiles_on_any_card(multiprocessors, launched):
    shapes = [(1100, 9, 1030)] if multiprocessors > 2 else [(131, 270, 133), (128, 288, 256)]
    for sizes, (dtype, order) in itertools.product(
        shapes, zip("fdi", ("CC", "CF", "FC"), strict=True)
    ):
        launched.clear()
        on_device(tc.matmul, *factors(*sizes, np.dtype(dtype).name, order))
        assert launched[0].name == "multiply_large_tiles"


@pytest.mark.parametrize("sizes", [(130, 40, 140), (20, 300, 70), (3, 70, 50), (9, 9, 3)])
@pytest.mark.parametrize(
    "key", [np.s_[1:, 1:], np.s_[::2, ::2], np.s_[::-1, ::-1], np.s_[:-1, :-1]]
)
def test_views(sizes, key):
    on_device(tc.matmul, *factors(*sizes, "float32"), view=lambda x: x[key])


@pytest.mark.parametrize("sizes", [(4, 4, 4), (3, 50, 1), (17, 20, 18), (2, 1100, 3)])
def test_stacks(sizes):
    m, k, n = sizes
    stacks = [((7,), (7,)), ((2, 1), (3,)), ((), (5,)), ((2, 1, 2, 1, 2, 1), (2, 1, 2, 1, 2))]
    for first, second in stacks:
        a, b = random((*first, m, k), "f"), random((*second, k, n), "f")
        on_device(tc.matmul, a, b)
        on_device(tc.matmul, np.asfortranarray(a), np.asfortranarray(b))


def test_vectors_and_nothing():
    shapes = [
        ((40,), (40,)),
        ((5,), (2, 5, 3)),
        ((2, 3, 5), (5,)),
        ((3, 0), (0, 4)),
        ((0, 3), (3, 2)),
    ]
    for first, second in shapes:
        on_device(tc.matmul, random(first, "f"), random(second, "f"))


def test_other_dtypes():
    for first, second in ("bb", "ee", "if"):
        on_device(tc.matmul, small_integers((9, 20), first), small_integers((20, 11), second))
    on_device(tc.matmul, random((9, 20), "u4"), random((20, 11), "u4"))


def test_padding_keeps_the_sign_of_an_underflow_and_nan_in_its_line():
    for m, k, n in [(130, 5, 130), (20, 5, 20), (3, 21, 1)]:
        a, b = np.full((m, k), -1e-30, "f"), np.full((k, n), 1e-30, "f")
        a[1, 2], b[2] = np.nan, -0.0
        on_device(tc.matmul, a, b)


def test_partial_sums_too_large_to_hold(monkeypatch):
    monkeypatch.setattr("trueno_cy._ops.matmul.gpu._PARTIAL_BYTES", 1000)
    on_device(tc.matmul, *factors(5, 7000, 12, "float32"))


def test_out():
    a, b = factors(20, 20, 20, "float32")
    x, y, expected = tc.gpu.asarray(a), tc.gpu.asarray(b), tc.matmul(a, b)
    for out in (x.copy(), x.copy().T, x.astype("d"), x):
        assert tc.matmul(x, y, out=out) is out
        assert_same_bits(out.get(), expected.astype(out.dtype))


def test_dot_outer_and_the_operator():
    for first, second in itertools.product([(), (4,), (3, 4), (2, 3, 4)], [(4, 5), (2, 4, 5)]):
        on_device(tc.dot, np.array(random(first or 1, "f")).reshape(first), random(second, "f"))
    on_device(tc.outer, random((2, 3), "f"), random(5, "f"))
    on_device(lambda a, b: a @ b, small_integers((5, 6), "i"), small_integers((6, 7), "i"))
    assert_same_bits(tc.dot(tc.gpu.asarray(np.eye(2)), 3).get(), 3 * np.eye(2))


@pytest.mark.parametrize("function", [tc.cov, tc.corrcoef])
def test_statistics(function):
    x = random((11, 1100), "d") * 10.0 ** np.arange(-150, 151, 30)[:, None]
    x[4], x[5] = 0.1, 1e8 + x[5]
    on_device(function, x)
    on_device(function, x.T.copy(), rowvar=False)
    on_device(function, x[0], x[5:7])
    on_device(function, x[5])
    on_device(function, random((3, 70), "f"), dtype="f")


def test_host_arrays_on_the_cuda_backend():
    a, b = factors(9, 30, 12, "float32")
    calls = [(tc.matmul, a, b), (tc.matmul, a[0], a[1]), (tc.dot, a, b), (tc.cov, a)]
    for function, *arguments in [*calls, (tc.corrcoef, a[0])]:
        expected = function(*arguments)
        with tc.use_backend("cuda"):
            got = function(*arguments)
        assert type(got) is type(expected)
        assert_same_bits(got, expected)


def test_nothing_is_transferred():
    class Transfers(list):
        def call(self, call):
            return call.run()

        def transfer(self, direction, nbytes):
            self.append(direction)

    x = tc.gpu.asarray(random((5, 40), "d"))
    with fallback.observing(transfers := Transfers()):
        tc.corrcoef(tc.cov(tc.dot(x @ x.T, x))).get()
    assert transfers == ["to_host"]


def test_errors():
    host = np.ones((3, 4), "f")
    x = tc.gpu.asarray(host)
    with pytest.raises(tc.ShapeError, match=r"x1 of shape \(3, 4\) and x2 of shape \(3, 4\)"):
        tc.matmul(x, x)
    for function in (tc.matmul, tc.dot, tc.outer, tc.cov):
        with pytest.raises(tc.DeviceArgumentError, match="is on the host"):
            function(x.T, host)
    with pytest.raises(tc.DeviceArgumentError, match="no GPU kernel"):
        tc.matmul(x > 0, x.T > 0)
