# Everything here is for Cython callers; see packed_matmul.pxd.
