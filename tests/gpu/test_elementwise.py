"""Elementwise functions of device arrays give the CPU's bits, layouts and errors."""

import operator

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as tnp
from tests.gpu.transfers import no_transfers, transfers
from tests.support import samples
from tests.support.bits import assert_same_bits
from tests.support.layouts import steps
from tests.support.table import REPRESENTATIVES, VARIANTS, each
from trueno_cy.gpu import asarray

pytestmark = pytest.mark.usefixtures("gpu")

OPERATORS = "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift lt le eq ne gt ge"
VIEWS = {
    "unaligned": lambda a: a[:, 1:, 1:],
    "rows": lambda a: a[:, ::2],
    "strided": lambda a: a[..., ::3],
    "reversed": lambda a: a[::-1, :, ::-1],
    "transposed": lambda a: a.T,
    "swapped": lambda a: a.swapaxes(0, 1),
    "element": lambda a: a[1, 2, 3, ...],
    "empty": lambda a: a[:, :0],
}


def assert_as_on_cpu(got, expected):
    assert isinstance(got, tc.gpu.DeviceArray)
    assert_same_bits(got.get(), expected)
    assert steps(got) == steps(np.asarray(expected))


@each(VARIANTS)
def test_the_cpus_bits(case):
    arrays = samples.mixed(case, 3001)
    assert_same_bits(case(*map(asarray, arrays)).get(), case(*arrays), arrays, str(case))


@each(REPRESENTATIVES)
@pytest.mark.parametrize("name", VIEWS)
def test_views(name, case):
    arrays, view = samples.dense(case, (3, 10, 48)), VIEWS[name]
    on_device = [view(asarray(array)) for array in arrays]
    with no_transfers():
        result = case(*on_device)
    assert_as_on_cpu(result, case(*map(view, arrays)))


@each(REPRESENTATIVES)
def test_every_length_stays_inside_out(case):
    for length in range(1, 40):
        arrays = samples.dense(case, length)
        expected = np.ones(length + 32, case.output)
        room = asarray(expected)
        case(*arrays, out=expected[16:-16])
        case(*map(asarray, arrays), out=room[16:-16])
        assert_same_bits(room.get(), expected)


@pytest.mark.parametrize(
    "shapes",
    [
        ((50, 64), (64,)),
        ((50, 64), (50, 1)),
        ((999, 3), (3,)),
        ((7, 1, 5), (6, 1)),
        ((9,), ()),
        ((0, 1), (3,)),
    ],
    ids=str,
)
@pytest.mark.parametrize("dtypes", ["f4 f4", "f4 f8", "i4 f4", "u1 i8", "? f4", "f2 f4"])
def test_broadcasting_and_promotion(shapes, dtypes):
    rng = np.random.default_rng(0)
    x, y = (rng.uniform(0, 99, s).astype(t) for s, t in zip(shapes, dtypes.split(), strict=True))
    assert_as_on_cpu(tc.subtract(asarray(x), asarray(y)), np.subtract(x, y))
    assert_as_on_cpu(tc.less(asarray(y), asarray(x)), np.less(y, x))


def test_more_packs_than_threads_and_many_axes():
    x = np.arange(2**18, dtype=np.float32)
    assert_as_on_cpu(asarray(x) + 1, x + 1)
    cube = x.reshape((2,) * 18)
    assert_as_on_cpu(asarray(cube) + asarray(cube).T, cube + cube.T)


@pytest.mark.parametrize("scalar", [3, 0.1, True, np.float32(0.1), np.float64(0.1), np.int64(7)])
def test_scalars_travel_with_the_launch(scalar):
    x = np.arange(1, 30, dtype=np.float32)
    on_device = asarray(x)
    with no_transfers():
        results = on_device - scalar, scalar - on_device, tc.where(on_device > 9, scalar, on_device)
    for got, expected in zip(
        results, (x - scalar, scalar - x, np.where(x > 9, scalar, x)), strict=True
    ):
        assert_as_on_cpu(got, expected)


@pytest.mark.parametrize("name", OPERATORS.split())
def test_binary_operators(name):
    x, y = np.arange(1, 21, dtype=np.int32), np.arange(20, dtype=np.int32) % 5 + 1
    apply = getattr(operator, name)
    assert_as_on_cpu(apply(asarray(x), asarray(y)), apply(x, y))
    assert_as_on_cpu(apply(2, asarray(y)), apply(2, y))
    if name != "truediv" and (in_place := getattr(operator, f"i{name.rstrip('_')}", None)):
        on_device = asarray(x)
        assert in_place(on_device, asarray(y)) is on_device
        assert_as_on_cpu(on_device, apply(x, y))


@pytest.mark.parametrize(
    "apply", [operator.neg, operator.pos, operator.invert, abs, np.square, tnp.square]
)
def test_unary_operators_and_numpys_own_functions(apply):
    x = np.arange(-9, 9, dtype=np.int32)
    assert_as_on_cpu(apply(asarray(x)), apply(x))


@pytest.mark.parametrize(
    ("source", "target"),
    [np.s_[:-1, 1:], np.s_[1:, :-1], np.s_[::-1, :], np.s_[:, :], np.s_[:1, :]],
    ids=str,
)
def test_out_may_overlap_an_input(source, target):
    x = np.arange(5000, dtype=np.float32)
    on_device = asarray(x)
    tc.add(on_device[source], on_device[target], out=on_device[target])
    np.add(x[source].copy(), x[target], out=x[target])
    assert_same_bits(on_device.get(), x)


def test_out_may_be_wider_and_larger():
    x, out = np.linspace(0, 1, 9, dtype=np.float32), asarray(np.zeros((2, 9)))
    assert tc.exp(asarray(x), out=out) is out
    assert_same_bits(out.get(), tc.exp(x, out=np.zeros((2, 9))))


def test_functions_with_arguments_of_their_own():
    x = np.linspace(-3, 3, 25, dtype=np.float32)
    calls = [
        lambda a: tc.clip(a, -1, 1),
        lambda a: tc.clip(a, None, a[::-1]),
        lambda a: tc.gelu(a.astype(np.float16), "tanh"),
        lambda a: tc.add(a, a, dtype=np.float64),
        lambda a: tc.multiply.outer(a, a[:3]),
    ]
    for call in calls:
        assert_as_on_cpu(call(asarray(x)), call(x))


def test_the_cuda_backend_uploads_computes_and_downloads():
    x, row = (
        np.ones((100, 8), np.float32),
        np.broadcast_to(np.arange(8, dtype=np.float32), (100, 8)),
    )
    with tc.use_backend("cuda"), transfers() as made:
        assert tc.get_backend() == "cuda"
        result = tc.add(x, row)
    assert type(result) is np.ndarray and np.array_equal(result, x + row)
    assert made == [("to_device", 3200), ("to_device", 32), ("to_host", 3200)]
    with no_transfers():
        tc.add(x, row)
