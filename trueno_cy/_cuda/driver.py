"""PyCUDA and the device: starting them, lending the context to any thread, and their errors."""

import ctypes
import re
import threading
from typing import Any

from trueno_cy._cuda import recording
from trueno_cy._cuda.context import Context, set_started
from trueno_cy._cuda.nvcc import find_nvcc, run_nvcc
from trueno_cy._runtime.machine import at_fork
from trueno_cy.errors import BackendUnavailableError, GpuError

# PyCUDA's destructors fail noisily in a forked child, and at exit if another thread made the
# object. What is kept here is never destroyed; the driver cleans up when the process ends.
immortal: list[Any] = []
ctypes.pythonapi.Py_IncRef(ctypes.py_object(immortal))

_LEAST_CAPABILITY = 70  # for `__grid_constant__`, and shuffles among part of a warp


class Device(Context):
    """The first visible GPU. `with device:` makes its primary context current in this thread.

    That is the context of CuPy and PyTorch too, so they can share memory with us.
    """

    def __init__(self, driver: Any) -> None:
        device = driver.Device(0)
        self.name: str = device.name()
        major, minor = device.compute_capability()
        self.architecture = f"sm_{major}{minor}"
        self.target = _target_for(self.name, 10 * major + minor)
        self.multiprocessors: int = device.get_attribute(
            driver.device_attribute.MULTIPROCESSOR_COUNT
        )
        context = device.retain_primary_context()
        immortal.append(context)
        self.library = _driver_library()
        super().__init__(driver, self.library, context, device.total_memory())


def _driver_library() -> ctypes.CDLL:
    """Return it for the few functions that PyCUDA lacks, or is slow to reach."""
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError:
        return ctypes.CDLL("nvcuda.dll")


def _target_for(name: str, capability: int) -> str:
    """Return the card's architecture, or an older one, whose PTX the driver must then compile."""
    card = f"the GPU ({name}) has compute capability {capability / 10}"
    if capability < _LEAST_CAPABILITY:
        raise BackendUnavailableError(f"{card}, but the kernels need {_LEAST_CAPABILITY / 10}")
    try:
        known = [int(number) for number in re.findall(r"sm_(\d+)", run_nvcc("--list-gpu-code"))]
    except GpuError as error:
        raise BackendUnavailableError(str(error)) from error
    if not (usable := [number for number in known if number <= capability]):
        raise BackendUnavailableError(
            f"{card}, for which this nvcc cannot compile: install an older CUDA toolkit"
        )
    return f"sm_{max(usable)}"


_starting = threading.Lock()
_device: Device | None = None
_initialised = _forked = False


def _start() -> Device:
    global _initialised
    try:
        import pycuda.driver as driver
    except ImportError as error:
        if isinstance(error, ModuleNotFoundError):
            reason = f"PyCUDA is not installed ({error}): install trueno_cy's extra 'gpu'"
        else:
            reason = f"PyCUDA cannot load the NVIDIA driver: {error}"
        raise BackendUnavailableError(reason) from error
    find_nvcc()
    try:
        driver.init()
        _initialised = True
        if driver.Device.count() == 0:
            raise BackendUnavailableError("the NVIDIA driver finds no CUDA device")
        return Device(driver)
    except driver.Error as error:
        raise BackendUnavailableError(f"there is no usable CUDA device: {error}") from error


def device() -> Device:
    """Return the device, or raise `BackendUnavailableError` with what is missing."""
    global _device
    if _device is not None:
        return _device
    if _forked:
        raise BackendUnavailableError(
            "CUDA cannot be used in a process that was forked after it started: "
            "use multiprocessing's 'spawn' or 'forkserver' method"
        )
    with _starting:
        _device = _device or _start()
        set_started(_device)
    return _device


def is_started() -> bool:
    return _device is not None


def _in_forked_child() -> None:
    global _device, _forked, _starting
    _device, _forked, _starting = None, _initialised, threading.Lock()
    set_started(None)


at_fork(after_in_child=_in_forked_child)


def is_available() -> bool:
    """Whether PyCUDA, the driver, a device and an nvcc for it are all there. It never raises.

    Asking starts CUDA, which a process that is forked afterwards cannot use.

    Examples
    --------
    >>> tc.gpu.is_available()  # doctest: +SKIP
    True
    """
    try:
        device()
    except Exception:
        return False
    return True


def synchronize() -> None:
    """Wait until the GPU has finished all work so far.

    Examples
    --------
    >>> y = tc.exp(tc.gpu.asarray([1.0, 2.0]))  # doctest: +SKIP
    >>> tc.gpu.synchronize()  # doctest: +SKIP
    """
    recording.spoil()
    with device() as driver:
        driver.Context.synchronize()
