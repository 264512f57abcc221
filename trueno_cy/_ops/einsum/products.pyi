# Everything here is for Cython callers; see products.pxd.
