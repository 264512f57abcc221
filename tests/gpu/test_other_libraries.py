"""Beside another library: its devices and streams, DLPack, and NumPy's overrides."""

import ctypes
import gc
import weakref

import numpy as np
import pytest

import trueno_cy as tc
from tests.gpu.counting import driver_calls
from tests.gpu.emulator.controls import controls, set_to
from tests.gpu.test_array import Foreign, counting
from tests.support.bits import assert_same_bits
from trueno_cy._array.dtypes import DTYPES
from trueno_cy.gpu import asarray, from_dlpack

pytestmark = pytest.mark.usefixtures("gpu")


def test_an_array_on_another_device_or_on_the_host_is_refused():
    x, host = asarray(counting(4)), counting(4)
    with pytest.raises(tc.DeviceArgumentError, match="knows no memory"):
        asarray(Foreign(x, data=(host.ctypes.data, False)))
    with set_to("owner_of_pointers", 1), pytest.raises(tc.DeviceArgumentError, match="on GPU 1"):
        asarray(Foreign(x))


@pytest.mark.parametrize(("stream", "waits"), [("none named", 1), (None, 0), (1, 0), (0x5000, 1)])
def test_an_array_from_an_unknown_stream_is_waited_for(stream, waits):
    foreign = Foreign(asarray(counting(4)), stream=stream)
    if stream == "none named":
        foreign.__cuda_array_interface__["version"] = 2
        del foreign.__cuda_array_interface__["stream"]
    assert driver_calls(lambda: asarray(foreign)) == (0, waits)


class Relabelled:
    """Passes a capsule on as that of another device. The emulated one's memory is the host's."""

    def __init__(self, array, device, is_versioned):
        self.array, self.device, self.is_versioned = array, device, is_versioned

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, stream=None, **keywords):
        if keywords and not self.is_versioned:
            raise TypeError("an unexpected keyword")
        capsule = self.array.__dlpack__(**({"max_version": (1, 0)} if keywords else {}))
        pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        name, offset = (b"dltensor_versioned", 40) if keywords else (b"dltensor", 8)
        address = pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)
        ctypes.c_int32.from_address(address + offset).value = self.device[0]
        return capsule


@pytest.mark.parametrize("is_versioned", [False, True])
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_dlpack_to_numpy_and_back(dtype, is_versioned):
    controls()
    x = counting((4, 6)).astype(dtype)
    on_device = asarray(x)[1:, ::2].T
    watched = weakref.ref(on_device)
    theirs = np.from_dlpack(Relabelled(on_device, (1, 0), is_versioned))
    assert_same_bits(theirs, x[1:, ::2].T)
    if is_versioned:
        ours = from_dlpack(Relabelled(theirs[1:], (2, 0), True))
        ours[0] = 0
        assert not on_device[1].get().any() and ours.strides == on_device.strides
    on_device = None
    assert watched() is not None
    theirs = ours = None
    gc.collect()
    assert watched() is None


def test_dlpack_has_no_negative_strides_and_keeps_read_only():
    x = asarray(counting((3, 4)))
    assert x.__dlpack_device__() == (2, 0)
    assert from_dlpack(Relabelled(x[1:], (2, 0), False))._view == x[1:]._view
    copied = from_dlpack(x[::-1])
    assert copied.strides == (16, 4)
    assert_same_bits(copied.get(), counting((3, 4))[::-1])
    with pytest.raises(BufferError, match="reversed"):
        x[::-1].__dlpack__(copy=False)
    with pytest.raises(BufferError, match="get"):
        x.__dlpack__(dl_device=(1, 0))
    read_only = asarray(Foreign(x, data=(x.__cuda_array_interface__["data"][0], True)))
    assert not from_dlpack(read_only).flags.writeable


def test_a_capsule_waits_only_for_another_stream_and_frees_its_array():
    x = asarray(counting(4))
    watched = weakref.ref(x)
    assert [driver_calls(lambda: x.__dlpack__(stream=s))[1] for s in (1, -1, 0x5000)] == [0, 0, 1]  # noqa: B023
    x = None
    assert watched() is None


def test_what_from_dlpack_refuses():
    with pytest.raises(tc.DeviceArgumentError, match="not on a CUDA device"):
        from_dlpack(counting(4))
    with pytest.raises(tc.DeviceArgumentError, match="on GPU 3"):
        from_dlpack(Relabelled(asarray(counting(4)), (2, 3), True))
    with pytest.raises(TypeError, match="must have __dlpack__"):
        from_dlpack([1])


class Overriding:
    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        return ufunc.__name__

    def __array_function__(self, function, types, arguments, keywords):
        return function.__name__


class Abstaining:
    __array_ufunc__ = None

    def __radd__(self, other):
        return "reflected"


def test_other_types_get_their_turn():
    x, other = asarray(counting(4)), Overriding()
    assert [x + other, np.gcd(x, other), np.exp(x, out=(other,))] == ["add", "gcd", "exp"]
    assert [np.dot(x, other), np.concatenate([x, other])] == ["dot", "concatenate"]
    assert x + Abstaining() == "reflected"
