"""A pool of device memory.

All our work is on one stream, so a block can be handed out again while kernels that use it wait.
"""

import gc
from collections import defaultdict
from contextlib import suppress
from typing import Any

from trueno_cy._cuda import driver as _driver
from trueno_cy.errors import GpuError

_SIZES_PER_OCTAVE = 8
_GRAIN = 16
_MOST_BYTES = 1 << 60

# Single operations on these are atomic. A lock could deadlock, since `__del__` runs at any time.
_allocations: dict[int, Any] = {}
_unused: defaultdict[int, list[int]] = defaultdict(list)
_driver.immortal.append(_allocations)


class OutOfDeviceMemory(GpuError, MemoryError):
    """The GPU has no room for an array."""


class Block:
    """Device memory, which goes back to the pool when nothing refers to it."""

    __slots__ = ("__weakref__", "_home", "pointer")

    def __init__(self, nbytes: int) -> None:
        _driver.device()
        step = max(_GRAIN, (1 << nbytes.bit_length()) // (2 * _SIZES_PER_OCTAVE))
        size = max(_GRAIN, -(-nbytes // step) * step)
        home = _unused[size]
        try:
            self.pointer = home.pop()
        except IndexError:
            self.pointer = _allocate(size, nbytes)
        self._home = home

    def __del__(self) -> None:
        if hasattr(self, "_home"):
            self._home.append(self.pointer)


def _try_to_allocate(size: int) -> int | None:
    with _driver.device() as driver, suppress(driver.MemoryError):
        if size < _MOST_BYTES:
            allocation = driver.mem_alloc(size)
            _allocations[int(allocation)] = allocation
            return int(allocation)
    return None


def _allocate(size: int, wanted: int) -> int:
    if (pointer := _try_to_allocate(size)) is None:
        gc.collect()
        free_unused_memory()
        pointer = _try_to_allocate(size)
    if pointer is None:
        raise OutOfDeviceMemory(f"out of device memory: there is no room for {wanted:,} more bytes")
    return pointer


def free_unused_memory() -> None:
    """Give the memory that the pool keeps for later arrays back to the driver.

    Examples
    --------
    >>> x = tc.gpu.asarray(np.ones(1000))  # doctest: +SKIP
    >>> del x  # doctest: +SKIP
    >>> tc.gpu.free_unused_memory()  # doctest: +SKIP
    """
    with _driver.device():
        for pointers in list(_unused.values()):
            with suppress(IndexError):
                while True:
                    _allocations.pop(pointers.pop()).free()
