"""The machine's limit for a case: the time that `limits.c` takes for its bytes or its FMAs."""

import ctypes
import os
import platform
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.cases import Array
from benchmarks.libraries import UnsupportedError
from benchmarks.machine import core_count, has_avx512
from benchmarks.timing import Repeat

EXPLANATION = (
    "limit: a bare C loop on every core that only reads and writes the case's bytes, with no\n"
    "arithmetic, allocation, page faults or thread start-up. Its share is that time over ours.\n"
    "Where it says FMA, the loop does the case's multiply-adds in registers, and nothing else."
)
PAGE = 4096


def _page_aligned(size: int) -> Array:
    block = np.ones(size + PAGE, np.uint8)  # written, so that every page has memory of its own
    start = -block.ctypes.data % PAGE
    return block[start : start + size]


class Probe:
    """Compiles the loops for this CPU and loads them."""

    def __init__(self, avx2: bool) -> None:
        flags = ["-O3", "-march=native", "-ffp-contract=fast", "-fopenmp", "-shared", "-fPIC"]
        if platform.machine() == "x86_64":
            flags.append("-mtune=haswell")  # tuned for AMD, gcc splits chains of FMAs up
        if avx2 and has_avx512():
            flags.append("-mno-avx512f")
        compiler = shlex.split(os.environ.get("CC", "cc"))
        source = Path(__file__).with_suffix(".c")
        with tempfile.TemporaryDirectory() as folder:
            shared_object = f"{folder}/limits.so"
            try:
                subprocess.run([*compiler, *flags, source, "-o", shared_object], check=True)
            except (OSError, subprocess.CalledProcessError) as error:
                raise UnsupportedError("it needs a C compiler with OpenMP") from error
            loaded = ctypes.CDLL(shared_object)
        self._move_bytes, self._multiply_add = loaded.move_bytes, loaded.multiply_add
        pointer, size, integer = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
        self._move_bytes.argtypes = [pointer, pointer, pointer, size, integer, integer, size]
        self._multiply_add.argtypes = [size, integer, integer]
        self._move_bytes.restype = self._multiply_add.restype = None

    def of_arithmetic(self, multiply_adds: int, itemsize: int) -> dict[str, Repeat]:
        threads = core_count()
        return {"FMA": lambda count: self._multiply_add(count * multiply_adds, itemsize, threads)}

    def of_memory(self, input_bytes: Sequence[int], output_bytes: int) -> dict[str, Repeat]:
        """Return each way of moving the bytes; which is fastest depends on the cache sizes."""
        size = max(*input_bytes, output_bytes)
        # Smaller arrays (a broadcast row, a sum) are left out, which keeps this a lower bound.
        inputs = [_page_aligned(size) for nbytes in input_bytes if nbytes == size]
        if not inputs:
            raise UnsupportedError("the result is larger than every input")
        second = inputs[1] if len(inputs) > 1 else None
        arrays = (inputs[0], second, _page_aligned(size) if output_bytes == size else None)
        threads = core_count()

        def sweep(past_cache: bool) -> Repeat:
            def repeat(count: int) -> None:
                addresses = [None if array is None else array.ctypes.data for array in arrays]
                self._move_bytes(*addresses, size, past_cache, threads, count)

            return repeat

        if output_bytes < size:
            return {"reads": sweep(False)}
        return {"cached stores": sweep(False), "non-temporal stores": sweep(True)}
