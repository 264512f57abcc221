# Everything here is for Cython callers; see plan.pxd.
