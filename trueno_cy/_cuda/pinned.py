"""Copies between the host and the device, through page-locked memory.

The bus runs at full speed only from such memory. Two buffers take turns, so that the host fills or
empties one while the GPU has the other, and an upload need not wait for earlier kernels.
"""

import functools
import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trueno_cy._cuda import driver as _driver

_BUFFER_BYTES = 8 << 20
_DIRECT_BYTES = 64 << 10  # the driver stages so little itself

_lock = threading.RLock()


class _Buffer(NamedTuple):
    memory: NDArray[np.uint8]
    done: Any  # an event after its last copy


@functools.cache
def _buffers(driver: Any) -> list[_Buffer]:
    made = [
        _Buffer(driver.pagelocked_empty(_BUFFER_BYTES, np.uint8), driver.Event()) for _ in range(2)
    ]
    _driver.immortal.append(made)
    return made


def _take_turn(driver: Any) -> _Buffer:
    buffers = _buffers(driver)
    buffers.reverse()
    return buffers[0]


def send(pointer: int, host: NDArray[np.uint8]) -> None:
    with _driver.device() as driver, _lock:
        if len(host) <= _DIRECT_BYTES:
            driver.memcpy_htod(int(pointer), host)
            return
        for start in range(0, len(host), _BUFFER_BYTES):
            part, buffer = host[start : start + _BUFFER_BYTES], _take_turn(driver)
            buffer.done.synchronize()
            buffer.memory[: len(part)] = part
            driver.memcpy_htod_async(int(pointer) + start, buffer.memory[: len(part)])
            buffer.done.record()


def fetch(host: NDArray[np.uint8], pointer: int) -> None:
    with _driver.device() as driver, _lock:
        if len(host) <= _DIRECT_BYTES:
            driver.memcpy_dtoh(host, int(pointer))
            return
        under_way = []
        for start in range(0, len(host), _BUFFER_BYTES):
            part, buffer = host[start : start + _BUFFER_BYTES], _take_turn(driver)
            driver.memcpy_dtoh_async(buffer.memory[: len(part)], int(pointer) + start)
            buffer.done.record()
            under_way.append((part, buffer))
            if len(under_way) == 2:
                _collect(*under_way.pop(0))
        _collect(*under_way.pop())


def _collect(part: NDArray[np.uint8], buffer: _Buffer) -> None:
    buffer.done.synchronize()
    part[:] = buffer.memory[: len(part)]
