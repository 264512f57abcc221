"""Launches the loops that show the GPU's limits (`probes.cu`). Each returns its work and time."""

import functools
from collections.abc import Iterator

from trueno_cy._cuda import driver
from trueno_cy._cuda.compiler import source_of
from trueno_cy._cuda.launch import THREADS, Kernel, striding_blocks
from trueno_cy._cuda.memory import Block, OutOfDeviceMemory
from trueno_cy._cuda.timing import Mark, Span

_CHAINS = 16
_BLOCKS_PER_MULTIPROCESSOR = 8
_PACK_BYTES = 16
_BYTES_PER_MULTIPROCESSOR = 1 << 21  # several times its share of any GPU's cache


@functools.cache
def _kernel(name: str) -> Kernel:
    return Kernel(source_of("probes.cu", CHAINS=_CHAINS), name)


def all_kernels() -> Iterator[Kernel]:
    return map(_kernel, ("multiply_add_float32", "multiply_add_float64", "sweep"))


def multiply_add(bits: int, repeats: int) -> tuple[int, int]:
    kernel, sink = _kernel(f"multiply_add_float{bits}"), Block(8)
    blocks = _BLOCKS_PER_MULTIPROCESSOR * driver.device().multiprocessors
    kernel.launch(1, THREADS, sink.pointer, 0.5, 0)  # compiles it
    start = Mark()
    kernel.launch(blocks, THREADS, sink.pointer, 0.5, 16 * repeats)
    return 2 * _CHAINS * 16 * repeats * blocks * THREADS, Span(start).ns()


def working_set() -> int:
    return _BYTES_PER_MULTIPROCESSOR * driver.device().multiprocessors


def sweep(nbytes: int, repeats: int) -> tuple[int, int]:
    try:
        memory = Block(nbytes)
    except OutOfDeviceMemory:
        if nbytes <= _BYTES_PER_MULTIPROCESSOR:
            raise
        return sweep(nbytes // 2, repeats)
    kernel, packs = _kernel("sweep"), nbytes // _PACK_BYTES
    kernel.launch(1, THREADS, memory.pointer, 0)  # compiles it
    start = Mark()
    for _ in range(repeats):
        kernel.launch(striding_blocks(packs), THREADS, memory.pointer, packs)
    return 2 * _PACK_BYTES * packs * repeats, Span(start).ns()
