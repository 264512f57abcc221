"""Runs a reduction kernel on arrays: from their dtypes and axes to a job and a result."""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX
from libc.string cimport memcpy, strcmp

from trueno_cy._array cimport blocks, layout
from trueno_cy._array.arrays cimport (
    NPY_MAXDIMS, Array, code_of_dtype, from_ndarray, new_array, scalar_if_0d, size_of, type_number_of,
)
from trueno_cy._array.blocks cimport PACKING_PS
from trueno_cy._array.layout cimport Space
from trueno_cy._array.scalars cimport new_scalar
from trueno_cy._dispatch.error_log cimport note_flags
from trueno_cy._runtime cimport tiles
from trueno_cy._runtime.kernels cimport TC_bool, TC_int64, TC_uint32, Target, current_target, tc_convert, tc_copy_kernels, tc_patch
from trueno_cy._runtime.threads cimport WORTH_THREADS

from . cimport one_row, iterator, arg_reduce
from .kernels cimport TC_LONGEST_ROW, TC_STEP_BYTES, tc_reduce, tc_reduce_for
from .stages cimport Job, Masking, run_job, tc_masked_rows, tc_where_for

cnp.import_array()

cdef enum:
    SHORT_COPY = 8192  # bytes that take less time to copy than a reduction takes to plan


cdef class ReductionKernel:
    """One reduction kernel, with the dtype that it computes in and that of its result."""

    def __init__(self, str name, Form form, cnp.dtype kernel not None, cnp.dtype result not None, double cost):
        self.name, self.form, self.kernel, self.result = name, form, kernel, result
        self.kernel_dtype, self.result_dtype = code_of_dtype(kernel), code_of_dtype(result)
        self.seeks_greatest = name in ("argmax", "first_true")
        self.cost_ns = cost * kernel.itemsize / 4
        self.index = find_kernel(tc_reduce_for(current_target().index, self.kernel_dtype), name.encode())

    def run(self, cnp.ndarray x not None, cnp.ndarray y, Axes axes, bint keepdims, double ddof, cnp.ndarray out):
        """Return the result and whether it was degenerate, or None if that needs NumPy's help."""
        cdef bint degenerate = False
        result = execute(self, x, y, axes, keepdims, ddof, out, &degenerate)
        note_flags()
        return None if result is None else (result, degenerate)

    def run_where(self, cnp.ndarray x not None, cnp.ndarray mask, cnp.ndarray fill, Axes axes, bint keepdims, double ddof):
        """Like `run`, with `fill` where the mask, if any, is false. Also says whether a NaN was kept."""
        cdef bint degenerate = False
        cdef Masking masking
        if mask is not None and not (self.form == VALUE and cnp.PyArray_TYPE(mask) == cnp.NPY_BOOL and fill is not None
                                     and cnp.PyArray_NBYTES(fill) == size_of(self.kernel_dtype)):
            raise ValueError("a mask of bools, and one element of the kernel's dtype, are needed")
        masking.fill, masking.kept_nan = NULL if mask is None else cnp.PyArray_BYTES(fill), False
        cdef bint is_total = not keepdims and (axes == 1 if x.ndim == 1 else ~axes == 0)
        result = None
        if is_total and (row := x if mask is None else masked_row(self, x, mask, &masking)) is not None:
            result = execute_one_row(self, row, None, ddof, &degenerate)
        if result is None:
            result = execute_job(self, x, mask, axes, keepdims, ddof, None, &degenerate, NULL, NULL if mask is None else &masking)
            result = None if result is None else scalar_if_0d(result)
        note_flags()
        return None if result is None else (result, degenerate, masking.kept_nan)


cdef object masked_row(ReductionKernel reduction_kernel, cnp.ndarray x, cnp.ndarray mask, Masking* masking):
    """Return a copy of a few packed elements with the mask applied, or else None."""
    cdef int dtype = reduction_kernel.kernel_dtype
    cdef Py_ssize_t count = cnp.PyArray_SIZE(x)
    if not (is_packed(x, dtype) and is_packed(mask, TC_bool) and cnp.PyArray_SAMESHAPE(x, mask) and cnp.PyArray_NBYTES(x) <= SHORT_COPY):
        return None
    row = new_array(dtype, 1, &count, NULL)
    cdef tc_masked_rows rows = tc_masked_rows(cnp.PyArray_BYTES(row), x.data, mask.data, 0, 0, 0, 1, count, size_of(dtype), masking.fill)
    masking.kept_nan = tc_where_for(current_target().index, TC_bool).keep(&rows)
    return row


cdef int find_kernel(const tc_reduce* kernels, const char* name) except -1:
    cdef int index = 0
    while kernels != NULL and kernels.reduction_kernels[index].name != NULL:
        if strcmp(kernels.reduction_kernels[index].name, name) == 0:
            return index
        index += 1
    raise LookupError(name)


cdef inline bint converts(const tc_copy_kernels* copiers, int source, int to) noexcept:
    return source == to or copiers.convert[source][to] != NULL


cdef void shrink(Space* to, const Space* space, Axes axes, bint keepdims) noexcept:
    """Describe the result of reducing `axes`, with the others in the same order."""
    cdef int[NPY_MAXDIMS] renamed
    cdef int axis, i, count = 0
    to.ndim, to.size = 0, 1
    for axis in range(space.ndim):
        if keepdims or not axes >> axis & 1:
            to.shape[to.ndim] = 1 if axes >> axis & 1 else space.shape[axis]
            to.size *= to.shape[to.ndim]
            renamed[axis] = to.ndim
            to.ndim += 1
    for i in range(space.ndim):
        if keepdims or not axes >> space.order[i] & 1:
            to.order[count] = renamed[space.order[i]]
            count += 1


cdef bint accepts(ReductionKernel reduction_kernel, Array* result, cnp.ndarray out, const Space* space, const Array* inputs) noexcept:
    if not (from_ndarray(result, out) and cnp.PyArray_ISWRITEABLE(out) and layout.fills(space, result)):
        return False
    cdef Form form = reduction_kernel.form
    return (result.dtype == reduction_kernel.result_dtype and form != PAIR
            and layout.may_write(result, inputs, 2 if form == INNER else 1, form == MAPPED))


cdef inline bint searches_rows(ReductionKernel reduction_kernel, const Array* x, Py_ssize_t length) except -1:
    return arg_reduce.suits(x, length) and not reduction_kernel.name.startswith("nan")


cdef object execute(ReductionKernel reduction_kernel, cnp.ndarray x, cnp.ndarray y, Axes axes, bint keepdims, double ddof,
                    cnp.ndarray out, bint* degenerate, const Producer* producer=NULL):
    """Return the result, or None, with nothing written, if the call is not for the fast path.

    With a `producer`, `x` gives only the shape and dtype, and the middle of its three axes is reduced.
    """
    return execute_job(reduction_kernel, x, y, axes, keepdims, ddof, out, degenerate, producer, NULL)


cdef object execute_job(ReductionKernel reduction_kernel, cnp.ndarray x, cnp.ndarray y, Axes axes, bint keepdims, double ddof,
                        cnp.ndarray out, bint* degenerate, const Producer* producer, Masking* masking):
    """With `masking`, `y` is the mask."""
    cdef Target target = current_target()
    cdef const tc_copy_kernels* copiers = target.kernels.copiers
    cdef int kernel = reduction_kernel.kernel_dtype, i, count = 1 + (reduction_kernel.form == INNER or masking != NULL)
    cdef Array[2] inputs
    cdef Array result
    cdef Space space, smaller
    cdef Job job
    for i in range(count):
        source = y if i else x
        if source is None or not from_ndarray(&inputs[i], source):
            return None
        if not (i and masking != NULL or converts(copiers, inputs[i].dtype, kernel)):
            return None
    if not layout.broadcast(&space, inputs, count) or space.size == 0:
        return None
    if count == 2 and not (layout.fills(&space, &inputs[0]) and (masking != NULL or layout.fills(&space, &inputs[1]))):
        return None

    job.reducers, job.ddof = tc_reduce_for(target.index, kernel), ddof
    job.reduction_kernel = job.reducers.reduction_kernels[reduction_kernel.index].run
    iterator.make_plan(&job.plan, &space, axes, reduction_kernel.form == INDEX, size_of(kernel), job.reducers.vector_bytes)
    cdef int produced = kernel
    if reduction_kernel.form == INDEX:
        # An index travels in a lane as wide as the values.
        produced = TC_uint32 if size_of(kernel) == 4 else TC_int64
        if produced == TC_uint32 and job.plan.length > INT32_MAX:
            return None
    if not converts(copiers, produced, reduction_kernel.result_dtype):
        return None

    shrink(&smaller, &space, 0 if reduction_kernel.form == MAPPED else axes, keepdims)
    if out is None:
        # NumPy lays indices out in C order, and all else like the input.
        if reduction_kernel.form == INDEX:
            out = new_array(reduction_kernel.result_dtype, smaller.ndim, smaller.shape, NULL)
        else:
            out = layout.allocate(&smaller, reduction_kernel.result_dtype)
        from_ndarray(&result, out)
    elif not accepts(reduction_kernel, &result, out, &smaller, inputs):
        return None

    if (reduction_kernel.form == INDEX and producer == NULL and job.plan.width == 1 and cnp.PyArray_IS_C_CONTIGUOUS(x)
            and searches_rows(reduction_kernel, &inputs[0], job.plan.length) and cnp.PyArray_ISCARRAY(out)):
        arg_reduce.search_rows(target, &inputs[0], job.plan.outputs, job.plan.length,
                               reduction_kernel.seeks_greatest, <Py_ssize_t*>result.data)
        degenerate[0] = False
        return out

    cdef tc_convert finish = copiers.convert[produced][reduction_kernel.result_dtype]
    cdef tc_convert convert = copiers.convert[inputs[0].dtype][kernel]
    if producer == NULL:
        iterator.open_source(&job.x, &job.plan, &space, &inputs[0], layout.end_of(&inputs[0]), convert, copiers)
    else:
        iterator.open_produced(&job.x, &job.plan, &space, inputs[0].dtype, producer, convert, copiers)
    job.has_second, job.masking, job.result_count = count == 2 or reduction_kernel.form == MAPPED, masking, 0
    if masking != NULL:
        masking.kernels, masking.plan = tc_where_for(target.index, TC_bool), job.plan
        masking.plan.size = 1
        iterator.open_source(&job.second, &job.plan, &space, &inputs[1], layout.end_of(&inputs[1]), NULL, copiers)
    if reduction_kernel.form == INNER:
        iterator.open_source(&job.second, &job.plan, &space, &inputs[1], layout.end_of(&inputs[1]),
                           copiers.convert[inputs[1].dtype][kernel], copiers)
    if reduction_kernel.form == MAPPED:
        if finish != NULL:
            return None
        iterator.open_source(&job.second, &job.plan, &space, &result, layout.end_of(&result), NULL, copiers)
    else:
        job.result_count, job.result_fields[0], job.result_fields[1] = 1, reduction_kernel.form == INDEX, 1
        blocks.open_stream(&job.results[0], &result, &smaller, smaller.order, smaller.ndim, finish, copiers)
    if reduction_kernel.form == PAIR:
        other = layout.allocate(&smaller, reduction_kernel.result_dtype)
        job.results[1], job.result_count = job.results[0], 2
        job.results[1].data = cnp.PyArray_BYTES(<cnp.ndarray>other)

    cdef bint direct = job.x.kept.direct if job.plan.traversal == iterator.WIDE else job.x.walked.direct
    job.element_ns = reduction_kernel.cost_ns * target.slowness + (0 if direct and masking == NULL else PACKING_PS * 1e-3)
    job.element_ns += 0 if producer == NULL else producer.element_ns
    run_job(&job)
    degenerate[0] = job.degenerate
    return (out, other) if reduction_kernel.form == PAIR else out


cdef inline bint is_packed(cnp.ndarray array, int dtype) noexcept:
    return (cnp.PyArray_TYPE(array) == type_number_of(dtype) and cnp.PyArray_IS_C_CONTIGUOUS(array)
            and not cnp.PyArray_ISBYTESWAPPED(array))


cdef inline bint is_one_row(ReductionKernel reduction_kernel, cnp.ndarray x, object y) noexcept:
    cdef int kernel = reduction_kernel.kernel_dtype
    if not is_packed(x, kernel):
        return False
    if reduction_kernel.form == INNER and not (is_packed(<cnp.ndarray>y, kernel) and cnp.PyArray_SAMESHAPE(x, <cnp.ndarray>y)):
        return False
    return reduction_kernel.form == INDEX or reduction_kernel.result_dtype == kernel


cdef inline cnp.ndarray packed_vector(cnp.ndarray x):
    """Copy a short strided vector."""
    cdef Array array
    if cnp.PyArray_IS_C_CONTIGUOUS(x) or x.ndim != 1 or cnp.PyArray_NBYTES(x) > SHORT_COPY or not from_ndarray(&array, x) or array.swapped:
        return x
    cdef tc_patch patch = tc_patch(array.data, 1, 0, array.shape[0], array.strides[0], NULL)
    cdef cnp.ndarray packed = new_array(array.dtype, 1, array.shape, NULL)
    current_target().kernels.copiers.gather(packed.data, &patch, size_of(array.dtype))
    return packed


cdef object execute_one_row(ReductionKernel reduction_kernel, cnp.ndarray x, object y, double ddof, bint* degenerate):
    """Reduce all of `x`, or return None unless it is one short, packed row."""
    cdef Py_ssize_t length = x.shape[0] if x.ndim == 1 else cnp.PyArray_SIZE(x), index = 0
    if tiles.wanted or not 0 < length * cnp.PyArray_ITEMSIZE(x) <= TC_LONGEST_ROW:
        return None
    if not is_one_row(reduction_kernel, x, y):
        x, y = packed_vector(x), None if y is None else packed_vector(y)
        if not is_one_row(reduction_kernel, x, y):
            return None
    cdef Target target = current_target()
    cdef Array array
    if reduction_kernel.form == INDEX and from_ndarray(&array, x) and searches_rows(reduction_kernel, &array, length):
        arg_reduce.search_rows(target, &array, 1, length, reduction_kernel.seeks_greatest, &index)
        degenerate[0] = False
        return new_scalar(&index, reduction_kernel.result)
    cdef double cost_ns = reduction_kernel.cost_ns * length * target.slowness
    cdef one_row.Row row
    if cost_ns >= 2 * WORTH_THREADS:  # sharing a row also costs a plan, and a join for each stage
        return None
    if reduction_kernel.form == MAPPED:
        y = new_array(reduction_kernel.result_dtype, cnp.PyArray_NDIM(x), <Py_ssize_t*>cnp.PyArray_DIMS(x), NULL)
    row.reducers, row.size = tc_reduce_for(target.index, reduction_kernel.kernel_dtype), size_of(reduction_kernel.kernel_dtype)
    row.reduction_kernel = row.reducers.reduction_kernels[reduction_kernel.index].run
    row.x, row.second = cnp.PyArray_BYTES(x), NULL if y is None else cnp.PyArray_BYTES(<cnp.ndarray>y)
    one_row.reduce_row(&row, length, ddof, reduction_kernel.form == MAPPED, cost_ns)
    degenerate[0] = row.strip.degenerate

    if reduction_kernel.form == MAPPED:
        return y
    if reduction_kernel.form == INDEX:
        memcpy(&index, &row.state[TC_STEP_BYTES], row.size)  # the low half, on every target
        return new_scalar(&index, reduction_kernel.result)
    value = new_scalar(row.state, reduction_kernel.result)
    return (value, new_scalar(&row.state[TC_STEP_BYTES], reduction_kernel.result)) if reduction_kernel.form == PAIR else value


cdef int reduce_at_once(Target target, ReductionKernel reduction_kernel, const char* elements, Py_ssize_t length, char* out) except -1:
    """Reduce a few packed elements of the kernel's dtype to one value of that dtype."""
    cdef one_row.Row row
    row.reducers, row.size = tc_reduce_for(target.index, reduction_kernel.kernel_dtype), size_of(reduction_kernel.kernel_dtype)
    row.reduction_kernel, row.x, row.second = row.reducers.reduction_kernels[reduction_kernel.index].run, elements, NULL
    one_row.reduce_row(&row, length, 0, False, 0)
    memcpy(out, row.state, row.size)
    return 0
