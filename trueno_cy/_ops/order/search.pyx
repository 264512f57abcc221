"""`searchsorted`, `digitize` and `interp`, which look values up in a sorted table."""

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.math cimport fabs, fmod, isinf, isnan
from libc.stdint cimport int64_t
from libc.string cimport memcpy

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
    double period  # or 0
    bint wrapped_infinity
    int64_t* results


cdef void wrap(Job* job, double* x, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    cdef double rest
    for i in range(count):
        if isinf(x[i]):
            job.wrapped_infinity = True
        rest = x[i] if fabs(x[i]) < job.period else fmod(x[i], job.period)
        x[i] = rest + (job.period if rest < 0 else 0)


cdef void look_up(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Py_ssize_t i, count, first = task * job.each, end = min(first + job.each, job.count)
    cdef const char* values
    cdef Cursor cursor
    cdef double[BLOCK] wrapped
    blocks.start(&cursor, &job.values)
    blocks.seek(&cursor, job.values.data, first)
    while first < end:
        count = min(end - first, <Py_ssize_t>BLOCK)
        values = blocks.read(&cursor, count)
        if job.period:
            values = <char*>memcpy(wrapped, values, 8 * count)
            wrap(job, wrapped, count)
        if job.heights:
            job.kind.kernels.interpolate(<double*>job.results + first, &job.table, job.heights, job.outside, values, count)
        else:
            job.kind.kernels.search(job.results + first, &job.table, values, count, job.after_equals)
        for i in range(first, first + count * job.counts_back):
            job.results[i] = job.table.length - job.results[i]
        first += count


cdef object set_table(Job* job, cnp.ndarray table):
    """Return the owner of the table's elements, in the job's dtype."""
    cdef cnp.ndarray packed = cnp.PyArray_FROM_OTF(table, type_number_of(job.kind.dtype), cnp.NPY_ARRAY_CARRAY_RO | cnp.NPY_ARRAY_FORCECAST)
    job.table = tc_sorted(packed.data, packed.shape[0], job.kind.coding.kind)
    job.heights, job.counts_back, job.period = NULL, False, 0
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


cdef bint indexes_all(sorter, Py_ssize_t length) except -1:
    if not (cnp.PyArray_CheckExact(sorter) and cnp.PyArray_ISSIGNED(sorter) and sorter.shape == (length,) and length):
        return False
    return 0 <= sorter.min() and sorter.max() < length


cpdef object searchsorted(cnp.ndarray a, cnp.ndarray v, bint after_equals, sorter, bint numpy_compat):
    """Return None unless both hold numbers and `a` is a vector. NumPy judges a sorter that is not plainly right."""
    cdef Job job
    if not compare_in_common(&job, a, v):
        return None
    cdef Py_ssize_t count = cnp.PyArray_SIZE(v)
    cdef bint is_pass_cheap = a.shape[0] <= WORTH_A_PASS * count
    if sorter is not None:
        if not (is_pass_cheap and count >= 4 * FEW and indexes_all(sorter, a.shape[0])):
            return a.searchsorted(v, "right" if after_equals else "left", sorter)
        a = a[sorter]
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


cdef tuple one_period(Job* job, cnp.ndarray xp, fp, bint numpy_compat):
    """Return the points in order within a period, with the last one also before it and the first one after."""
    cdef Py_ssize_t count = xp.shape[0], with_ends = count + 2
    cdef cnp.ndarray wrapped = xp.astype(float), order = new_array(TC_int64, 1, &with_ends, NULL)
    cdef int64_t* indices = <int64_t*>order.data
    wrap(job, <double*>wrapped.data, count)
    order[1:count + 1] = wrapped.argsort(kind=None if numpy_compat else "stable")
    indices[0], indices[count + 1] = indices[count], indices[1]
    wrapped = wrapped.take(order)
    (<double*>wrapped.data)[0] -= job.period
    (<double*>wrapped.data)[count + 1] += job.period
    return wrapped, fp.take(order)


cpdef object interp(cnp.ndarray x, cnp.ndarray xp, cnp.ndarray fp, left, right, double period, bint numpy_compat):
    """Return None unless all hold numbers, and `xp` ascends over two or more. `left` and `right` are floats or None."""
    cdef Job job
    if not (holds_numbers(x) and holds_numbers(xp) and holds_numbers(fp) and xp.ndim == fp.ndim == 1 and xp.shape[0] == fp.shape[0] >= 2):
        return None
    job.period, job.wrapped_infinity = fabs(period), False
    if period:
        (xp, fp), left, right = one_period(&job, xp, fp, numpy_compat), None, None
    elif xp.shape[0] > WORTH_A_PASS * cnp.PyArray_SIZE(x) + FEW:
        return None
    set_key_type(&job.kind, TC_float64)
    cdef cnp.ndarray heights = set_table(&job, fp)
    _table = set_table(&job, xp)
    if not ascends_without_nan(&job):
        return None
    job.heights, job.period = <double*>heights.data, fabs(period)
    job.outside[0] = job.heights[0] if left is None else left
    job.outside[1] = job.heights[job.table.length - 1] if right is None else right
    results = run(&job, x)
    return None if numpy_compat and job.wrapped_infinity else results  # which NumPy warns about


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
        cdef PyObject* given[4]
        if not bind(given, ("a", "v", "side", "sorter"), 4, arguments, positional, keywords):
            return None
        a, v, side = plain_array(given[0]), plain_array(given[1]), "left" if given[2] == NULL else <object>given[2]
        if a is None or v is None or type(side) is not str or side not in ("left", "right"):
            return None
        if not (is_absent(given[3]) or cnp.PyArray_CheckExact(<object>given[3])):
            return None
        result = searchsorted(a, v, side == "right", None if given[3] == NULL else <object>given[3], numpy_compat)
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
        cdef PyObject* given[6]
        cdef double left, right, period = 0
        if not bind(given, ("x", "xp", "fp", "left", "right", "period"), 6, arguments, positional, keywords):
            return None
        if not (is_absent(given[5]) or read_number(&period, given[5]) and period):
            return None
        x, xp, fp = plain_array(given[0]), plain_array(given[1]), plain_array(given[2])
        if x is None or xp is None or fp is None:
            return None
        if not ((is_absent(given[3]) or read_number(&left, given[3])) and (is_absent(given[4]) or read_number(&right, given[4]))):
            return None
        result = interp(x, xp, fp, None if is_absent(given[3]) else left, None if is_absent(given[4]) else right, period, numpy_compat)
        return run_numpy_func(self, arguments, positional, keywords, numpy_compat) if result is None else result
