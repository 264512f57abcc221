# Everything here is for Cython callers; see panels.pxd.
