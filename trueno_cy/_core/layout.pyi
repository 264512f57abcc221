# Everything here is for Cython callers; see layout.pxd.
