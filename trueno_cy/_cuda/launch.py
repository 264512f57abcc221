"""Launching a kernel, which is compiled when first needed."""

import struct
from typing import Any

import numpy as np

from trueno_cy._cuda import compiler, driver, timing

THREADS = 256
_BLOCKS_PER_MULTIPROCESSOR = 32
_FORMATS = {float: "d", np.uint32: "I"}


def ceil_div(count: int, part: int) -> int:
    return -(-count // part)


def striding_blocks(work: int) -> int:
    """Return how many blocks of `THREADS` a grid-stride loop over `work` items gets."""
    enough = _BLOCKS_PER_MULTIPROCESSOR * driver.device().multiprocessors
    return min(ceil_div(work, THREADS), enough)


class Kernel:
    """The function `name` of the module that `source` compiles to."""

    def __init__(self, source: str, name: str) -> None:
        self.source, self.name = source, name
        self._function: Any = None

    def launch(
        self, blocks: int | tuple[int, int], threads: int, *values: Any, size: int = 0
    ) -> None:
        """Queue a launch. `values` fill the parameters in order, and zeros follow up to `size`.

        An int or a pointer fills 64 bits, a float a double, and a `np.uint32` 32 bits.
        """
        layout = "".join([_FORMATS.get(type(value), "q") for value in values])
        parameters = struct.pack(layout, *values).ljust(size, b"\0")
        grid = blocks if isinstance(blocks, tuple) else (blocks, 1)
        with driver.device():
            if self._function is None:
                function = compiler.load(self.source).get_function(self.name)
                self._function = function.prepare([f"{len(parameters)}s"])
            timing.launch(self._function.prepared_call, grid, (threads, 1, 1), parameters)
