"""Lends the CUDA context to any thread, and launches kernels in it.

This is compiled so that Ctrl-C cannot come between a push and its pop: PyCUDA aborts the process at
exit if a context is left on its stack.
"""

import ctypes

from trueno_cy.errors import GpuError

from libc.stdint cimport int64_t

from trueno_cy._runtime.tiles cimport tc_now_ns

ctypedef int (*Push)(void* context) noexcept
ctypedef int (*Pop)(void** context) noexcept

cdef Context _started = None
cdef int64_t _last_launch = 0


cdef class Context:
    """`with context as driver:` makes it current in this thread, and turns PyCUDA's errors into ours."""

    def __init__(self, driver, library, context, size_t total_bytes):
        self.driver, self.total_bytes, self.handle = driver, total_bytes, context.handle
        self.make_current, self.give_back = context.push, context.pop
        self.push_function = ctypes.cast(library.cuCtxPushCurrent_v2, ctypes.c_void_p).value
        self.pop_function = ctypes.cast(library.cuCtxPopCurrent_v2, ctypes.c_void_p).value

    def __enter__(self):
        try:
            self.make_current()
        except self.driver.Error as error:
            raise GpuError(f"the CUDA context cannot be used: {error}") from error
        return self.driver

    def __exit__(self, kind, error, traceback):
        self.give_back()
        if isinstance(error, self.driver.Error):
            raise GpuError(f"the CUDA driver failed: {error}") from error

    cdef int push_quickly(self) except -1:
        """Launches alone may follow, since PyCUDA's own stack knows nothing of this."""
        cdef int status = (<Push>self.push_function)(<void*>self.handle)
        if status:
            raise GpuError(f"the CUDA context cannot be used: error {status}")
        return 0

    cdef void pop_quickly(self) noexcept:
        cdef void* popped
        (<Pop>self.pop_function)(&popped)


def set_started(Context context):
    global _started
    _started = context


cdef Context started():
    """Return None before the GPU has been started, and in a forked child."""
    return _started


cdef int launch(function, tuple grid, tuple block, bytes parameters) except -1:
    """`function` is a kernel's `_launch_kernel`, and the context is current."""
    global _last_launch
    function(grid, block, parameters, 0, None)
    _last_launch = tc_now_ns()
    return 0


def launch_now(function, tuple grid, tuple block, bytes parameters):
    launch(function, grid, block, parameters)


def last_launch():
    return _last_launch
