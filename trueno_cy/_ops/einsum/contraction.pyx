"""A contraction that needs no intermediate result: one matrix product, one reduction, or short sums.

The choice among them, and so the bits, depends on the shapes and on the axes' order in memory alone.
"""

import numpy as np

from trueno_cy._ops.copy.cpu import copy_as
from trueno_cy._ops.matmul.cpu import multiply
from trueno_cy._ops.reduce.table import REDUCERS, kernel_for

cimport numpy as cnp
from cpython.pyport cimport PY_SSIZE_T_MAX
from cpython.ref cimport Py_INCREF
from libc.stdlib cimport llabs

from trueno_cy._array cimport layout
from trueno_cy._array.arrays cimport (
    NPY_MAXDIMS, Array, PyArray_NewFromDescr, PyArray_PromoteTypes, PyArray_Type, code_of_any, from_any_ndarray, is_complex,
    size_of,
)
from trueno_cy._array.layout cimport Space
from trueno_cy._dispatch.error_log cimport note_flags
from trueno_cy._dispatch.fast_arguments cimport has_shape

from .loops cimport MOST_FACTORS, TC_MOST_OPERANDS, Loops, cross_products, has_kernel, sum_products

cnp.import_array()

cdef enum:
    CAST_AT_ONCE = 1 << 16  # elements of an operand of another dtype
    COPIED_AT_ONCE = 1 << 18  # elements
    FEW_PRODUCTS = 1024  # in all; any plan would cost more than they do
    FEW_TERMS = 16
    SHORT_ROW = 48  # terms; a reduction is quicker on longer ones
    LONG_ROW = 1024  # and a matrix product on these
    SMALL_MATRIX = 32  # products
    WIDE_ENOUGH = 32  # rows or columns, for a matrix product to be near its best

# Which arrays of a product have a loop.
cdef enum:
    OF_A = 1
    OF_B = 2
    OF_C = 4
    ROWS = OF_A | OF_C
    COLUMNS = OF_B | OF_C
    TERMS = OF_A | OF_B

MOST_OPERANDS = TC_MOST_OPERANDS


cdef class Equation:
    """Checked subscripts, with a letter for every axis. `labels` has those of the output, and then the summed ones."""

    def __init__(self, tuple inputs not None, str output not None):
        self.inputs, self.output = inputs, output
        self.labels = output + "".join(sorted(set("".join(inputs)) - set(output)))
        self.loops = bytes([self.labels.index(label) for label in "".join(inputs)])
        if len(self.labels) > NPY_MAXDIMS:
            raise ValueError("too many labels")

    def __str__(self):
        return f"{','.join(self.inputs)}->{self.output}"


cdef bint place(Loops* loops, int i, cnp.ndarray array, const unsigned char* own, Py_ssize_t* lengths) noexcept:
    """Enter an operand whose axes run along the loops `own`, or return False if their lengths disagree."""
    cdef int axis, loop
    cdef Py_ssize_t length
    loops.data[i] = cnp.PyArray_BYTES(array)
    for loop in range(loops.count):
        lengths[loop], loops.strides[i][loop] = -1, 0
    for axis in range(cnp.PyArray_NDIM(array)):
        loop, length = own[axis], cnp.PyArray_DIM(array, axis)
        if lengths[loop] not in (-1, length) or length != 1 and loops.lengths[loop] not in (1, length):
            return False
        lengths[loop] = length
        if length != 1:
            loops.lengths[loop] = length
            loops.strides[i][loop] += cnp.PyArray_STRIDE(array, axis)
    for loop in range(loops.count):
        lengths[loop] = llabs(lengths[loop])
    return True


cdef bint describe(Loops* loops, Space* space, Equation equation, list operands) except -1:
    """Fill in all but the result, or return False if the shapes do not fit the equation."""
    cdef Py_ssize_t[TC_MOST_OPERANDS][NPY_MAXDIMS] lengths
    cdef Array[TC_MOST_OPERANDS] arrays
    cdef const unsigned char* own = equation.loops
    cdef int i
    loops.count, loops.kept, loops.operands = len(equation.labels), len(equation.output), len(operands)
    if len(operands) != len(equation.inputs) or len(operands) > TC_MOST_OPERANDS:
        return False
    for i in range(loops.count):
        loops.lengths[i] = 1
    for i in range(loops.operands):
        if cnp.PyArray_NDIM(<cnp.ndarray?>operands[i]) != len(<str>equation.inputs[i]):
            return False
        if not place(loops, i, <cnp.ndarray>operands[i], own, lengths[i]):
            return False
        arrays[i].ndim, arrays[i].shape, arrays[i].strides = loops.count, lengths[i], loops.strides[i]
        own += cnp.PyArray_NDIM(<cnp.ndarray>operands[i])
    return layout.broadcast(space, arrays, loops.operands)


cdef cnp.ndarray new_view(cnp.ndarray base, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides):
    cdef cnp.dtype dtype = base.descr
    Py_INCREF(dtype)
    cdef cnp.ndarray view = PyArray_NewFromDescr(&PyArray_Type, <void*>dtype, ndim, shape, strides, cnp.PyArray_DATA(base),
                                                 cnp.PyArray_FLAGS(base) & cnp.NPY_ARRAY_WRITEABLE, NULL)
    cnp.set_array_base(view, base)
    return view


cpdef object view_of(Equation equation, cnp.ndarray operand):
    """Return the transposition or the diagonal that an equation without sums asks for, or None."""
    cdef Loops loops
    cdef Space space
    if equation is None or operand is None or not describe(&loops, &space, equation, [operand]) or loops.count > loops.kept:
        return None
    return new_view(operand, loops.count, loops.lengths, loops.strides[0])


cdef object allocate(const Loops* loops, const Space* space, bint in_c_order):
    """As NumPy does, keep the order that the loops have in the operands' memory."""
    cdef Space kept
    cdef int i
    kept.ndim, kept.size = 0, 1
    for i in range(loops.count):
        if space.order[i] < loops.kept:
            kept.order[kept.ndim] = loops.kept - 1 - kept.ndim if in_c_order else space.order[i]
            kept.shape[kept.ndim] = loops.lengths[kept.ndim]
            kept.size, kept.ndim = kept.size * kept.shape[kept.ndim], kept.ndim + 1
    return layout.allocate(&kept, loops.dtype)


def new_result(Equation equation not None, list operands not None, cnp.dtype dtype not None):
    """Return an array for the result in NumPy's layout, or None if there are too many operands to tell it."""
    cdef Loops loops
    cdef Space space
    loops.dtype = code_of_any(dtype.type_num, dtype.itemsize)
    return allocate(&loops, &space, False) if loops.dtype >= 0 and describe(&loops, &space, equation, operands) else None


cdef void place_result(Loops* loops, cnp.ndarray out) noexcept:
    cdef Py_ssize_t* strides = loops.strides[loops.operands]
    cdef int loop, at
    loops.data[loops.operands] = cnp.PyArray_BYTES(out)
    for loop in range(loops.count):
        strides[loop] = cnp.PyArray_STRIDE(out, loop) if loop < cnp.PyArray_NDIM(out) and loops.lengths[loop] > 1 else 0
    for loop in range(loops.kept):
        at = loop
        while at and llabs(strides[loops.order[at - 1]]) >= llabs(strides[loop]):
            loops.order[at], at = loops.order[at - 1], at - 1
        loops.order[at] = loop


cdef bint can_write(const Loops* loops, cnp.ndarray out, list operands) except -1:
    cdef Array[TC_MOST_OPERANDS] inputs
    cdef Array result
    cdef int i
    for i in range(loops.operands):
        from_any_ndarray(&inputs[i], <cnp.ndarray>operands[i])
    return (from_any_ndarray(&result, out) and result.dtype == loops.dtype and not result.swapped and cnp.PyArray_ISWRITEABLE(out)
            and has_shape(&result, loops.kept, loops.lengths) and layout.may_write(&result, inputs, loops.operands, 0))


cdef list in_one_dtype(list operands, int* code):
    """Return the operands in the native dtype of the result, or None if it has no kernel or a cast would be large."""
    cdef cnp.dtype dtype = (<cnp.ndarray?>operands[0]).descr
    cdef cnp.ndarray operand
    cdef bint are_alike = True
    for operand in operands:
        if operand is None or code_of_any(cnp.PyArray_TYPE(operand), cnp.PyArray_ITEMSIZE(operand)) < 0:
            return None
        if cnp.PyArray_TYPE(operand) != dtype.type_num or cnp.PyArray_ISBYTESWAPPED(operand):
            dtype, are_alike = PyArray_PromoteTypes(dtype, operand.descr), False
    code[0] = code_of_any(dtype.type_num, dtype.itemsize)
    if not has_kernel(code[0]):
        return None
    if are_alike:
        return operands
    for operand in operands:
        if cnp.PyArray_SIZE(operand) > CAST_AT_ONCE and operand.descr != dtype:
            return None
    return [operand.astype(dtype, copy=False) for operand in operands]


cpdef object contract(Equation equation, list operands, cnp.ndarray out=None, bint in_c_order=False, bint may_copy=False):
    """Return the result as an array, or None, with nothing written, if the call needs a plan or is wrong.

    Without `may_copy`, it declines to copy large arrays into the form of matrices.
    """
    cdef Loops loops
    cdef Space space
    cdef Py_ssize_t terms = 1
    cdef int loop
    if equation is None or not operands or (operands := in_one_dtype(operands, &loops.dtype)) is None:
        return None
    if not describe(&loops, &space, equation, operands) or space.size == 0:
        return None
    if out is not None and not can_write(&loops, out, operands):
        return None
    for loop in range(loops.kept, loops.count):
        terms *= loops.lengths[loop]
    cdef bint are_few = space.size <= FEW_PRODUCTS and terms * loops.operands <= MOST_FACTORS
    if loops.operands > 2 and not (are_few or terms <= FEW_TERMS):
        return None
    if out is None:
        out = allocate(&loops, &space, in_c_order)
    place_result(&loops, out)

    cdef Product product
    product.has_own_sums = False
    cdef int method = BY_LOOPS if terms <= FEW_TERMS and (are_few or terms == 1) or loops.operands > 2 else BY_REDUCTION
    if loops.operands == 2 and terms > 1 and (method != BY_LOOPS or space.size > 64):
        find_matrices(&product, &loops, equation, operands, out)
        method = choose_method(&product, terms, is_complex(loops.dtype))
    if method == BY_MATMUL:
        return multiply_matrices(&product, &loops, equation, operands, out, may_copy)
    if method == BY_REDUCTION and not (are_few and terms <= SHORT_ROW) and reduce(&loops, operands, out):
        return out
    if method != BY_LOOPS and not (are_few or terms <= FEW_TERMS):
        if loops.operands == 1 or product.has_own_sums:
            return None
        return multiply_copies(&product, &loops, operands, out) if may_copy or are_small([*operands, out]) else None
    sum_products(&loops)
    note_flags()
    return out


cdef bint reduce(const Loops* loops, list operands, cnp.ndarray out) except -1:
    """Sum one operand, or the products of two, as arrays with an axis for every loop."""
    kernel = kernel_for(REDUCERS["sum" if loops.operands == 1 else "dot"], out.descr)
    if kernel is None:
        return False
    a = new_view(operands[0], loops.count, loops.lengths, loops.strides[0])
    b = new_view(operands[1], loops.count, loops.lengths, loops.strides[1]) if loops.operands == 2 else None
    summed = (1ULL << (loops.count - loops.kept)) - 1 << loops.kept
    is_widened = kernel.result != out.descr
    if (ran := kernel.run(a, b, summed, False, 0, None if is_widened else out)) is not None and is_widened:
        out[...] = ran[0]  # which wraps
    return ran is not None


cdef enum:
    BY_LOOPS, BY_MATMUL, BY_REDUCTION, BY_PLAN


# Loops that follow each other in memory, and so act as one axis of a matrix.
cdef struct Side:
    unsigned long long members  # a bit for each loop
    int fastest  # or -1
    Py_ssize_t length
    Py_ssize_t total  # of all the loops that the same arrays have


cdef struct Product:
    Py_ssize_t compact[3][NPY_MAXDIMS]  # the strides, in elements, that compact copies would have
    int owners[NPY_MAXDIMS]
    Side rows, columns, terms
    bint has_own_sums  # over a loop of one operand alone


cdef void find_compact_strides(Py_ssize_t* strides, int count, cnp.ndarray array, const unsigned char* own) noexcept:
    cdef int axis, other
    cdef Py_ssize_t stride, mine, theirs
    for axis in range(count):
        strides[axis] = 0
    for axis in range(cnp.PyArray_NDIM(array)):
        stride, mine = cnp.PyArray_DIM(array, axis) > 1, llabs(cnp.PyArray_STRIDE(array, axis))
        for other in range(cnp.PyArray_NDIM(array)):
            theirs = llabs(cnp.PyArray_STRIDE(array, other))
            if theirs < mine or theirs == mine and other > axis:
                stride *= cnp.PyArray_DIM(array, other)
        strides[axis if own == NULL else own[axis]] += stride


cdef inline bint follows(const Product* p, int loop, const Side* side) noexcept:
    cdef int i
    for i in range(3):
        if p.compact[i][loop] != p.compact[i][side.fastest] * side.length:
            return False
    return True


cdef Side best_side(const Product* p, const Loops* loops, int owners) noexcept:
    """Return the longest, unless one that is wide enough runs along the result's memory."""
    cdef Side best = Side(0, -1, 1, 1), side
    cdef Py_ssize_t total = 1, best_score = 0, score
    cdef int first, loop
    for first in range(loops.count):
        if p.owners[first] != owners:
            continue
        total *= loops.lengths[first]
        side, loop = Side(1ULL << first, first, loops.lengths[first], 0), 0
        while loop < loops.count:
            if p.owners[loop] == owners and follows(p, loop, &side):
                side.members, side.length, loop = side.members | 1ULL << loop, side.length * loops.lengths[loop], -1
            loop += 1
        score = PY_SSIZE_T_MAX if p.compact[2][first] == 1 and side.length >= WIDE_ENOUGH // 2 else side.length
        if score > best_score:
            best, best_score = side, score
    best.total = total
    return best


cdef int find_matrices(Product* p, const Loops* loops, Equation equation, list operands, cnp.ndarray out) except -1:
    cdef const unsigned char* own = equation.loops
    cdef int loop
    cdef bint has_own_sums = False
    find_compact_strides(p.compact[0], loops.count, <cnp.ndarray>operands[0], own)
    find_compact_strides(p.compact[1], loops.count, <cnp.ndarray>operands[1], own + cnp.PyArray_NDIM(<cnp.ndarray>operands[0]))
    find_compact_strides(p.compact[2], loops.count, out, NULL)
    for loop in range(loops.count):
        p.owners[loop] = (p.compact[0][loop] > 0) * OF_A | (p.compact[1][loop] > 0) * OF_B | (p.compact[2][loop] > 0) * OF_C
        has_own_sums |= p.owners[loop] == OF_A or p.owners[loop] == OF_B
    p.has_own_sums = has_own_sums
    p.rows, p.columns, p.terms = best_side(p, loops, ROWS), best_side(p, loops, COLUMNS), best_side(p, loops, TERMS)
    return 0


cdef inline bint runs_along(const Product* p, int array, Side side) noexcept:
    return side.fastest >= 0 and p.compact[array][side.fastest] == 1


cdef inline bint is_cut_short(Side side) noexcept:
    return side.length < min(side.total, WIDE_ENOUGH)


cdef int choose_method(const Product* p, Py_ssize_t terms, bint is_complex) noexcept:
    cdef double products = <double>p.rows.length * p.columns.length * terms
    cdef bint is_possible = p.terms.length == terms
    cdef int larger = p.columns.length > 1
    if p.has_own_sums:
        return BY_PLAN
    if p.rows.total > 1 and p.columns.total > 1:
        if is_possible and (runs_along(p, 2, p.rows) or runs_along(p, 2, p.columns)):
            return BY_PLAN if terms > FEW_TERMS and (is_cut_short(p.rows) or is_cut_short(p.columns)) else BY_MATMUL
        return BY_PLAN
    # What is left has a vector for one factor at least.
    cdef Side lines = p.columns if larger else p.rows
    if is_possible and runs_along(p, larger, lines) and products >= (SMALL_MATRIX if lines.length >= 4 else 8 * SMALL_MATRIX):
        return BY_MATMUL
    if is_possible and runs_along(p, larger, p.terms) and products >= (LONG_ROW // (1 + 3 * is_complex) if lines.length == 1 else 8 * SMALL_MATRIX):
        return BY_MATMUL
    # The reductions have no products of complex numbers.
    return BY_LOOPS if terms <= (MOST_FACTORS // 2 if is_complex else SHORT_ROW) else BY_REDUCTION


cdef bint is_one_axis(const Product* p, const Loops* loops, int array, Side side) noexcept:
    """Whether the side's loops follow each other in the array itself, as they do in its compact copy."""
    cdef int loop
    for loop in range(loops.count):
        if side.members >> loop & 1 and p.compact[array][loop] and (
                loops.strides[array][loop] != p.compact[array][loop] // p.compact[array][side.fastest] * loops.strides[array][side.fastest]):
            return False
    return True


cdef object multiply_matrices(const Product* p, const Loops* loops, Equation equation, list operands, cnp.ndarray out,
                              bint may_copy):
    cdef Py_ssize_t[NPY_MAXDIMS] shape, strides
    cdef Side[3][2] sides
    cdef unsigned long long taken = p.rows.members | p.columns.members | p.terms.members
    cdef list arrays = [*operands, out], matrices = []
    cdef int i, loop, ndim
    cdef Side side
    sides[0][0], sides[0][1], sides[1][0], sides[1][1], sides[2][0], sides[2][1] = p.rows, p.terms, p.terms, p.columns, p.rows, p.columns
    for i in range(3):
        if not (is_one_axis(p, loops, i, sides[i][0]) and is_one_axis(p, loops, i, sides[i][1])):
            arrays[i] = arrays[i].copy("K") if i < 2 else np.empty_like(out)
            result = contract(equation, arrays[:2], arrays[2], False, may_copy)
            if result is not out:
                out[...] = result
            return out
        ndim = 0
        for loop in range(loops.kept):
            if loops.lengths[loop] > 1 and not taken >> loop & 1:
                shape[ndim], strides[ndim], ndim = loops.lengths[loop], loops.strides[i][loop], ndim + 1
        for side in (sides[i][0], sides[i][1]):
            shape[ndim], strides[ndim] = side.length, size_of(loops.dtype) if side.fastest < 0 else loops.strides[i][side.fastest]
            ndim += 1
        matrices.append(new_view(arrays[i], ndim, shape, strides))
    return None if multiply(matrices[0], matrices[1], matrices[2]) is None else out


cdef bint are_small(list arrays) except -1:
    for array in arrays:
        if cnp.PyArray_SIZE(<cnp.ndarray>array) > COPIED_AT_ONCE:
            return False
    return True


cdef list loops_of(const Product* p, const Loops* loops, int owners, int array):
    """Return the loops that just these owners have, the slowest in the array first."""
    return [loop for _, loop in sorted([(-p.compact[array][loop], loop) for loop in range(loops.count) if p.owners[loop] == owners])]


cdef object multiply_copies(const Product* p, const Loops* loops, list operands, cnp.ndarray out):
    """Multiply arrays whose loops are out of order. Each that is not a stack of matrices goes through one."""
    cdef Py_ssize_t[NPY_MAXDIMS] shape, strides
    cdef int i, ndim, loop, larger = p.columns.total > p.rows.total
    cdef list stack = loops_of(p, loops, ROWS | COLUMNS, larger), terms = loops_of(p, loops, TERMS, larger)
    cdef list rows = loops_of(p, loops, ROWS, 0), columns = loops_of(p, loops, COLUMNS, 1), matrices = []
    cdef list arrays = [*operands, out], first, second
    cdef Py_ssize_t[3][2] sizes = [[p.rows.total, p.terms.total], [p.terms.total, p.columns.total], [p.rows.total, p.columns.total]]
    cdef bint is_transposed
    for i, (first, second) in enumerate(((rows, terms), (terms, columns), (rows, columns))):
        is_transposed, ndim = len(first) > 0 and p.compact[i][<int>first[len(first) - 1]] == 1, 0
        for loop in stack + (second + first if is_transposed else first + second):
            shape[ndim], strides[ndim], ndim = loops.lengths[loop], loops.strides[i][loop], ndim + 1
        view = compact = <object>new_view(arrays[i], ndim, shape, strides)
        if not cnp.PyArray_IS_C_CONTIGUOUS(view):
            compact = np.empty(view.shape, view.dtype) if i == 2 else copy_as(view, view.dtype)
        matrix = compact.reshape(-1, sizes[i][is_transposed], sizes[i][not is_transposed])
        matrices.append(matrix.mT if is_transposed else matrix)
    multiply(*matrices)
    if compact is not view:
        view[...] = compact
    return out


cpdef object cross(cnp.ndarray a, cnp.ndarray b):
    """Return the cross products of the vectors along the last axes, in C order, or None if NumPy must."""
    cdef Array[2] arrays
    cdef Loops loops
    cdef Space space
    cdef int i, loop
    cdef list operands = in_one_dtype([a, b], &loops.dtype)
    if operands is None or is_complex(loops.dtype):
        return None
    for i in range(2):
        from_any_ndarray(&arrays[i], <cnp.ndarray>operands[i])
        if arrays[i].ndim == 0 or arrays[i].shape[arrays[i].ndim - 1] != 3:
            return None
    if not layout.broadcast(&space, arrays, 2):
        return None
    loops.count, loops.kept, loops.operands = space.ndim, space.ndim - 1, 2
    for loop in range(space.ndim):
        loops.lengths[loop], space.order[loop] = space.shape[loop], space.ndim - 1 - loop
        for i in range(2):
            loops.data[i], loops.strides[i][loop] = arrays[i].data, layout.stride_in(&space, &arrays[i], loop)
    out = layout.allocate(&space, loops.dtype)
    if space.size:
        place_result(&loops, out)
        cross_products(&loops)
        note_flags()
    return out
