# Everything here is for Cython callers; see blocks.pxd.
