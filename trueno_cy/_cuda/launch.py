"""Launching a kernel, which is compiled when first needed."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from trueno_cy._cuda import compiler, driver, recording, timing
from trueno_cy._cuda.recording import Number

THREADS = 256
_BLOCKS_PER_MULTIPROCESSOR = 32
_FORMATS = {float: "d", np.uint32: "I"}


def ceil_div(count: int, part: int) -> int:
    return -(-count // part)


def striding_blocks(work: int) -> int:
    """Return how many blocks of `THREADS` a grid-stride loop over `work` items gets."""
    enough = _BLOCKS_PER_MULTIPROCESSOR * driver.device().multiprocessors
    return min(ceil_div(work, THREADS), enough)


def _format_of(value: Any) -> str:
    return f"{len(value)}s" if type(value) is bytes else _FORMATS.get(type(value), "q")


class Kernel:
    """The function `name` of the module that `source` compiles to."""

    def __init__(self, source: str, name: str) -> None:
        self.source, self.name = source, name
        self._function: Any = None

    def launch(self, blocks: int | tuple[int, int], threads: int, *values: Any) -> None:
        """Queue a launch. `values` fill the parameters in order.

        An int or a pointer fills 64 bits, a float a double, and a `np.uint32` 32 bits. Bytes and a
        `Number` take their own size.
        """
        plain = [value.value.tobytes() if type(value) is Number else value for value in values]
        formats = list(map(_format_of, plain))
        parameters = struct.pack("".join(formats), *plain)
        grid, block = blocks if isinstance(blocks, tuple) else (blocks,), (threads,)
        with driver.device():
            if self._function is None:
                # PyCUDA's public calls reach this through several microseconds of Python.
                self._function = compiler.load(self.source).get_function(self.name)._launch_kernel
            timing.launch(self._function, grid, block, parameters)
        if (noted := recording.current.recording) is not None:
            launch = recording.Launch(self._function, grid, block, parameters, [], [])
            noted.note_launch(launch, zip(_places(formats), values, strict=True))


def _places(formats: list[str]) -> Iterator[int]:
    end = 0
    for code in formats:
        size = struct.calcsize(code)
        end += 0 if code.endswith("s") else -end % size
        yield end
        end += size
