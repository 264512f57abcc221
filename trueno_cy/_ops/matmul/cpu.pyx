"""`matmul` on exact ndarrays, and the fast paths of `matmul` and `dot`."""

from trueno_cy._ops.elementwise.api import multiply as scale

cimport numpy as cnp
from cpython.object cimport PyObject
from cython cimport floating
from libc.string cimport memcpy

from trueno_cy._array cimport layout
from trueno_cy._array.arrays cimport (
    NPY_MAXDIMS, Array, PyArray_NewFromDescr, PyArray_PromoteTypes, PyArray_Type, array_if_listed, code_of_any,
    from_any_ndarray, is_complex, new_descriptor, part_dtype, scalar_if_0d, size_of, swapped_parts,
)
from trueno_cy._array.layout cimport Space
from trueno_cy._dispatch.dispatcher cimport Operation, run_numpy_func
from trueno_cy._dispatch.error_log cimport note_flags
from trueno_cy._dispatch.fast_arguments cimport has_shape
from trueno_cy._ops.reduce.complex_numbers cimport inner_product
from trueno_cy._runtime.kernels cimport (
    TC_bool, TC_float16, TC_float32, TC_float64, TC_int32, TC_int64, TC_uint32, TC_uint64, Target, current_target,
)

from .matrices cimport PAIRS, REALS, SQUARES, Form, Parts, Tools, View, is_in_row_order, tc_matmul_for, transposed
from .methods cimport multiply_tiny
from .parts cimport Plan
from .plan cimport Order, Product, Stack, order_for, order_of, plan_product
from .run cimport run_product

cnp.import_array()

cdef enum:  # of complex products; see docs/reference/order_of_sums.rst
    FEW_COMPLEX_ROWS = 8
    LARGE_COMPLEX_MATRIX = 2048  # elements


cdef inline View factor_of(const Array* array, bint is_first) noexcept:
    """Describe one matrix of a factor so that its columns are the terms."""
    cdef int last = array.ndim - 1
    if last == 0:
        return View(array.data, 1, array.shape[0], 0, array.strides[0], layout.end_of(array))
    cdef int lines = last - is_first, terms = last - (not is_first)
    return View(array.data, array.shape[lines], array.shape[terms], array.strides[lines], array.strides[terms],
                layout.end_of(array))


cdef inline bint computes_as(int dtype, int kernel) noexcept:
    """Whether the kernel's arithmetic is that of the dtype. Wrapping takes no notice of signs."""
    return dtype == kernel or (dtype == TC_uint32 or dtype == TC_uint64) and dtype - 1 == kernel


cdef inline bint find_form(Form* form, const Tools* tools, const Array* array, int kernel, bint is_result) noexcept:
    """Return False if the copy kernels lack the conversion."""
    cdef bint same = computes_as(array.dtype, kernel)
    form.size, form.swapped, form.centring, form.convert = size_of(array.dtype), swapped_parts(array), NULL, NULL
    form.parts = REALS
    if not same:
        form.convert = tools.copiers.convert[kernel][array.dtype] if is_result else tools.copiers.convert[array.dtype][kernel]
    form.native = same and not array.swapped
    return same or form.convert != NULL


cdef bint has_odd_stride(const Array* array) noexcept:
    """Whether a stride within a matrix cannot be halved."""
    cdef int axis
    for axis in range(max(array.ndim - 2, 0), array.ndim):
        if array.strides[axis] % 2 and array.shape[axis] > 1:
            return True
    return False


cdef inline void count_parts(View* view, Form* form, Parts parts) noexcept:
    """Make the view of a complex product's array one of reals."""
    if view.columns == 1:
        view.column_stride = max(form.size, 2)
    if view.rows == 1 and parts == SQUARES:
        view.row_stride = 0
    form.parts, form.native = parts, form.native and (parts == SQUARES or view.column_stride == form.size)
    view.columns, view.column_stride = 2 * view.columns, view.column_stride // 2
    if parts == SQUARES:
        view.rows, view.row_stride = 2 * view.rows, view.row_stride // 2


cdef inline bint is_few_rows(View few, View large) noexcept:
    """Whether `multiply_few_rows` is quicker than to make the large factor real."""
    return (few.rows <= FEW_COMPLEX_ROWS and 2 * few.rows <= large.rows and 8 * few.rows <= few.columns
            and large.rows * large.columns >= LARGE_COMPLEX_MATRIX and is_in_row_order(transposed(large)))


cdef void join_parts(const floating* sums, View c) noexcept nogil:
    """A row of a's real parts and one of its imaginary parts have each been multiplied by both parts of b."""
    cdef floating[2] number
    cdef Py_ssize_t row, column, width = 2 * c.columns
    for row in range(c.rows):
        for column in range(c.columns):
            number[0], number[1] = sums[0] - sums[width + 1], sums[1] + sums[width]
            memcpy(c.data + row * c.row_stride + column * c.column_stride, number, sizeof(number))
            sums += 2
        sums += width


cdef int multiply_few_rows(a, b, cnp.dtype dtype, View c) except -1:
    """Take the parts of a as rows of their own, so that b is read as reals where it lies. Both have the terms first."""
    real = cnp.PyArray_DescrFromType(cnp.NPY_FLOAT32 if dtype.itemsize == 8 else cnp.NPY_FLOAT64)
    if b.strides[1] != dtype.itemsize or not b.dtype.isnative:
        b = b.astype(dtype, "C")
    cdef cnp.ndarray sums = run(a.astype(dtype, "C").view(real).T, b.view(real), None, None, None)
    if dtype.itemsize == 8:
        join_parts(<const float*>cnp.PyArray_DATA(sums), c)
    else:
        join_parts(<const double*>cnp.PyArray_DATA(sums), c)
    return 0


cdef bint multiplied_few_rows(const Product* p, cnp.ndarray a, cnp.ndarray b, cnp.dtype dtype) except -1:
    cdef bint has_few_rows = is_few_rows(p.a, p.b)
    if not (has_few_rows or is_few_rows(p.b, p.a)) or cnp.PyArray_TYPE(b if has_few_rows else a) != dtype.type_num:
        return False
    left, right = a.reshape(p.a.rows, p.a.columns).T, b.reshape(p.b.columns, p.b.rows)
    if has_few_rows:
        multiply_few_rows(left, right, dtype, p.c)
    else:
        multiply_few_rows(right, left, dtype, transposed(p.c))
    return True


cdef void make_real(Product* p, Array* leading) noexcept:
    """It is b that is copied, so a thin factor takes that place if the other's terms are its faster axis."""
    if (2 * p.a.rows <= p.b.rows and p.a.rows <= 8 * FEW_COMPLEX_ROWS and not is_in_row_order(transposed(p.b))
            and (p.a.rows == 1 or p.b.rows * p.b.columns >= 1024)):
        p.a, p.b, p.c, p.plan.a, p.plan.b = p.b, p.a, transposed(p.c), p.plan.b, p.plan.a
        leading[0], leading[1] = leading[1], leading[0]
    count_parts(&p.a, &p.plan.a, PAIRS)
    count_parts(&p.b, &p.plan.b, SQUARES)
    count_parts(&p.c, &p.plan.c, PAIRS)


cdef inline int kernel_for(int result) noexcept:
    """Return the dtype that the sums have."""
    if is_complex(result):
        return result
    if result >= TC_float16:
        return TC_float64 if result == TC_float64 else TC_float32
    return TC_int64 if result >= TC_int64 else TC_int32


cdef object allocate(const Space* stack, const Py_ssize_t* shape, int ndim, int size, int type_number):
    """As NumPy does: the matrices are C-ordered, and the stack's axes follow the factors'."""
    cdef Py_ssize_t[NPY_MAXDIMS] strides
    cdef Py_ssize_t stride = size
    cdef int i, axis
    for i in range(ndim if stack.ndim > 1 else 0):
        axis = ndim - 1 - i if i < ndim - stack.ndim else stack.order[i - ndim + stack.ndim]
        strides[axis] = stride
        stride *= shape[axis]
    return PyArray_NewFromDescr(&PyArray_Type, new_descriptor(type_number), ndim, shape,
                                &strides[0] if stack.ndim > 1 else NULL, NULL, 0, NULL)


cdef void merge_axes(Stack* stack, const Space* space, const Array* leading) noexcept:
    cdef Py_ssize_t[3] strides
    cdef int place, axis, i, last
    cdef bint continues
    stack.ndim, stack.count = 0, space.size
    for place in range(space.ndim):
        axis, last = space.order[place], stack.ndim - 1
        if space.shape[axis] == 1:
            continue
        continues = last >= 0
        for i in range(3):
            strides[i] = layout.stride_in(space, &leading[i], axis)
            continues = continues and strides[i] == stack.strides[last][i] * stack.shape[last]
        if continues:
            stack.shape[last] *= space.shape[axis]
            continue
        stack.shape[stack.ndim] = space.shape[axis]
        for i in range(3):
            stack.strides[stack.ndim][i] = strides[i]
        stack.ndim += 1


cdef bint can_take(const Array* out, const Array* factors, const Py_ssize_t* shape, int ndim) noexcept:
    return has_shape(out, ndim, shape) and layout.may_write(out, factors, 2, 0)


cdef inline void set_centring(Form* form, cnp.ndarray centring) noexcept:
    if centring is not None:
        form.centring, form.variables, form.native = cnp.PyArray_BYTES(centring), cnp.PyArray_DIM(centring, 1), False


cdef object run(cnp.ndarray a, cnp.ndarray b, cnp.ndarray out, cnp.ndarray a_centring, cnp.ndarray b_centring):
    """Return the product, or None, with nothing written, if the arguments do not allow it as they are."""
    cdef Array[3] arrays, leading
    cdef Py_ssize_t[NPY_MAXDIMS] shape
    cdef Space space
    cdef Product p
    cdef int i, ndim
    if not (from_any_ndarray(&arrays[0], a) and from_any_ndarray(&arrays[1], b)) or arrays[0].ndim == 0 or arrays[1].ndim == 0:
        return None
    cdef cnp.dtype dtype = a.descr
    if a_centring is not None or b_centring is not None:
        dtype = (b_centring if a_centring is None else a_centring).descr
    elif cnp.PyArray_TYPE(b) != dtype.type_num:
        dtype = PyArray_PromoteTypes(dtype, b.descr)
    cdef int result = code_of_any(dtype.type_num, dtype.itemsize)

    for i in range(2):
        leading[i] = arrays[i]
        leading[i].ndim = max(arrays[i].ndim - 2, 0)
    p.a, p.b = factor_of(&arrays[0], True), factor_of(&arrays[1], False)
    if result == TC_bool or p.a.columns != p.b.columns or not layout.broadcast(&space, leading, 2):
        return None
    if space.size == 0 or p.a.rows == 0 or p.b.rows == 0 or p.a.columns == 0:
        return None
    for i in range(space.ndim):
        shape[i] = space.shape[i]
    ndim = space.ndim
    if arrays[0].ndim > 1:
        shape[ndim], ndim = p.a.rows, ndim + 1
    if arrays[1].ndim > 1:
        shape[ndim], ndim = p.b.rows, ndim + 1

    cdef int kernel = kernel_for(result)
    if out is None:
        out = allocate(&space, shape, ndim, size_of(result), dtype.type_num)
        from_any_ndarray(&arrays[2], out)
    elif not (from_any_ndarray(&arrays[2], out) and cnp.PyArray_ISWRITEABLE(out) and can_take(&arrays[2], arrays, shape, ndim)):
        return None
    # Only a real can take another dtype on the way: it is rounded once, or exact.
    elif arrays[2].dtype != result and min(arrays[2].dtype, result) < TC_float32:
        return None
    elif (is_complex(result) or is_complex(arrays[2].dtype)) and (
            arrays[2].dtype != result or arrays[2].swapped or has_odd_stride(&arrays[2])):
        return None
    if is_complex(result) and (has_odd_stride(&arrays[0]) or has_odd_stride(&arrays[1])):
        a, b = [x.astype(dtype.newbyteorder("="), "K") for x in (a, b)]
        return run(a, b, out, None, None)
    cdef Target target = current_target()
    cdef Tools* tools = &p.plan.tools
    tools[0] = Tools(tc_matmul_for(target.index, part_dtype(kernel)), target.kernels.copiers, size_of(part_dtype(kernel)))
    if not (find_form(&p.plan.a, tools, &arrays[0], kernel, False) and find_form(&p.plan.b, tools, &arrays[1], kernel, False)
            and find_form(&p.plan.c, tools, &arrays[2], kernel, True)):
        return None
    set_centring(&p.plan.a, a_centring)
    set_centring(&p.plan.b, b_centring)
    p.c = View(arrays[2].data, p.a.rows, p.b.rows, arrays[2].strides[space.ndim] if arrays[0].ndim > 1 else 0,
               arrays[2].strides[ndim - 1] if arrays[1].ndim > 1 else 0, NULL)
    if is_complex(result):
        if space.size == 1 and multiplied_few_rows(&p, a, b, out.descr):
            return out
        make_real(&p, leading)
    if space.size == 1 and multiply_tiny(&p.plan, &p.a, &p.b, &p.c, order_for(&p.plan, p.a, p.b).in_lanes):
        return out
    leading[2] = arrays[2]
    leading[2].ndim = space.ndim
    merge_axes(&p.stack, &space, leading)
    plan_product(&p, target.slowness, kernel < TC_float32)
    run_product(&p)
    return out


cdef bint multiply_at_once(Target target, const Array* factors, char* out) noexcept:
    """Multiply two matrices or vectors of one real dtype into a C-ordered result, or return False unless they are tiny."""
    cdef int kernel = factors[0].dtype, size = size_of(kernel)
    cdef View a = factor_of(&factors[0], True), b = factor_of(&factors[1], False)
    cdef View c = View(out, a.rows, b.rows, b.rows * size, size, NULL)
    cdef Plan plan
    if is_complex(kernel):
        return False
    plan.tools = Tools(tc_matmul_for(target.index, kernel), target.kernels.copiers, size)
    find_form(&plan.a, &plan.tools, &factors[0], kernel, False)
    plan.b = plan.c = plan.a
    return multiply_tiny(&plan, &a, &b, &c, order_of(a, b).in_lanes)


def multiply(cnp.ndarray a not None, cnp.ndarray b not None, cnp.ndarray out=None):
    """Return `a @ b` as an array, or None if there is no kernel or nothing to sum, or `out` cannot take it at once."""
    result = run(a, b, out, None, None)
    note_flags()
    return result


def multiply_centred(cnp.ndarray a not None, cnp.ndarray b not None, cnp.ndarray out, cnp.ndarray a_centring,
                     cnp.ndarray b_centring):
    """Multiply as if the rows of `a` and the columns of `b` were centred, in the dtype of their centrings.

    A centring is None, or has three rows: the scales, the centres and the residues.
    """
    for centring, array, axis in zip((a_centring, b_centring), (a, b), (0, 1)):
        if centring is not None and not (
            array.ndim == 2 and centring.shape == (3, array.shape[axis]) and centring.flags.c_contiguous
            and centring.dtype.char in "fd" and centring.dtype == (b_centring if a_centring is None else a_centring).dtype
        ):
            raise ValueError("a centring does not fit its matrix")
    result = run(a, b, out, a_centring, b_centring)
    note_flags()
    return result


def order_of_sums(Py_ssize_t rows, Py_ssize_t columns, Py_ssize_t terms, a_strides, b_strides):
    """Return whether the terms go to lanes, and the length of a section. The strides are those of the matrices."""
    cdef Order order = order_of(View(NULL, rows, terms, a_strides[0], a_strides[1], NULL),
                                View(NULL, columns, terms, b_strides[1], b_strides[0], NULL))
    return order.in_lanes, order.section


cdef inline bint is_left_to_numpy(cnp.ndarray a, cnp.ndarray b) noexcept:
    return cnp.PyArray_ISBOOL(a) and cnp.PyArray_ISBOOL(b)


cdef inline bint dot_can_write(cnp.ndarray a, cnp.ndarray b, cnp.ndarray out) noexcept:
    return cnp.PyArray_ISCARRAY(out) and cnp.PyArray_TYPE(a) == cnp.PyArray_TYPE(b) == cnp.PyArray_TYPE(out)


cdef object run_arguments(Operation operation, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat,
                          bint is_dot):
    cdef bint names_out = positional == 2 and keywords == ("out",)
    if not (names_out or keywords is None and 2 <= positional <= 3):
        return None
    first, second = array_if_listed(<object>arguments[0]), array_if_listed(<object>arguments[1])
    out = <object>arguments[2] if names_out or positional == 3 else None
    if not (cnp.PyArray_CheckExact(first) and cnp.PyArray_CheckExact(second) and (out is None or cnp.PyArray_CheckExact(out))):
        return None
    cdef cnp.ndarray a = <cnp.ndarray>first, b = <cnp.ndarray>second
    if out is None and is_left_to_numpy(a, b):
        return run_numpy_func(operation, arguments, positional, keywords, numpy_compat)
    cdef int a_rank = cnp.PyArray_NDIM(a), b_rank = cnp.PyArray_NDIM(b)
    if is_dot and not (a_rank <= 3 and b_rank <= 2 and a_rank + b_rank >= 3 and (out is None or dot_can_write(a, b, <cnp.ndarray>out))):
        return None
    if a_rank == b_rank == 1 and out is None and cnp.PyArray_ISCOMPLEX(a) and (result := inner_product(a, b, False)) is not None:
        return result
    result = run(a, b, <cnp.ndarray>out, None, None)
    return result if result is None or out is not None else scalar_if_0d(<cnp.ndarray>result)


cdef class MatmulOperation(Operation):
    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        return run_arguments(self, arguments, positional, keywords, numpy_compat, False)


cdef inline bint is_vector(object value) noexcept:
    return cnp.PyArray_CheckExact(value) and cnp.PyArray_NDIM(<cnp.ndarray>value) == 1


cdef class DotOperation(Operation):
    """Two vectors go to the reduction `of_vectors`; matrices are multiplied."""

    cdef Operation of_vectors

    def __init__(self, Operation of_vectors not None):
        self.of_vectors = of_vectors

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* pair[2]
        if positional == 2 and keywords is None:
            a, b = array_if_listed(<object>arguments[0]), array_if_listed(<object>arguments[1])
            if type(b) is float and cnp.PyArray_CheckExact(a) and cnp.PyArray_TYPE(a) in (cnp.NPY_FLOAT32, cnp.NPY_FLOAT64):
                return scale(a, cnp.PyArray_FROM_O(b))
            pair[0], pair[1], arguments = <PyObject*>a, <PyObject*>b, pair
        if positional >= 2 and not (is_vector(<object>arguments[0]) and is_vector(<object>arguments[1])):
            result = run_arguments(self, arguments, positional, keywords, numpy_compat, True)
            if result is not None:
                return result
        return None if self.of_vectors is None else self.of_vectors.run_fast(arguments, positional, keywords, numpy_compat)
