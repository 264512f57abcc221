# Everything here is for Cython callers; see bands.pxd.
