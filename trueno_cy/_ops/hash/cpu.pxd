from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint64_t

cdef extern from "hash/hash.h" nogil:
    enum:
        TC_HASH_STEP

    ctypedef struct tc_hash_state:
        pass

    struct tc_hash:
        void (*absorb)(tc_hash_state* state, const char* bytes, ptrdiff_t count, int float_bits) noexcept nogil
        uint64_t (*finish)(const tc_hash_state* state, uint64_t salt) noexcept nogil
        int64_t (*multiply_add)(int64_t rounds) noexcept nogil
        void (*sweep)(char* bytes, ptrdiff_t count, int writes) noexcept nogil

    const tc_hash* tc_hash_for(int target, int dtype)
