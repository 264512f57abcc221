# Everything here is for Cython callers; see patches.pxd.
