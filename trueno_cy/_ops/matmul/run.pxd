from .plan cimport Product

cdef int run_product(Product* product) except -1
