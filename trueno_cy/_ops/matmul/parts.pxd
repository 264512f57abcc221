# What the planner of a product hands to the threads, and what each of them works with.
from .matrices cimport Form, Tools, View

cdef enum:
    RUN = 256  # terms in one chain of multiply-adds
    STRIPS = 24  # rows that every height of tile divides

cdef enum Method:
    TILES  # b is packed, or used where it is, and the rows of a sweep over it
    PASSES  # few rows: b streams by once, a few terms at a time
    DOTS  # few columns: each is a dot product, in lanes

# Which factor is one long stretch of memory, that the tiles fetch ahead.
cdef enum Streams:
    NEITHER, STREAMS_A, STREAMS_B


# c = a b', where the columns of both a and b are the terms.
cdef struct Plan:
    Tools tools
    Form a, b, c
    Method method
    Streams streams
    bint symmetric  # only the upper triangle is wanted
    bint stages_a, transposes_a, stages_b, packs_b
    Py_ssize_t slab  # terms of b that are made ready at once
    Py_ssize_t pass_terms
    Py_ssize_t chunk  # rows of a that are made ready at once


# Part of a product, with its place in the whole.
cdef struct Block:
    View a, b, c
    Py_ssize_t first_row, first_column
    bint adds  # to the sums that c holds


# b as the tiles read it.
cdef struct Panels:
    const char* data
    Py_ssize_t term_stride, step


# One thread's scratch memory, and the part of b that is ready in it.
cdef struct Bench:
    char* staged_a
    char* compact_a
    char* strip
    char* staged_b
    char* packed_b
    char* sums
    char* chains
    char* spare
    View source, native
    Py_ssize_t source_column
    Panels panels
    const char* soon
    Py_ssize_t soon_bytes
