cimport numpy as cnp


cdef class Equation:
    cdef readonly tuple inputs
    cdef readonly str output, labels
    cdef bytes loops  # of each axis of each operand in turn


cpdef object view_of(Equation equation, cnp.ndarray operand)
cpdef object contract(Equation equation, list operands, cnp.ndarray out=*, bint in_c_order=*, bint may_copy=*)
cpdef object cross(cnp.ndarray a, cnp.ndarray b)
