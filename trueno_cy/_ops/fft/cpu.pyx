"""Runs the inner loops of NumPy's FFT on batches of lines, and has the fast path to them.

A line that is strided, or of another dtype than the loop's, goes through a buffer.
"""

import numpy as np

from trueno_cy._dispatch.error_log import wanted_errors
from trueno_cy._dispatch.fallback import Unsupported

cimport numpy as cnp
from cpython.exc cimport PyErr_Clear
from cpython.object cimport PyObject
from libc cimport errno as errors
from libc.math cimport log2
from libc.stdlib cimport llabs
from libc.string cimport memcpy, memset

from trueno_cy._array cimport layout
from trueno_cy._array.arrays cimport (
    NPY_MAXDIMS, Array, array_if_listed, code_of_dtype, from_any_ndarray, is_complex, part_dtype, size_of,
)
from trueno_cy._array.layout cimport Space
from trueno_cy._array.patches cimport Matrix, copy_matrix, open_matrix, round_up, spread_stride
from trueno_cy._array.scratch cimport Scratch, reserve, share_of
from trueno_cy._dispatch.dispatcher cimport Operation, run_numpy_func
from trueno_cy._dispatch.error_log cimport note_flags
from trueno_cy._dispatch.fast_arguments cimport bind, has_shape, is_absent
from trueno_cy._dispatch.keys cimport as_key
from trueno_cy._runtime.fp_flags cimport take_flags
from trueno_cy._runtime.kernels cimport current_target, tc_copy_kernels
from trueno_cy._runtime.threads cimport ceil_div, run_tasks, workers_for

cdef extern from * nogil:
    """
    #ifdef __x86_64__  // where the baseline's flags would make this a fetch for reading
    #define tc_fetch_to_write(place) __asm__ volatile("prefetchw (%0)" : : "r"(place))
    #else
    #define tc_fetch_to_write(place) __builtin_prefetch(place, 1)
    #endif
    """
    void fetch "__builtin_prefetch"(const void* place)
    void fetch_to_write "tc_fetch_to_write"(const void* place)

cnp.import_array()

ctypedef void (*Loop)(char** arrays, const Py_ssize_t* lengths, const Py_ssize_t* steps, void* data) noexcept nogil

cdef enum:
    BATCH = 16  # lines that repay the twiddle factors, which the loop computes at each call
    BATCH_BYTES = 192 << 10
    LARGEST_BUFFER = 3 << 20
    ROWS_AHEAD = 12
    IN_CACHE = 128 << 10  # bytes of an array whose columns are as quick to read as its rows

cdef double BUTTERFLY_NS = 0.025  # for each byte of a line, and each doubling of its length
cdef double LONGEST_BATCH_NS = 2e7


cdef class Transform:
    """One pass along `axis`: lines of `taken` elements, cut or padded to that, become lines of `made`.

    `dtypes` are those of the loop's input and output, and then that of the result.
    """

    cdef cnp.ufunc ufunc  # which keeps the loop alive
    cdef Loop loop
    cdef void* data
    cdef int axis, given, computed, result
    cdef Py_ssize_t taken, made
    cdef double factor
    cdef bint conjugates

    def __init__(self, cnp.ufunc ufunc not None, tuple dtypes not None, int axis, Py_ssize_t taken, Py_ssize_t made,
                 double factor, bint conjugates):
        given, computed, _ = dtypes
        cdef int index = (<object>ufunc).types.index(f"{given.char}{given.char.lower()}->{computed.char}")
        self.ufunc, self.loop = ufunc, <Loop><void*>ufunc.functions[index]
        self.data = NULL if ufunc.data == NULL else ufunc.data[index]
        self.given, self.computed, self.result = [code_of_dtype(dtype) for dtype in dtypes]
        self.axis, self.taken, self.made, self.factor, self.conjugates = axis, taken, made, factor, conjugates


# The lines of one side of a pass, as the loop sees them.
cdef struct Side:
    Py_ssize_t length, step  # of a line in the array
    int size  # of an element in the loop
    bint is_staged, conjugates, is_written
    Py_ssize_t start, pitch  # of the buffer in the scratch memory, and of its lines


cdef struct Job:
    Loop loop
    void* data
    double factor
    float narrow_factor
    int part_size
    Side source, target
    Py_ssize_t taken
    Matrix given, made  # lines of the source, and of the target's buffer
    char* out
    Py_ssize_t out_size
    # The other axes, merged, and the fastest first, with the strides of both sides.
    int ndim
    Py_ssize_t shape[NPY_MAXDIMS]
    Py_ssize_t strides[NPY_MAXDIMS][2]
    Py_ssize_t lines, batch
    Scratch scratch
    bint lacks_memory


# Lines that are evenly spaced on both sides.
cdef struct Run:
    char* source
    char* target
    Py_ssize_t count


cdef void merge_axes(Job* job, int axis, const Space* space, const Array* source, const Array* target) noexcept:
    cdef int place, own, last
    job.ndim, job.lines, job.shape[0], job.strides[0][0], job.strides[0][1] = 0, 1, 1, 0, 0
    for place in range(space.ndim):
        own, last = space.order[place], job.ndim - 1
        if own == axis or space.shape[own] == 1:
            continue
        job.lines *= space.shape[own]
        if (last >= 0 and source.strides[own] == job.strides[last][0] * job.shape[last]
                and target.strides[own] == job.strides[last][1] * job.shape[last]):
            job.shape[last] *= space.shape[own]
        else:
            job.shape[job.ndim], job.strides[job.ndim][0], job.strides[job.ndim][1] = (
                space.shape[own], source.strides[own], target.strides[own])
            job.ndim += 1


cdef void find_order(Space* space, cnp.ndarray array) noexcept:
    """Give the space the array's shape, and the order of axes that `numpy.empty_like` would keep."""
    cdef bint is_c = cnp.PyArray_IS_C_CONTIGUOUS(array), is_f = cnp.PyArray_IS_F_CONTIGUOUS(array)
    cdef int axis, at
    space.ndim, space.size = cnp.PyArray_NDIM(array), cnp.PyArray_SIZE(array)
    for axis in range(space.ndim):
        space.shape[axis], at = cnp.PyArray_DIM(array, axis), axis
        while at and (is_c or not is_f and llabs(cnp.PyArray_STRIDE(array, space.order[at - 1])) >= llabs(cnp.PyArray_STRIDE(array, axis))):
            space.order[at], at = space.order[at - 1], at - 1
        space.order[at] = axis


cdef bint run_pass(Transform transform, cnp.ndarray a, cnp.ndarray out) except -1:
    """`out` is contiguous, and either `a` itself or apart from it. Return False if the loop ran out of memory."""
    cdef const tc_copy_kernels* copiers = current_target().kernels.copiers
    cdef int axis = transform.axis
    cdef Array source, target
    cdef Space space
    cdef Job job
    from_any_ndarray(&source, a)
    from_any_ndarray(&target, out)
    find_order(&space, out)
    merge_axes(&job, axis, &space, &source, &target)
    job.loop, job.data, job.factor, job.narrow_factor = transform.loop, transform.data, transform.factor, transform.factor
    job.part_size, job.taken, job.lacks_memory = size_of(part_dtype(transform.given)), transform.taken, False
    job.out, job.out_size = target.data, size_of(target.dtype)
    job.source = Side(min(source.shape[axis], transform.taken), source.strides[axis], size_of(transform.given), False,
                      transform.conjugates and is_complex(source.dtype), a is out, 0, 0)
    job.target = Side(transform.made, target.strides[axis], size_of(transform.computed), False,
                      transform.conjugates and is_complex(target.dtype), True, 0, 0)
    job.source.pitch = pitch_of(transform.taken * job.source.size)
    job.target.pitch = pitch_of(transform.made * job.target.size)
    open_matrix(&job.given, &source, axis, axis, transform.given, copiers)
    job.given.row_stride, job.given.columns = job.strides[0][0], job.source.length
    job.made = Matrix(NULL, 0, transform.made, job.target.pitch, job.target.size, job.target.size, job.out_size, False,
                      copiers.convert[transform.computed][target.dtype], copiers)

    cdef Py_ssize_t pitch = max(job.source.pitch, job.target.pitch)
    cdef bint is_worth_staging = pitch * BATCH // 4 <= LARGEST_BUFFER and job.lines > 1
    cdef bint has_short_runs = is_worth_staging and job.ndim > 1 and job.shape[0] < BATCH
    is_worth_staging &= pitch * job.lines > IN_CACHE
    job.source.is_staged = (source.dtype != transform.given or source.swapped or not cnp.PyArray_ISALIGNED(a) or job.source.conjugates
                            or has_short_runs or is_worth_staging and (job.source.step != job.source.size or job.source.length < job.taken))
    job.target.is_staged = (target.dtype != transform.computed or job.target.conjugates or has_short_runs
                            or is_worth_staging and job.target.step != job.target.size)
    # A complex transform works in place in one buffer.
    job.target.start = job.source.pitch if job.source.is_staged and transform.given != transform.computed else 0

    cdef double line_ns = 10 + BUTTERFLY_NS * pitch * log2(max(transform.taken, transform.made))
    cdef int workers = workers_for(job.lines * job.part_size // 16, line_ns * job.lines)
    job.batch = batch_of(&job, pitch, line_ns, workers)
    job.target.start *= job.batch
    cdef Py_ssize_t needed = max(job.source.is_staged * job.batch * job.source.pitch,
                                 job.target.is_staged * (job.target.start + job.batch * job.target.pitch))
    job.scratch = Scratch(NULL, 0)
    _owner = reserve(&job.scratch, needed, workers) if needed else None
    run_tasks(run_batch, &job, ceil_div(job.lines, job.batch), line_ns * job.lines, workers)
    if job.lacks_memory:
        PyErr_Clear()
    return not job.lacks_memory


cdef inline Py_ssize_t pitch_of(Py_ssize_t line_bytes) noexcept:
    return spread_stride(line_bytes) if line_bytes >= 256 else line_bytes


cdef Py_ssize_t batch_of(const Job* job, Py_ssize_t pitch, double line_ns, int workers) noexcept:
    """The loop takes as many lines at once as fill 16 bytes, so a batch is a multiple of that."""
    cdef Py_ssize_t together = 16 // job.part_size, batch = max(BATCH_BYTES // pitch, BATCH)
    if job.source.is_staged or job.target.is_staged:
        batch = min(batch, LARGEST_BUFFER // pitch, 16 * BATCH)
    else:
        batch = max(batch, job.lines // (8 * workers))
    batch = min(batch, <Py_ssize_t>max(LONGEST_BATCH_NS / line_ns, min(BATCH, 10 * LONGEST_BATCH_NS / line_ns)))
    cdef Py_ssize_t batches = round_up(ceil_div(job.lines, max(batch, 1)), workers)
    return min(round_up(ceil_div(job.lines, batches), together), job.lines)


cdef inline Run run_at(const Job* job, Py_ssize_t line, Py_ssize_t end) noexcept nogil:
    cdef Run run = Run(<char*>job.given.data, job.out, min(end - line, job.shape[0] - line % job.shape[0]))
    cdef int axis
    for axis in range(job.ndim):
        run.source += line % job.shape[axis] * job.strides[axis][0]
        run.target += line % job.shape[axis] * job.strides[axis][1]
        line //= job.shape[axis]
    return run


cdef void conjugate(char* lines, const Side* side, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for _ in range(count):
        for i in range(side.length):
            if side.size == 16:
                (<double*>lines)[2 * i + 1] = -(<double*>lines)[2 * i + 1]
            else:
                (<float*>lines)[2 * i + 1] = -(<float*>lines)[2 * i + 1]
        lines += side.pitch


cdef inline void move_columns(char* array, char* buffer, const Side* side, Py_ssize_t count, bint to_buffer) noexcept nogil:
    """Copy adjacent columns of complex128 a row at a time. The hardware does not fetch across such strides."""
    cdef Py_ssize_t step = side.step, pitch = side.pitch, column, at
    for _ in range(side.length):
        for at in range(count // 4 + 1):
            if side.is_written:
                fetch_to_write(array + ROWS_AHEAD * step + 64 * at)
            else:
                fetch(array + ROWS_AHEAD * step + 64 * at)
        for column in range(count):
            if to_buffer:
                memcpy(buffer + column * pitch, array + 16 * column, 16)
            else:
                memcpy(array + 16 * column, buffer + column * pitch, 16)
        array, buffer = array + step, buffer + 16


cdef inline bint are_plain_columns(const Matrix* lines, Py_ssize_t distance) noexcept nogil:
    return lines.size == distance == 16 and lines.convert == NULL and not lines.swapped


cdef void stage(const Job* job, Run run, char* buffer) noexcept nogil:
    cdef const Side* side = &job.source
    cdef Matrix lines = job.given
    cdef Py_ssize_t line
    lines.data, lines.rows = run.source, run.count
    if are_plain_columns(&lines, lines.row_stride):
        move_columns(run.source, buffer, side, run.count, True)
    else:
        copy_matrix(lines, buffer, side.pitch)
    if side.conjugates:
        conjugate(buffer, side, run.count)
    for line in range(run.count if side.length < job.taken else 0):
        memset(buffer + line * side.pitch + side.length * side.size, 0, (job.taken - side.length) * side.size)


cdef void write_out(const Job* job, Run run, char* buffer) noexcept nogil:
    cdef Matrix lines = job.made
    if job.target.conjugates:
        conjugate(buffer, &job.target, run.count)
    lines.data, lines.rows = buffer, run.count
    if job.target.step == job.out_size:
        copy_matrix(lines, run.target, job.strides[0][1])
    elif are_plain_columns(&lines, job.strides[0][1]):
        move_columns(run.target, buffer, &job.target, run.count, False)
    else:  # the lines lie side by side
        lines.rows, lines.columns, lines.row_stride, lines.stride = lines.columns, lines.rows, lines.stride, lines.row_stride
        copy_matrix(lines, run.target, job.target.step)


cdef void call_loop(Job* job, Run run, char* source, char* target) noexcept nogil:
    cdef char* factor = <char*>&job.factor if job.part_size == 8 else <char*>&job.narrow_factor
    cdef (char*)[3] arrays = [run.source, factor, run.target]
    cdef Py_ssize_t[3] lengths = [run.count, job.source.length, job.target.length]
    cdef Py_ssize_t[5] steps = [job.strides[0][0], 0, job.strides[0][1], job.source.step, job.target.step]
    if job.source.is_staged:
        arrays[0], lengths[1], steps[0], steps[3] = source, job.taken, job.source.pitch, job.source.size
    if job.target.is_staged:
        arrays[2], steps[2], steps[4] = target, job.target.pitch, job.target.size
    # The loop's own MemoryError would vanish with a worker's thread state.
    errors.errno = 0
    job.loop(arrays, lengths, steps, job.data)
    if errors.errno == errors.ENOMEM:
        job.lacks_memory = True


cdef void run_batch(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef char* source = share_of(&job.scratch, worker)
    cdef char* target = source + job.target.start
    cdef Py_ssize_t first = task * job.batch, end = min(first + job.batch, job.lines), line = first
    cdef bint is_one_call = job.source.is_staged and job.target.is_staged
    cdef Run run
    while line < end:
        run = run_at(job, line, end)
        if job.source.is_staged:
            stage(job, run, source + (line - first) * job.source.pitch)
        if not is_one_call:
            call_loop(job, run, source + (line - first) * job.source.pitch, target + (line - first) * job.target.pitch)
        line += run.count
    if is_one_call:
        call_loop(job, Run(NULL, NULL, end - first), source, target)
    line = first
    while job.target.is_staged and line < end:
        run = run_at(job, line, end)
        write_out(job, run, target + (line - first) * job.target.pitch)
        line += run.count


cdef bint can_take(cnp.ndarray out, cnp.ndarray a, const Space* space, int dtype) noexcept:
    cdef Array target, source
    from_any_ndarray(&source, a)
    return (from_any_ndarray(&target, out) and target.dtype == dtype and cnp.PyArray_ISBEHAVED(out) and cnp.PyArray_ISONESEGMENT(out)
            and has_shape(&target, space.ndim, space.shape) and layout.may_write(&target, &source, 1, 0))


cpdef object transform(tuple passes, cnp.ndarray a, cnp.ndarray out=None):
    """Return the result, which is `out` if that can take it at once, or None if NumPy must repeat the call.

    The passes must have been planned for the shape and dtype of `a`, which stays as it is.
    """
    cdef cnp.ndarray result = None, source = a
    cdef Transform each
    cdef Array array
    cdef Space space
    note_flags()
    for each in passes:
        if result is None or each.made != cnp.PyArray_DIM(result, each.axis) or each.given != each.computed:
            find_order(&space, source)
            if each.conjugates and not is_complex(each.result):  # NumPy transforms a conjugated copy
                from_any_ndarray(&array, source)
                layout.broadcast(&space, &array, 1)
            space.shape[each.axis] = each.made
            fits = out is not None and result is not out and can_take(out, a, &space, each.result)
            result = out if fits else layout.allocate(&space, each.result)
        if not run_pass(each, source, result):
            return None
        source = result
    # The flags are just those of NumPy's own call, which words the warning.
    cdef int flags = take_flags()
    return None if flags and flags & wanted_errors() else result


cdef class TransformOperation(Operation):
    """Its subclass has the names of its `_parameters`, their `_default_axes`, and a cached `_plan`."""

    def __cinit__(self):
        self.possible_errors = 0

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[5]
        if not bind(given, self._parameters, 5, arguments, positional, keywords) or given[0] == NULL:
            return None
        a = array_if_listed(<object>given[0])
        lengths = None if is_absent(given[1]) else as_key(<object>given[1], 1)
        axes = self._default_axes if given[2] == NULL else as_key(<object>given[2], 1)
        norm = None if given[3] == NULL else <object>given[3]
        out = None if given[4] == NULL else <object>given[4]
        if not cnp.PyArray_CheckExact(a) or norm is not None and type(norm) is not str:
            return None
        if lengths is None and not is_absent(given[1]) or axes is None and not is_absent(given[2]):
            return None
        if out is not None and not (cnp.PyArray_CheckExact(out) and self._always_fills_out):
            return None
        try:
            passes, shape, dtype = self._plan(a.shape, a.dtype, lengths, axes, norm)
        except (TypeError, ValueError, IndexError):
            return None
        except Unsupported:
            return run_numpy_func(self, arguments, positional, keywords, numpy_compat)
        if out is not None and not (out.shape == shape and out.dtype == dtype and cnp.PyArray_ISWRITEABLE(<cnp.ndarray>out)):
            return None
        result = transform(passes, a, out)
        if result is None:
            return run_numpy_func(self, arguments, positional, keywords, numpy_compat)
        if out is not None and result is not out:
            np.copyto(out, result)
        return result if out is None else out
