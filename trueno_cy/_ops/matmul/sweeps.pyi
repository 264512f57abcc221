# Everything here is for Cython callers; see sweeps.pxd.
