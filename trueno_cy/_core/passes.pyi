# Everything here is for Cython callers; see passes.pxd.
