from trueno_cy._array.arrays cimport Array

from .executor cimport Loop


cdef bint execute_selected(Loop loop, Array* arrays) except -1
