cimport numpy as cnp


cpdef object argsort(cnp.ndarray a, int axis, bint as_numpy, bint descends=*)
cpdef object argpartition(cnp.ndarray a, int axis, cnp.ndarray ranks, bint descends=*)
