# Everything here is for Cython callers; see sampling.pxd.
