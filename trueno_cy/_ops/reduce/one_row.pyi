# Everything here is for Cython callers; see one_row.pxd.
