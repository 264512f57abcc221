# Everything here is for Cython callers; see iterator.pxd.
