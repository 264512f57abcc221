# Everything here is for Cython callers; see tally.pxd.
