# Everything here is for Cython callers; see methods.pxd.
