cimport numpy as cnp


cpdef object sort(cnp.ndarray a, int axis, ranks, bint in_place, bint as_numpy)
