"""A pool of device memory.

All our work is on one stream, so a block can be handed out again while kernels that use it wait.
"""

import gc

from trueno_cy._cuda import driver as _driver
from trueno_cy._cuda import recording
from trueno_cy._cuda.view import Pointer
from trueno_cy.errors import GpuError

cimport cython

from .context cimport Context, started

cdef enum:
    SIZES_PER_OCTAVE = 8
    GRAIN = 16
    IDLE_SHARE = 8  # the pool keeps at most one part in this many of the device's memory idle

cdef object MOST_BYTES = 2 ** 60


class OutOfDeviceMemory(GpuError, MemoryError):
    """The GPU has no room for an array."""


@cython.final
cdef class Pool:
    """A lock could deadlock, since a block may be released at any time. Critical sections cannot."""

    cdef size_t idle_bytes, releases


cdef Pool pool = Pool()
cdef dict classes = {}
allocations = {}  # PyCUDA's objects, by address
_driver.immortal.append(allocations)


@cython.final
cdef class SizeClass:
    pass


cdef SizeClass of_size(size_t size):
    cdef SizeClass made = classes.get(size)
    if made is None:
        made = SizeClass()
        made.size, made.idle = size, []
        made = classes.setdefault(size, made)
    return made


cdef inline size_t round_up(size_t nbytes, size_t step) noexcept:
    return max((nbytes + step - 1) // step * step, <size_t>GRAIN)


cdef SizeClass size_class(size_t nbytes):
    cdef size_t step = GRAIN
    while step * 2 * SIZES_PER_OCTAVE <= nbytes:
        step *= 2
    return of_size(round_up(nbytes, step))


cdef object take_idle(SizeClass home):
    with cython.critical_section(pool):
        if not home.idle:
            return None
        pool.idle_bytes -= home.size
        return home.idle.pop()


cdef int shrink_to(Context context, size_t idle_bytes) except -1:
    """Free the sizes that have gone unused for longest. The driver waits for kernels that use them."""
    cdef SizeClass home
    with context:
        for _, size in sorted([(home.last_used, home.size) for home in list(classes.values()) if home.idle]):
            while pool.idle_bytes > idle_bytes and (address := take_idle(classes[size])) is not None:
                allocations.pop(address).free()
    return 0


cdef object allocate(size_t size):
    with _driver.device() as driver:
        try:
            allocation = driver.mem_alloc(size)
        except driver.MemoryError:
            return None
        allocations[int(allocation)] = allocation
        return int(allocation)


cdef object no_room(object nbytes):
    return OutOfDeviceMemory(f"out of device memory: there is no room for {nbytes:,} more bytes")


cdef int fill(Block block, SizeClass home, object nbytes) except -1:
    address = take_idle(home) or allocate(home.size)
    if address is None:
        gc.collect()
        shrink_to(_driver.device(), 0)
        address = allocate(home.size)
    if address is None:
        home = of_size(round_up(nbytes, GRAIN))
        address = allocate(home.size)
    if address is None:
        raise no_room(nbytes)
    block.boxed_address, block.address, block.home = address, address, home
    return 0


cdef Block take_block(SizeClass home, object nbytes):
    cdef Block block = Block.__new__(Block)
    fill(block, home, nbytes)
    return block


@cython.final
@cython.no_gc
cdef class Block:
    """Device memory, which goes back to the pool when nothing refers to it."""

    def __init__(self, nbytes):
        _driver.device()
        if nbytes >= MOST_BYTES:
            raise no_room(nbytes)
        fill(self, size_class(nbytes), nbytes)
        recording.note_block(self.boxed_address, nbytes)

    @property
    def pointer(self):
        return Pointer(self.boxed_address)

    def __dealloc__(self):
        cdef Context context = started()
        if self.home is None or context is None:
            return
        with cython.critical_section(pool):
            self.home.idle.append(self.boxed_address)
            pool.idle_bytes += self.home.size
            pool.releases += 1
            self.home.last_used = pool.releases
        if pool.idle_bytes > context.total_bytes // IDLE_SHARE:
            shrink_to(context, context.total_bytes // IDLE_SHARE)


def free_idle():
    shrink_to(_driver.device(), 0)
