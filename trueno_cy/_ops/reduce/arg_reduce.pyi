# Everything here is for Cython callers; see arg_reduce.pxd.
