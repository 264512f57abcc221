# Everything here is for Cython callers; see run.pxd.
