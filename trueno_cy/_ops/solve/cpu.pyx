"""Stacks of small matrices on the kernels of `solve.h`, and the fast path to them.

As in NumPy, the work is in double precision whatever the dtype.
"""

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.float cimport DBL_MAX, FLT_MAX
from libc.stddef cimport ptrdiff_t
from libc.string cimport memcpy, memset

from trueno_cy._array cimport layout
from trueno_cy._array.arrays cimport (
    NPY_MAXDIMS, Array, array_if_listed, from_any_ndarray, is_complex, part_dtype, scalar_if_0d, size_of,
)
from trueno_cy._array.blocks cimport Stream, copy_elements, open_stream
from trueno_cy._array.layout cimport Space
from trueno_cy._array.patches cimport round_up
from trueno_cy._array.scratch cimport Scratch, reserve, share_of
from trueno_cy._dispatch.dispatcher cimport Operation, run_numpy_func
from trueno_cy._runtime.fp_flags cimport UNDERFLOW
from trueno_cy._runtime.kernels cimport (
    TC_complex64, TC_complex128, TC_float16, TC_float32, TC_float64, Target, current_target, tc_convert,
)
from trueno_cy._runtime.threads cimport ceil_div, items_per_task, run_tasks, workers_for

from numpy.linalg._linalg import SlogdetResult

cdef extern from "solve/solve.h" nogil:
    enum:
        TC_SOLVE_ORDER, TC_SOLVE_COLUMNS
        TC_SOLVE, TC_SOLVE_WIDE, TC_INVERT, TC_DET, TC_SLOGDET, TC_CHOLESKY, TC_METHODS
    Py_ssize_t TC_SOLVE_SCRATCH(Py_ssize_t order, Py_ssize_t columns)

    ctypedef struct tc_systems:
        const char* a
        const char* b
        char* out
        char* logs
        ptrdiff_t count
        int order, columns, upper
        double largest

    ctypedef int (*Kernel "__typeof__(((struct tc_solve *)0)->methods[0])")(const tc_systems* systems, void* scratch) noexcept nogil

    struct tc_solve:
        Kernel methods[TC_METHODS]

    const tc_solve* tc_solve_for(int target, int dtype)

cnp.import_array()

LARGEST_ORDER = TC_SOLVE_ORDER
SOLVE, INVERT, DET, SLOGDET, CHOLESKY = TC_SOLVE, TC_INVERT, TC_DET, TC_SLOGDET, TC_CHOLESKY

cdef enum:
    LANES = 8  # of the widest register
    STAGED_BYTES = 16 << 10
    WIDE_COLUMNS = 512


# An item of work is a batch of matrices, or some columns of one wide system.
cdef struct Job:
    Kernel kernel
    tc_systems systems
    Stream a, b
    Py_ssize_t columns, entries  # of b, and of one matrix's result
    Py_ssize_t size, out_size  # of an element as it is computed, and in the result
    tc_convert narrow, narrow_logs  # or NULL
    Py_ssize_t batch, blocks, items, per_task
    # A worker's scratch is the kernel's, and room for an item's a, b and result.
    Scratch scratch
    Py_ssize_t kernel_bytes, a_bytes, b_bytes
    bint all_sound


cdef inline Array stack_of(Array array, int core) noexcept:
    array.ndim -= core
    return array


cdef void extend(Space* whole, const Space* stack, const Array* array, int core) noexcept:
    """Put the array's last axes after the stack's, in C order, as NumPy lays out a stack of results."""
    cdef int i
    whole.ndim, whole.size = stack.ndim + core, stack.size
    for i in range(stack.ndim):
        whole.shape[i], whole.order[core + i] = stack.shape[i], stack.order[i]
    for i in range(core):
        whole.shape[stack.ndim + i], whole.order[i] = array.shape[array.ndim - core + i], whole.ndim - 1 - i
        whole.size *= whole.shape[stack.ndim + i]


cdef void open_matrices(Stream* stream, const Space* stack, const Array* array, int core, int dtype, Target target) noexcept:
    cdef Space whole
    extend(&whole, stack, array, core)
    open_stream(stream, array, &whole, whole.order, whole.ndim, target.kernels.copiers.convert[array.dtype][dtype],
                target.kernels.copiers)


cdef inline bint has_kernel(Array* array, cnp.ndarray source) noexcept:
    return from_any_ndarray(array, source) and array.dtype != TC_float16 and array.ndim < NPY_MAXDIMS


cdef object compute(int method, cnp.ndarray a, cnp.ndarray b, bint upper, bint* all_sound):
    """Return the result, which for TC_SLOGDET is a pair, or None if the arguments are not for the kernels."""
    cdef Array[2] arrays, stacks
    cdef Space stack, whole
    cdef Job job
    cdef int count = 1 if b is None else 2
    if not (has_kernel(&arrays[0], a) and (b is None or has_kernel(&arrays[1], b))) or arrays[0].ndim < 2:
        return None
    cdef const Array* shaped = &arrays[count - 1]  # like the result
    cdef int core = 0 if method == TC_DET or method == TC_SLOGDET else min(shaped.ndim, 2)
    cdef Py_ssize_t order = arrays[0].shape[arrays[0].ndim - 1]
    if order != arrays[0].shape[arrays[0].ndim - 2] or not 0 < order <= TC_SOLVE_ORDER:
        return None
    if b is not None and (core == 0 or shaped.shape[shaped.ndim - core] != order):
        return None
    stacks[0], stacks[1] = stack_of(arrays[0], 2), stack_of(shaped[0], core)
    if not layout.broadcast(&stack, stacks, count):
        return None
    extend(&whole, &stack, shaped, core)
    if whole.size == 0:
        return None

    cdef Target target = current_target()
    cdef bint is_single = part_dtype(arrays[0].dtype) == part_dtype(shaped.dtype) == TC_float32
    cdef int computed = TC_complex128 if is_complex(arrays[0].dtype) or is_complex(shaped.dtype) else TC_float64
    cdef int dtype = computed if not is_single else TC_complex64 if is_complex(computed) else TC_float32
    cdef cnp.ndarray result = layout.allocate(&whole, dtype)
    cdef cnp.ndarray logs = layout.allocate(&whole, part_dtype(dtype)) if method == TC_SLOGDET else None
    job.size, job.out_size = size_of(computed), size_of(dtype)
    job.narrow = target.kernels.copiers.convert[computed][dtype]
    job.narrow_logs = target.kernels.copiers.convert[TC_float64][TC_float32]
    job.columns = shaped.shape[shaped.ndim - 1] if core == 2 else 1
    job.entries = order * job.columns if core else 1
    job.systems = tc_systems(NULL, NULL, cnp.PyArray_BYTES(result), NULL, stack.size, order, 0, upper,
                             FLT_MAX if is_single else DBL_MAX)
    if logs is not None:
        job.systems.logs = cnp.PyArray_BYTES(logs)
    open_matrices(&job.a, &stack, &arrays[0], 2, computed, target)
    job.b.data = NULL
    if b is not None:
        open_matrices(&job.b, &stack, shaped, core, computed, target)
    cdef bint is_wide = job.columns > TC_SOLVE_COLUMNS
    job.kernel = tc_solve_for(target.index, computed).methods[TC_SOLVE_WIDE if is_wide else method]
    run(&job, is_wide, target.slowness)
    all_sound[0] = job.all_sound
    return result if logs is None else (result, logs)


cdef int run(Job* job, bint is_wide, double slowness) except -1:
    cdef Py_ssize_t order = job.systems.order, count = job.systems.count
    cdef double cost_ns = slowness * job.size / 8 * max(count, 4) * (order + job.columns) * order * (0.4 + 0.04 * order)
    cdef Py_ssize_t columns = min(round_up(job.columns, LANES), WIDE_COLUMNS) if is_wide else job.columns
    cdef Py_ssize_t batch = STAGED_BYTES // (order * max(order, columns) * job.size) & -LANES
    job.systems.columns = columns
    job.batch = 1 if is_wide else min(max(batch, LANES), count)
    job.blocks = ceil_div(job.columns, columns)
    job.items, job.all_sound = ceil_div(count, job.batch) * job.blocks, True
    job.kernel_bytes = TC_SOLVE_SCRATCH(order, min(columns, TC_SOLVE_COLUMNS))
    job.a_bytes, job.b_bytes = job.batch * order * order * job.size, job.batch * order * columns * job.size
    cdef int workers = workers_for(job.items, cost_ns)
    job.per_task = items_per_task(job.items, cost_ns, workers)
    _owner = reserve(&job.scratch, job.kernel_bytes + job.a_bytes + 2 * job.b_bytes, workers)
    return run_tasks(run_wide if is_wide else run_batches, job, ceil_div(job.items, job.per_task), cost_ns, workers)


cdef inline const char* elements_of(const Stream* stream, Py_ssize_t first, Py_ssize_t count, char* buffer,
                                    Py_ssize_t size) noexcept nogil:
    if stream.direct and stream.ndim == 1:
        return stream.data + first * size
    copy_elements(stream, first, count, buffer, size)
    return buffer


cdef void run_batches(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef char* scratch = share_of(&job.scratch, worker)
    cdef char* staged_b = scratch + job.kernel_bytes + job.a_bytes
    cdef tc_systems some = job.systems
    cdef Py_ssize_t item, first, square = some.order * some.order
    cdef char* out
    cdef char* logs
    for item in range(task * job.per_task, min((task + 1) * job.per_task, job.items)):
        first = item * job.batch
        some.count = min(job.batch, job.systems.count - first)
        some.a = elements_of(&job.a, first * square, some.count * square, scratch + job.kernel_bytes, job.size)
        if job.b.data != NULL:
            some.b = elements_of(&job.b, first * job.entries, some.count * job.entries, staged_b, job.size)
        out = job.systems.out + first * job.entries * job.out_size
        logs = NULL if job.systems.logs == NULL else job.systems.logs + first * (8 if job.narrow == NULL else 4)
        some.out, some.logs = (out, logs) if job.narrow == NULL else (staged_b + job.b_bytes, staged_b)
        if not job.kernel(&some, scratch):
            job.all_sound = False
        if job.narrow != NULL:
            job.narrow(out, some.out, some.count * job.entries)
            if logs != NULL:
                job.narrow_logs(logs, some.logs, some.count)


cdef void run_wide(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef char* scratch = share_of(&job.scratch, worker)
    cdef char* staged_b = scratch + job.kernel_bytes + job.a_bytes
    cdef tc_systems one = job.systems
    cdef Py_ssize_t item, row, first, width, pitch, square = one.order * one.order
    cdef char* out
    one.b, one.out = staged_b, staged_b + job.b_bytes
    for item in range(task * job.per_task, min((task + 1) * job.per_task, job.items)):
        first = item % job.blocks * job.systems.columns
        width = min(job.systems.columns, job.columns - first)
        one.columns = round_up(width, LANES)
        first, pitch = first + item // job.blocks * job.entries, one.columns * job.size
        one.a = elements_of(&job.a, item // job.blocks * square, square, scratch + job.kernel_bytes, job.size)
        for row in range(one.order):
            copy_elements(&job.b, first + row * job.columns, width, staged_b + row * pitch, job.size)
            memset(staged_b + row * pitch + width * job.size, 0, pitch - width * job.size)
        if not job.kernel(&one, scratch):
            job.all_sound = False
        for row in range(one.order):
            out = job.systems.out + (first + row * job.columns) * job.out_size
            if job.narrow == NULL:
                memcpy(out, one.out + row * pitch, width * job.size)
            else:
                job.narrow(out, one.out + row * pitch, width)


cdef class SolveOperation(Operation):
    """Its subclass has a method `_mend`, which has LAPACK redo the doubtful matrices."""

    cdef public int _method

    def __cinit__(self):
        self.possible_errors = UNDERFLOW  # in a float32 result; any other error makes a matrix doubtful

    def _compute(self, cnp.ndarray a not None, cnp.ndarray b=None, bint upper=False):
        """Return the result, or None if the arguments are not for the kernels."""
        if (b is None) == (self._method == TC_SOLVE):
            raise TypeError("b goes with solve alone")
        return self.compute(a, b, upper, True)

    cdef object compute(self, cnp.ndarray a, cnp.ndarray b, bint upper, bint mends):
        cdef bint all_sound = True
        result = compute(self._method, a, b, upper, &all_sound)
        if result is None or not (all_sound or mends):
            return None
        if not all_sound:
            self._mend(result if type(result) is tuple else (result,), a, b, upper)
        if type(result) is tuple:
            return SlogdetResult(scalar_if_0d(result[0]), scalar_if_0d(result[1]))
        return scalar_if_0d(result)

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef bint has_upper = keywords is not None and self._method == TC_CHOLESKY and keywords == ("upper",)
        if positional != 1 + (self._method == TC_SOLVE) or keywords is not None and not has_upper:
            return None
        upper = <object>arguments[1] if has_upper else False
        a = array_if_listed(<object>arguments[0])
        b = array_if_listed(<object>arguments[1]) if positional == 2 else None
        if not (cnp.PyArray_CheckExact(a) and (positional == 1 or cnp.PyArray_CheckExact(b)) and type(upper) is bool):
            return None
        # Programs ask for the determinant of one singular matrix, which NumPy gives sooner than `_mend`.
        cdef bint mends = cnp.PyArray_NDIM(<cnp.ndarray>a) > 2 or self._method not in (TC_DET, TC_SLOGDET)
        result = self.compute(<cnp.ndarray>a, <cnp.ndarray>b, upper, mends)
        return run_numpy_func(self, arguments, positional, keywords, numpy_compat) if result is None else result
