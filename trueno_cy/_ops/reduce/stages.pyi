# Everything here is for Cython callers; see stages.pxd.
