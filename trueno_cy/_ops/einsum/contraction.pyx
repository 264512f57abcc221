"""A contraction that needs no intermediate result: one matrix product, one reduction, or short sums.

The choice among them, and so the bits, depends on the shapes and on the axes' order in memory alone.
"""

import numpy as np

from trueno_cy._ops.elementwise import api as elementwise
from trueno_cy._ops.reduce.table import REDUCERS, kernel_for

cimport numpy as cnp
from libc.stdlib cimport llabs

from trueno_cy._array cimport layout
from trueno_cy._array.arrays cimport NPY_MAXDIMS, Array, PyArray_PromoteTypes, code_of_any, from_any_ndarray, is_complex
from trueno_cy._array.layout cimport Space
from trueno_cy._dispatch.error_log cimport note_flags
from trueno_cy._dispatch.fast_arguments cimport has_shape
from trueno_cy._ops.reduce.views cimport strided

from .loops cimport MOST_FACTORS, TC_MOST_OPERANDS, Loops, cross_products, has_kernel, new_view, sum_products
from .products cimport (
    BY_COPIES, BY_LOOPS, BY_MATMUL, BY_REDUCTION, FEW_TERMS, SHORT_ROW, Product, choose_method, find_matrices,
    first_with_gaps, multiply_copies, multiply_views,
)

cnp.import_array()

cdef enum:
    CAST_AT_ONCE = 1 << 16  # elements of an operand of another dtype
    COPIED_AT_ONCE = 1 << 18  # elements
    FEW_PRODUCTS = 1024  # in all; any plan would cost more than they do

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
    """Return an array for the result in NumPy's layout, or None if the operands or the products are too many."""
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
    cdef list arrays = [*operands, out]
    cdef int method = BY_REDUCTION, gapped
    if loops.operands > 2 or terms == 1 or terms <= SHORT_ROW and space.size <= (FEW_PRODUCTS if loops.operands == 1 else 64):
        method = BY_LOOPS
    elif loops.operands == 1 and is_complex(loops.dtype) and terms <= FEW_TERMS:  # with no temporary
        method = BY_LOOPS
    elif loops.operands == 2:
        find_matrices(&product, &loops, equation.loops, arrays)
        method = choose_method(&product, terms, are_few, is_complex(loops.dtype))
    if method == BY_MATMUL and (gapped := first_with_gaps(&product, &loops)) >= 0:
        arrays[gapped] = np.empty_like(out) if gapped == 2 else operands[gapped].copy("K")
        if (result := contract(equation, arrays[:2], arrays[2], False, may_copy)) is not None and result is not out:
            out[...] = result
        return None if result is None else out
    if method == BY_MATMUL:
        return out if multiply_views(&product, &loops, arrays) else None
    if method == BY_REDUCTION:
        return out if (reduce_complex if is_complex(loops.dtype) else reduce)(&loops, operands, out) else None
    if method == BY_LOOPS:
        sum_products(&loops)
        note_flags()
        return out
    if method == BY_COPIES and (may_copy or are_small(arrays)):
        return out if multiply_copies(&product, &loops, arrays) else None
    return None


cdef bint are_small(list arrays) except -1:
    for array in arrays:
        if cnp.PyArray_SIZE(<cnp.ndarray>array) > COPIED_AT_ONCE:
            return False
    return True


cdef inline unsigned long long summed_axes(const Loops* loops) noexcept:
    return (1ULL << (loops.count - loops.kept)) - 1 << loops.kept


cdef bint reduce(const Loops* loops, list operands, cnp.ndarray out) except -1:
    """Sum one operand, or the products of two, as arrays with an axis for every loop."""
    kernel = kernel_for(REDUCERS["sum" if loops.operands == 1 else "dot"], out.descr)
    a = new_view(operands[0], loops.count, loops.lengths, loops.strides[0])
    b = new_view(operands[1], loops.count, loops.lengths, loops.strides[1]) if loops.operands == 2 else None
    is_widened = kernel.result != out.descr
    if (ran := kernel.run(a, b, summed_axes(loops), False, 0, None if is_widened else out)) is not None and is_widened:
        out[...] = ran[0]  # which wraps
    return ran is not None


cdef object parts_of(const Loops* loops, int operand, real, bint are_exchanged):
    """View a complex operand with an axis for every loop, and one more for the parts."""
    cdef Py_ssize_t[NPY_MAXDIMS + 1] shape, strides
    cdef Py_ssize_t size = real.itemsize
    cdef int loop
    for loop in range(loops.count):
        shape[loop], strides[loop] = loops.lengths[loop], loops.strides[operand][loop]
    shape[loops.count], strides[loops.count] = 2, -size if are_exchanged else size
    return strided(real, loops.count + 1, shape, strides, loops.data[operand] + size * are_exchanged)


cdef bint reduce_complex(const Loops* loops, list operands, cnp.ndarray out) except -1:
    """The four real products are summed apart."""
    re, im = out.real, out.imag
    kernel = kernel_for(REDUCERS["sum" if loops.operands == 1 else "dot"], re.dtype)
    a = parts_of(loops, 0, re.dtype, False)
    if loops.operands == 1:
        sums = kernel.run(a, None, summed_axes(loops), False, 0, None)[0]
        re[...], im[...] = sums[..., 0], sums[..., 1]
        return True
    for are_exchanged in (False, True):
        sums = kernel.run(a, parts_of(loops, 1, re.dtype, are_exchanged), summed_axes(loops), False, 0, None)[0]
        (elementwise.add if are_exchanged else elementwise.subtract)(sums[..., 0], sums[..., 1], im if are_exchanged else re)
    return True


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
