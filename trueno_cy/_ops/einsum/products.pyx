"""Sees a contraction of two operands as a stack of matrix products, and decides whether that pays."""

import numpy as np

from trueno_cy._ops.copy.cpu import copy_as
from trueno_cy._ops.matmul.cpu import multiply

cimport numpy as cnp
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdlib cimport llabs

from trueno_cy._array.arrays cimport size_of

from .loops cimport MOST_FACTORS, new_view

cnp.import_array()

cdef enum:
    LONG_ROW = 1024  # terms; a matrix product is quicker on these than a reduction
    SMALL_MATRIX = 16  # products
    MIDDLING_MATRIX = 256
    WIDE_ENOUGH = 32  # rows or columns, for a matrix product to be near its best

# Which arrays of a product have a loop.
cdef enum:
    OF_A = 1
    OF_B = 2
    OF_C = 4
    ROWS = OF_A | OF_C
    COLUMNS = OF_B | OF_C
    TERMS = OF_A | OF_B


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


cdef int find_matrices(Product* p, const Loops* loops, const unsigned char* own, list arrays) except -1:
    cdef int loop
    cdef bint has_own_sums = False
    find_compact_strides(p.compact[0], loops.count, <cnp.ndarray>arrays[0], own)
    find_compact_strides(p.compact[1], loops.count, <cnp.ndarray>arrays[1], own + cnp.PyArray_NDIM(<cnp.ndarray>arrays[0]))
    find_compact_strides(p.compact[2], loops.count, <cnp.ndarray>arrays[2], NULL)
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


cdef int choose_method(const Product* p, Py_ssize_t terms, bint are_few, bint is_complex) noexcept:
    cdef double products = <double>p.rows.length * p.columns.length * terms
    cdef bint is_possible = p.terms.length == terms, is_short = are_few or terms <= FEW_TERMS
    if p.has_own_sums:
        return BY_LOOPS if is_short else IN_STEPS
    if p.rows.total > 1 and p.columns.total > 1:
        if not are_few and terms > 2 and min(p.rows.total, p.columns.total) >= WIDE_ENOUGH // 2:
            is_short = False  # the copies are little beside the products
        if is_possible and (runs_along(p, 2, p.rows) or runs_along(p, 2, p.columns)):
            return BY_MATMUL if is_short or not (is_cut_short(p.rows) or is_cut_short(p.columns)) else BY_COPIES
        return BY_LOOPS if is_short else BY_COPIES

    # One factor at least is a vector.
    cdef int larger = p.columns.length > 1
    cdef Side lines = p.columns if larger else p.rows
    if is_possible and runs_along(p, larger, lines) and products >= (SMALL_MATRIX if lines.length >= 4 else MIDDLING_MATRIX):
        return BY_MATMUL
    if is_possible and runs_along(p, larger, p.terms) and products >= (MIDDLING_MATRIX if lines.length > 1 or is_complex else LONG_ROW):
        return BY_MATMUL
    # A reduction takes two passes over complex numbers.
    return BY_LOOPS if terms <= (MOST_FACTORS // 2 if is_complex else SHORT_ROW) else BY_REDUCTION


cdef inline Side side_of(const Product* p, int array, bint is_second) noexcept:
    if is_second:
        return p.columns if array else p.terms
    return p.terms if array == 1 else p.rows


cdef bint is_one_axis(const Product* p, const Loops* loops, int array, Side side) noexcept:
    """Whether the side's loops follow each other in the array itself, as they do in its compact copy."""
    cdef const Py_ssize_t* compact = p.compact[array]
    cdef const Py_ssize_t* strides = loops.strides[array]
    cdef int loop
    for loop in range(loops.count):
        if side.members >> loop & 1 and strides[loop] != compact[loop] // compact[side.fastest] * strides[side.fastest]:
            return False
    return True


cdef int first_with_gaps(const Product* p, const Loops* loops) noexcept:
    """Return an array that is a matrix only as a compact copy, or -1."""
    cdef int i
    for i in range(3):
        if not (is_one_axis(p, loops, i, side_of(p, i, False)) and is_one_axis(p, loops, i, side_of(p, i, True))):
            return i
    return -1


cdef bint multiply_views(const Product* p, const Loops* loops, list arrays) except -1:
    """The loops that are in no side form the stack."""
    cdef Py_ssize_t[NPY_MAXDIMS] shape, strides
    cdef unsigned long long taken = p.rows.members | p.columns.members | p.terms.members
    cdef list matrices = []
    cdef int i, loop, ndim
    cdef Side side
    for i in range(3):
        ndim = 0
        for loop in range(loops.kept):
            if loops.lengths[loop] > 1 and not taken >> loop & 1:
                shape[ndim], strides[ndim], ndim = loops.lengths[loop], loops.strides[i][loop], ndim + 1
        for side in (side_of(p, i, False), side_of(p, i, True)):
            shape[ndim], strides[ndim] = side.length, size_of(loops.dtype) if side.fastest < 0 else loops.strides[i][side.fastest]
            ndim += 1
        matrices.append(new_view(arrays[i], ndim, shape, strides))
    return multiply(matrices[0], matrices[1], matrices[2]) is not None


cdef list loops_of(const Product* p, const Loops* loops, int owners, int array):
    """Return the loops that just these owners have, the slowest in the array first."""
    return [loop for _, loop in sorted([(-p.compact[array][loop], loop) for loop in range(loops.count) if p.owners[loop] == owners])]


cdef bint multiply_copies(const Product* p, const Loops* loops, list arrays) except -1:
    """Multiply arrays whose loops are out of order. Each that is not a stack of matrices goes through one."""
    cdef Py_ssize_t[NPY_MAXDIMS] shape, strides
    cdef int i, ndim, loop, larger = p.columns.total > p.rows.total
    cdef list stack = loops_of(p, loops, ROWS | COLUMNS, larger), terms = loops_of(p, loops, TERMS, larger)
    cdef list rows = loops_of(p, loops, ROWS, 0), columns = loops_of(p, loops, COLUMNS, 1), matrices = []
    cdef list first, second
    cdef bint is_transposed
    for i, (first, second) in enumerate(((rows, terms), (terms, columns), (rows, columns))):
        is_transposed, ndim = len(first) > 0 and p.compact[i][<int>first[len(first) - 1]] == 1, 0
        for loop in stack + (second + first if is_transposed else first + second):
            shape[ndim], strides[ndim], ndim = loops.lengths[loop], loops.strides[i][loop], ndim + 1
        view = compact = <object>new_view(arrays[i], ndim, shape, strides)
        if not cnp.PyArray_IS_C_CONTIGUOUS(view):
            compact = np.empty(view.shape, view.dtype) if i == 2 else copy_as(view, view.dtype)
        matrix = compact.reshape(-1, side_of(p, i, is_transposed).total, side_of(p, i, not is_transposed).total)
        matrices.append(matrix.mT if is_transposed else matrix)
    if multiply(*matrices) is None:
        return False
    if compact is not view:
        view[...] = compact
    return True
