# Everything here is for Cython callers; see keys.pxd.
