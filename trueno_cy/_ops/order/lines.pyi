# Everything here is for Cython callers; see lines.pxd.
