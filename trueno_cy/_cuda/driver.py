"""PyCUDA and the device: starting them, lending the context to any thread, and their errors."""

import ctypes
import shutil
import threading
from types import TracebackType
from typing import Any

from trueno_cy._runtime.machine import at_fork
from trueno_cy.errors import BackendUnavailableError, GpuError

# PyCUDA's destructors fail noisily in a forked child, and at exit if another thread made the
# object. What is kept here is never destroyed; the driver cleans up when the process ends.
immortal: list[Any] = []
ctypes.pythonapi.Py_IncRef(ctypes.py_object(immortal))


class Device:
    """The first visible GPU. `with device:` makes its primary context current in this thread.

    That is the context of CuPy and PyTorch too, so they can share memory with us.
    """

    def __init__(self, driver: Any) -> None:
        self.driver = driver
        device = driver.Device(0)
        self.name: str = device.name()
        self.architecture = "sm_{}{}".format(*device.compute_capability())
        self.multiprocessors: int = device.get_attribute(
            driver.device_attribute.MULTIPROCESSOR_COUNT
        )
        self._context = device.retain_primary_context()
        immortal.append(self._context)

    def __enter__(self) -> Any:
        try:
            self._context.push()
        except self.driver.Error as error:
            raise GpuError(f"the CUDA context cannot be used: {error}") from error
        return self.driver

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        # A context that is left on the stack aborts the process at exit.
        self._context.pop()
        if isinstance(error, self.driver.Error):
            raise GpuError(f"the CUDA driver failed: {error}") from error


_starting = threading.Lock()
_device: Device | None = None
_initialised = _forked = False


def find_nvcc() -> str:
    if path := shutil.which("nvcc"):
        return path
    raise BackendUnavailableError(
        "nvcc, which compiles the GPU kernels, is not on PATH: install the CUDA toolkit"
    )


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
    return _device


def is_started() -> bool:
    return _device is not None


def _in_forked_child() -> None:
    global _device, _forked, _starting
    _device, _forked, _starting = None, _initialised, threading.Lock()


at_fork(after_in_child=_in_forked_child)


def is_available() -> bool:
    """Whether PyCUDA, the driver, a device and nvcc are all there. It never raises.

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
    with device() as driver:
        driver.Context.synchronize()
