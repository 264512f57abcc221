"""`DeviceArray` behaves as an ndarray does, and shares memory with other libraries."""

import copy
import gc
import pickle
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import trueno_cy as tc
from tests.gpu.transfers import no_transfers
from tests.support.bits import assert_same_bits
from tests.support.layouts import LAYOUTS, steps
from trueno_cy._array.dtypes import DTYPES
from trueno_cy._cuda import driver
from trueno_cy.gpu import asarray

pytestmark = pytest.mark.usefixtures("gpu")

SHAPES = hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=6)


def counting(shape):
    return np.arange(np.prod(shape, dtype=int), dtype=np.float32).reshape(shape)


@pytest.mark.parametrize("name", LAYOUTS)
def test_round_trip(name):
    x = LAYOUTS[name](counting((3, 4, 5)))
    on_device = asarray(x)
    assert (on_device.shape, on_device.dtype, on_device.nbytes) == (x.shape, np.float32, 240)
    assert_same_bits(on_device.get(), x.astype(np.float32))
    assert steps(on_device) == steps(on_device.get()) == steps(x.copy("K"))
    assert on_device.get().flags.owndata


@settings(max_examples=200)
@given(st.data(), SHAPES)
def test_indexing_and_assignment(data, shape):
    x = counting(shape)
    key = data.draw(hnp.basic_indices(shape, allow_newaxis=True))
    on_device, value = asarray(x), -counting(np.shape(x[key]))
    assert_same_bits(on_device[key].get(), x[key])
    on_device[key], x[key] = asarray(value), value
    assert_same_bits(on_device.get(), x)
    on_device[key] = x[key] = 2.5
    assert_same_bits(on_device.get(), x)


@settings(max_examples=200)
@given(st.data())
def test_reshape_is_a_view_exactly_where_numpys_is(data):
    x = counting((4, 6, 8))
    key = data.draw(
        st.tuples(*[st.sampled_from([np.s_[:], np.s_[::2], np.s_[::-1], np.s_[:1]])] * 3)
    )
    axes = data.draw(st.permutations(range(3)))
    on_device, host = asarray(x), x[key].transpose(axes)
    divisors = [n for n in range(1, host.size + 1) if host.size % n == 0]
    first = data.draw(st.sampled_from(divisors))
    shape = (
        first,
        -1,
        data.draw(st.sampled_from([n for n in divisors if host.size // first % n == 0])),
    )
    reshaped = on_device[key].transpose(axes).reshape(shape)
    assert_same_bits(reshaped.get(), host.reshape(shape))
    reshaped[...] = host.reshape(shape)[...] = -1
    assert_same_bits(on_device.get(), x)


def test_assignment_broadcasts_converts_and_may_overlap():
    x = counting((50, 40))
    on_device = asarray(x)
    with no_transfers():
        for a in (on_device, x):
            a[1:] = a[:-1]
            a[:, ::-1] = a
            a[:3] = (a[7] / 3).astype(np.int32)[None, None]
            a[:40] = a[:40].T
            a[5] += 1
    assert_same_bits(on_device.get(), x)


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_astype(source):
    x = np.array([0, 1, 2.5, 3.75, 100, 127]).astype(source)
    for target in DTYPES:
        assert_same_bits(asarray(x).astype(target).get(), x.astype(target))


@pytest.mark.parametrize("source", ["f2", "f4", "f8"])
def test_a_real_beyond_an_integers_range_wraps_as_on_x86(source):
    """The emulator ends the process at a cast that the hardware would clamp."""
    values = [-3.0, -0.5, 300.75, -200, 40000, -40000]
    on_device = asarray(np.array([*values, np.nan, np.inf], source))
    for target in (dtype for dtype in DTYPES if dtype.kind in "iu"):
        wrapped = np.array([*map(int, values)]).astype(target).tolist()
        assert on_device.astype(target).get().tolist()[:-2] == wrapped
    assert on_device.astype(np.int32).get().tolist()[-2:] == [-(2**31)] * 2


def test_float16_rounds_once():
    ties = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float64)
    ties = np.append((ties[1:] + ties[:-1]) / 2, [65520, 1e300, 1e-300, np.inf, np.nan])
    x = np.concatenate([ties, np.nextafter(ties, 0), -np.nextafter(ties, np.inf)])
    with np.errstate(all="ignore"):
        assert_same_bits(asarray(x).astype(np.float16).get(), x.astype(np.float16))


@pytest.mark.parametrize(
    "use",
    [
        lambda x: x.sum(axis=0) + x.max() + x.mean(1, keepdims=True) + x.argmin(),
        lambda x: np.sum(x, 1) * np.amax(x) - np.linalg.norm(x[:1, :2] * 0),
        lambda x: np.where(x > 3, np.clip(x, 1, 5), x.clip(max=2)),
        lambda x: np.zeros_like(x.T, int) + np.ones_like(x).T * np.full_like(x.T, 2.5),
        lambda x: np.reshape(np.transpose(x), (np.size(x), np.ndim(x) - 1)),
    ],
)
def test_numpy_code(use):
    on_device = asarray(counting((2, 4)))
    with no_transfers():
        result = use(on_device)
    assert_same_bits(result.get(), use(counting((2, 4))))


def test_python_protocols():
    x = asarray([[1.5, 2], [3, 0]])
    assert (len(x), x.ndim, x.size, repr(x)) == (
        2,
        2,
        4,
        "DeviceArray(shape=(2, 2), dtype=float64)",
    )
    assert [float(x[0, 0]), int(x[1, 0]), bool(x[1, 1]), x[0, 1].item()] == [1.5, 3, False, 2]
    assert [row.get().tolist() for row in x] == [[1.5, 2], [3, 0]]
    assert asarray(x) is x and asarray(x, np.float32).dtype == np.float32
    for duplicate in (pickle.loads(pickle.dumps(x)), copy.copy(x), copy.deepcopy(x), x.copy()):
        duplicate[0] = 9
        assert duplicate.get().tolist() == [[9, 9], [3, 0]]
    assert x.get()[0, 0] == 1.5


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda x: x[2], IndexError, "out of bounds for axis 0"),
        (lambda x: x[0, 0, 0], IndexError, "too many indices"),
        (lambda x: x[..., ...], IndexError, "single ellipsis"),
        (lambda x: x[[0]], IndexError, "only integers, slices"),
        (lambda x: x[x > 0], IndexError, "got DeviceArray"),
        (lambda x: x[::0], ValueError, "step"),
        (lambda x: x.reshape(4), tc.ShapeError, r"\(2, 3\) cannot become \(4,\)"),
        (lambda x: x.reshape(-1, -1), tc.ShapeError, "cannot become"),
        (lambda x: x.reshape(-2, -3), tc.ShapeError, "cannot become"),
        (lambda x: x.swapaxes(0, 2), np.exceptions.AxisError, "axis2"),
        (lambda x: x.transpose(0), tc.ShapeError, "do not match"),
        (lambda x: x.astype("M8[s]"), TypeError, "datetime64"),
        (lambda x: x.__setitem__(0, x), tc.ShapeError, r"\(2, 3\)"),
        (lambda x: x.__setitem__(0, [1, 2, 3]), tc.DeviceArgumentError, "value is on the host"),
        (bool, tc.ShapeError, "not one number"),
        (np.asarray, tc.DeviceArgumentError, r"call \.get\(\)"),
        (lambda x: asarray(["text"]), TypeError, "x has dtype <U4"),
        (lambda x: asarray(np.ma.zeros(2)), TypeError, "masked"),
        (lambda x: type(x)((2, 3)), TypeError, "asarray"),
    ],
)
def test_misuse(misuse, error, message):
    with pytest.raises(error, match=message):
        misuse(asarray(counting((2, 3))))


def test_pycudas_arrays_in_both_directions():
    from pycuda import gpuarray

    x = counting((4, 5))
    with driver.device():
        theirs = gpuarray.to_gpu(x)
        ours = asarray(theirs)
        ours += 1
        assert np.array_equal(theirs.get(), x + 1)
        result = tc.sqrt(ours)
        interface = result.__cuda_array_interface__
        shared = gpuarray.GPUArray(
            interface["shape"], interface["typestr"], gpudata=interface["data"][0]
        )
        assert np.array_equal(shared.get(), np.sqrt(x + 1))
        theirs.gpudata.free()
    assert (interface["version"], interface["strides"], interface["stream"]) == (3, None, 1)


class Foreign:
    def __init__(self, array, **changes):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__ | changes


def test_a_foreign_view_is_shared_and_kept_alive():
    x = counting((4, 6))
    foreign = Foreign(asarray(x)[::-1, ::2], stream=2)
    watched, ours = weakref.ref(foreign), asarray(foreign)[1:]
    del foreign
    gc.collect()
    ours[0] = 0
    assert watched().array.get()[1].tolist() == [0, 0, 0]
    assert_same_bits(ours[1:].get(), x[1::-1, ::2])
    del ours
    assert watched() is None


def test_a_read_only_foreign_array_is_not_written():
    x = asarray(counting(4))
    ours = asarray(Foreign(x, data=(x.__cuda_array_interface__["data"][0], True)))
    with pytest.raises(tc.InvalidInputError, match="read-only"):
        ours[1:][...] = 0
    with pytest.raises(tc.InvalidInputError, match="read-only"):
        tc.exp(ours, out=ours)
    assert ours.__cuda_array_interface__["data"][1]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mask": SimpleNamespace()}, "mask"),
        ({"typestr": ">f4"}, "byte-swapped"),
        ({"strides": (2,)}, "not aligned"),
        ({"strides": (4, 4)}, "strides"),
        ({"shape": (-1,)}, "shape"),
        ({"data": (0, False)}, "null pointer"),
        ({"data": ()}, "incomplete"),
    ],
)
def test_an_interface_that_cannot_be_used(changes, message):
    with pytest.raises(tc.InvalidInputError, match=message):
        asarray(Foreign(asarray(counting(4)), **changes))
