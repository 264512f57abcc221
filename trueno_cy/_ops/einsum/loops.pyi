# Everything here is for Cython callers; see loops.pxd.
