# Everything here is for Cython callers; see matrices.pxd.
