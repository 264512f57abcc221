"""The choice of instruction set and of the number of threads."""

import enum
import operator
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import numpy as np

from trueno_cy._runtime import kernels, machine, threads
from trueno_cy._version import __version__
from trueno_cy.errors import BackendUnavailableError, InvalidInputError

__all__ = [
    "Backend",
    "available_backends",
    "get_backend",
    "get_num_threads",
    "set_num_threads",
    "show_config",
    "use_backend",
]

# libgomp ends the process when it cannot start a thread.
_MOST_THREADS = 1024


class Backend(enum.StrEnum):
    """An instruction set that kernels run on. All but SSE2 give the same bits.

    Examples
    --------
    >>> tc.Backend("scalar") is tc.Backend.SCALAR
    True
    """

    SCALAR = "scalar"
    SSE2 = "sse2"
    AVX2 = "avx2"
    AVX512 = "avx512"
    NEON = "neon"
    CUDA = "cuda"


def available_backends() -> list[Backend]:
    """Return the backends that this machine can run: the CPU's, the fastest last, then CUDA.

    Where PyCUDA is installed this starts CUDA, which a process forked afterwards cannot use.

    Examples
    --------
    >>> tc.Backend.SCALAR in tc.available_backends()
    True
    """
    from trueno_cy._cuda.driver import is_available

    return [*map(Backend, kernels.TARGETS), *[Backend.CUDA] * is_available()]


def get_backend() -> Backend:
    """Return the backend of the current thread or task.

    Examples
    --------
    >>> with tc.use_backend("scalar"):
    ...     print(tc.get_backend())
    scalar
    """
    return Backend(kernels.current().name)


def _why_no_gpu() -> str | None:
    from trueno_cy._cuda.driver import device

    try:
        device()
    except BackendUnavailableError as error:
        return str(error)
    return None


def _target(name: str, argument: str) -> kernels.Target:
    if not isinstance(name, str):
        raise TypeError(f"{argument} must be a Backend or its name, got {type(name).__name__}")
    if name.lower() not in list(Backend):
        raise InvalidInputError(f"{argument} must be one of {', '.join(Backend)}, got {name!r}")
    if name.lower() in kernels.TARGETS:
        return kernels.TARGETS[name.lower()]
    lacks = "this CPU lacks it"
    if name.lower() == Backend.CUDA:
        if (reason := _why_no_gpu()) is None:
            return kernels.gpu_target()
        lacks = reason
    raise BackendUnavailableError(
        f"{argument} asks for {name.lower()}, but {lacks}. The CPU backends here are "
        + ", ".join(kernels.TARGETS)
    )


@contextmanager
def _using(target: kernels.Target) -> Iterator[Backend]:
    token = kernels.choose(target)
    try:
        yield Backend(target.name)
    finally:
        kernels.chosen.reset(token)


def use_backend(name: Backend | str) -> AbstractContextManager[Backend]:
    """Run a ``with`` block on another backend. Other threads and tasks keep theirs.

    Raises `BackendUnavailableError` if this machine lacks it. On "cuda", host arrays are uploaded,
    computed and downloaded in each call. Device arrays run on the GPU whatever the backend.

    Parameters
    ----------
    name : Backend or str
        The backend, such as "avx2".

    Examples
    --------
    >>> with tc.use_backend("scalar"):
    ...     tc.sqrt([4.0, 9.0])
    array([2., 3.])
    """
    return _using(_target(name, "the backend name"))


def get_num_threads() -> int:
    """Return how many threads a large call uses, within any threadpoolctl limit.

    Examples
    --------
    >>> tc.get_num_threads() >= 1
    True
    """
    return threads.get_count()


def _checked_count(count: int, argument: str) -> int:
    if not 1 <= count <= _MOST_THREADS:
        raise InvalidInputError(
            f"{argument} must be from 1 to {_MOST_THREADS} threads, got {count}"
        )
    return count


def _set_count(count: int) -> None:
    threads.set_count(count)
    if threads.exceeds_openmp_default():
        with suppress(ImportError, AttributeError):  # it is absent, or older than 3.2
            from trueno_cy._runtime import threadpoolctl  # noqa: F401


def set_num_threads(n: int) -> None:
    """Set how many threads a large call uses, for the whole process. Results do not change.

    Parameters
    ----------
    n : int
        The number of threads, at least 1.

    Examples
    --------
    >>> before = tc.get_num_threads()
    >>> tc.set_num_threads(1)
    >>> tc.get_num_threads()
    1
    >>> tc.set_num_threads(before)
    """
    if isinstance(n, bool) or not hasattr(n, "__index__"):
        raise TypeError(f"n must be an integer number of threads, got {type(n).__name__}")
    _set_count(_checked_count(operator.index(n), "n"))


def _gpu_name() -> str:
    from trueno_cy._cuda.driver import device

    reason = _why_no_gpu()
    return f"none ({reason})" if reason else f"{device().name} ({device().architecture})"


def show_config() -> None:
    """Print the versions, the CPU, the GPU, the backends and the number of threads.

    Examples
    --------
    >>> tc.show_config()
    trueno_cy ..., NumPy ...
    CPU:      ...
    Backends: scalar...
    """
    note = "" if threads.HAS_OPENMP else " (built without OpenMP)"
    print(f"trueno_cy {__version__}, NumPy {np.__version__}")
    print(f"CPU:      {machine.cpu_name()}, {machine.usable_cores()} usable cores")
    print(f"Backends: {', '.join(available_backends())} (using {get_backend()})")
    print(f"GPU:      {_gpu_name()}")
    print(f"Threads:  {get_num_threads()}{note}")


def _default_thread_count() -> int:
    if ours := os.environ.get("TRUENO_NUM_THREADS", "").strip():
        if not ours.isdecimal():
            raise InvalidInputError(f"TRUENO_NUM_THREADS must be a positive integer, got {ours!r}")
        return _checked_count(int(ours), "TRUENO_NUM_THREADS")
    # This one belongs to OpenMP, which allows a list and ignores what it cannot read.
    shared = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    count = int(shared) if shared.isdecimal() and int(shared) else machine.usable_cores()
    return _checked_count(min(count, _MOST_THREADS), "OMP_NUM_THREADS")


def read_variables(backend: str | None = None) -> None:
    """Set the defaults from the environment. `backend` overrides ``TRUENO_BACKEND``."""
    _set_count(_default_thread_count())
    if backend is not None:
        kernels.set_default(_target(backend, "--backend"))
    else:
        name = os.environ.get("TRUENO_BACKEND", "").strip() or list(kernels.TARGETS)[-1]
        kernels.set_default(_target(name, "TRUENO_BACKEND"))


read_variables()
