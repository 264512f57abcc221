from trueno_cy._array.arrays cimport NPY_MAXDIMS

from .matrices cimport View
from .parts cimport Plan

cdef enum:
    FEW_ROWS = 24
    FIRST_LEVEL = 24 << 10  # bytes that stay in that cache
    CHAIN_BYTES = 96 << 10
    STAGED_BYTES = 96 << 10
    BUFFERED_BYTES = 1 << 20
    SMALL_MATRIX = 8192  # bytes
    WORTH_THREADS = 10_000  # nanoseconds; below, moving the factors between cores eats the gain
    WORTH_A_ROUND = 40_000
    LONGEST_ITEM = 10_000_000


cdef struct Order:
    bint in_lanes
    Py_ssize_t section


# The leading axes, the fastest first, with the strides of a, b and c.
cdef struct Stack:
    int ndim
    Py_ssize_t count
    Py_ssize_t shape[NPY_MAXDIMS]
    Py_ssize_t strides[NPY_MAXDIMS][3]


# An item of work is some rows and columns of one matrix, over one section.
cdef struct Product:
    Plan plan
    View a, b, c
    Stack stack
    Py_ssize_t section, item_rows, item_columns
    bint is_small_stack, buffers_c
    bint in_rounds  # all threads finish a slab before the next
    double cost_ns
    int workers


cdef Order order_of(View a, View b) noexcept nogil
cdef Order order_for(const Plan* plan, View a, View b) noexcept nogil
cdef void plan_product(Product* p, double slowness, bint is_integer) noexcept
cdef bint copies_a(const Product* p) noexcept nogil
