# Everything here is for Cython callers; see job.pxd.
