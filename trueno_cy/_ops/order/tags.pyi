# Everything here is for Cython callers; see tags.pxd.
