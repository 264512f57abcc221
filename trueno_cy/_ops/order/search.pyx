"""`searchsorted`, `digitize` and `interp`, which look values up in a sorted table."""

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.math cimport isnan
from libc.stdint cimport int64_t

from trueno_cy._array cimport blocks
from trueno_cy._array.arrays cimport (
    Array, PyArray_CheckAnyScalarExact, PyArray_PromoteTypes, code_of_dtype, from_ndarray, new_array, scalar_if_0d,
    type_number_of,
)
from trueno_cy._array.blocks cimport BLOCK, Cursor, Stream
from trueno_cy._dispatch.dispatcher cimport Operation, run_numpy_func
from trueno_cy._dispatch.fast_arguments cimport bind, is_absent, read_number
from trueno_cy._runtime.kernels cimport TC_float64, TC_int64
from trueno_cy._runtime.threads cimport ceil_div, items_per_task, run_tasks, workers_for

from .keys cimport TC_REAL_VALUES, KeyType, bit_length, set_key_type, tc_sorted

cnp.import_array()

cdef enum:
    FEW = 256  # values
    WORTH_A_PASS = 32  # elements of the table that take about as long to check or convert as one value to find


cdef struct Job:
    KeyType kind
    Stream values
    Py_ssize_t count, each
    tc_sorted table
    bint after_equals, counts_back
    const double* heights  # for `interp`
    double outside[2]
    int64_t* results


cdef void look_up(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Py_ssize_t i, count, first = task * job.each, end = min(first + job.each, job.count)
    cdef Cursor cursor
    blocks.start(&cursor, &job.values)
    blocks.seek(&cursor, job.values.data, first)
    while first < end:
        count = min(end - first, <Py_ssize_t>BLOCK)
        if job.heights:
            job.kind.kernels.interpolate(<double*>job.results + first, &job.table, job.heights, job.outside, blocks.read(&cursor, count), count)
        else:
            job.kind.kernels.search(job.results + first, &job.table, blocks.read(&cursor, count), count, job.after_equals)
        for i in range(first, first + count * job.counts_back):
            job.results[i] = job.table.length - job.results[i]
        first += count


cdef object set_table(Job* job, cnp.ndarray table):
    """Return the owner of the table's elements, in the job's dtype."""
    cdef cnp.ndarray packed = cnp.PyArray_FROM_OTF(table, type_number_of(job.kind.dtype), cnp.NPY_ARRAY_CARRAY_RO | cnp.NPY_ARRAY_FORCECAST)
    job.table = tc_sorted(packed.data, packed.shape[0], job.kind.coding.kind)
    job.heights, job.counts_back = NULL, False
    return packed


cdef bint ascends_without_nan(const Job* job) noexcept:
    cdef Py_ssize_t last = job.table.length - 1
    if job.table.kind == TC_REAL_VALUES and last >= 0 and isnan(
            (<const double*>job.table.values)[last] if job.kind.size == 8 else (<const float*>job.table.values)[last]):
        return False
    return job.kind.kernels.ascends(&job.table)


cdef object run(Job* job, cnp.ndarray values):
    cdef Array array
    from_ndarray(&array, values)
    cdef cnp.ndarray results = new_array(TC_float64 if job.heights else TC_int64, array.ndim, array.shape, NULL)
    job.count, job.results = cnp.PyArray_SIZE(values), <int64_t*>results.data
    cdef double cost_ns = job.count * (1 + 0.5 * bit_length(job.table.length))
    cdef int workers = workers_for(job.count, cost_ns)
    if job.count:
        blocks.open_in_c_order(&job.values, &array, job.kind.dtype, job.kind.copiers)
        job.each = items_per_task(job.count, cost_ns, workers)
        run_tasks(look_up, job, ceil_div(job.count, job.each), cost_ns, workers)
    return scalar_if_0d(results)


cdef inline bint holds_numbers(cnp.ndarray a) noexcept:
    cdef Array array
    return from_ndarray(&array, a)


cdef bint compare_in_common(Job* job, cnp.ndarray table, cnp.ndarray values) except -1:
    if table.ndim != 1 or not holds_numbers(table) or not holds_numbers(values):
        return False
    set_key_type(&job.kind, code_of_dtype(PyArray_PromoteTypes(table.descr, values.descr)))
    return True


cpdef object searchsorted(cnp.ndarray a, cnp.ndarray v, bint after_equals, bint numpy_compat):
    """Return None unless both hold numbers and `a` is a vector."""
    cdef Job job
    if not compare_in_common(&job, a, v):
        return None
    cdef Py_ssize_t count = cnp.PyArray_SIZE(v)
    cdef bint is_pass_cheap = a.shape[0] <= WORTH_A_PASS * count
    if is_pass_cheap or count >= FEW and (cnp.PyArray_ITEMSIZE(a) >= 4 or cnp.PyArray_ITEMSIZE(v) >= 4):
        _table = set_table(&job, a)
        job.after_equals = after_equals
        # In a table that is not sorted, NumPy's probes find other places than ours.
        if not (numpy_compat and is_pass_cheap) or job.kind.kernels.ascends(&job.table):
            return run(&job, v)
    return scalar_if_0d(cnp.PyArray_SearchSorted(a, v, cnp.NPY_SEARCHRIGHT if after_equals else cnp.NPY_SEARCHLEFT, NULL))


cpdef object digitize(cnp.ndarray x, cnp.ndarray bins, bint right):
    """Return None unless both hold numbers, and `bins` is a monotonic vector without NaN."""
    cdef Job job
    if not compare_in_common(&job, bins, x):
        return None
    _table = set_table(&job, bins)
    if not ascends_without_nan(&job):
        _table = set_table(&job, bins[::-1])
        job.counts_back = True
        if not ascends_without_nan(&job):
            return None
    job.after_equals = not right
    return run(&job, x)


cpdef object interp(cnp.ndarray x, cnp.ndarray xp, cnp.ndarray fp, left, right):
    """Return None unless all hold numbers, and `xp` ascends over two or more. The last two are floats or None."""
    cdef Job job
    if not (holds_numbers(x) and holds_numbers(xp) and holds_numbers(fp) and xp.ndim == fp.ndim == 1 and xp.shape[0] == fp.shape[0] >= 2):
        return None
    if xp.shape[0] > WORTH_A_PASS * cnp.PyArray_SIZE(x) + FEW:
        return None
    set_key_type(&job.kind, TC_float64)
    cdef cnp.ndarray heights = set_table(&job, fp)
    _table = set_table(&job, xp)
    if not ascends_without_nan(&job):
        return None
    job.heights = <double*>heights.data
    job.outside[0] = job.heights[0] if left is None else left
    job.outside[1] = job.heights[job.table.length - 1] if right is None else right
    return run(&job, x)


cdef object plain_array(PyObject* argument):
    """Return an array for an exact ndarray, a list or a number, and else None."""
    if argument == NULL:
        return None
    value = <object>argument
    if cnp.PyArray_CheckExact(value):
        return value
    if type(value) not in (list, tuple, int, float) and not PyArray_CheckAnyScalarExact(value):
        return None
    try:
        return cnp.PyArray_FROM_O(value)
    except (TypeError, ValueError):
        return None


cdef class LookupOperation(Operation):
    """The fast paths below take arrays, lists and numbers."""

    def __cinit__(self):
        self.possible_errors = 0


cdef class SearchsortedOperation(LookupOperation):
    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[3]
        if not bind(given, ("a", "v", "side"), 3, arguments, positional, keywords):
            return None
        a, v, side = plain_array(given[0]), plain_array(given[1]), "left" if given[2] == NULL else <object>given[2]
        if a is None or v is None or type(side) is not str or side not in ("left", "right"):
            return None
        result = searchsorted(a, v, side == "right", numpy_compat)
        return run_numpy_func(self, arguments, positional, keywords, numpy_compat) if result is None else result


cdef class DigitizeOperation(LookupOperation):
    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[3]
        if not bind(given, ("x", "bins", "right"), 3, arguments, positional, keywords):
            return None
        x, bins, right = plain_array(given[0]), plain_array(given[1]), False if given[2] == NULL else <object>given[2]
        return None if x is None or bins is None or type(right) is not bool else digitize(x, bins, right)


cdef class InterpOperation(LookupOperation):
    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[5]
        cdef double left, right
        if not bind(given, ("x", "xp", "fp", "left", "right"), 5, arguments, positional, keywords):
            return None
        x, xp, fp = plain_array(given[0]), plain_array(given[1]), plain_array(given[2])
        if x is None or xp is None or fp is None:
            return None
        if not ((is_absent(given[3]) or read_number(&left, given[3])) and (is_absent(given[4]) or read_number(&right, given[4]))):
            return None
        result = interp(x, xp, fp, None if is_absent(given[3]) else left, None if is_absent(given[4]) else right)
        return run_numpy_func(self, arguments, positional, keywords, numpy_compat) if result is None else result
