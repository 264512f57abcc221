# The floating-point exception flags of a thread, as NumPy's NPY_FPE_* bits.
cdef extern from "common/fp_flags.h" nogil:
    enum:
        DIVIDE "TC_DIVIDE"
        OVERFLOW "TC_OVERFLOW"
        UNDERFLOW "TC_UNDERFLOW"
        INVALID "TC_INVALID"
        ALL_ERRORS "TC_ALL_ERRORS"
    int take_flags "tc_take_flags"()  # return the thread's flags, and clear them
    void set_flags "tc_set_flags"(int flags)

cdef extern from *:
    """
    static inline void tc_atomic_or(int *shared, int bits) { __atomic_fetch_or(shared, bits, __ATOMIC_RELAXED); }
    static inline int tc_atomic_read(const int *shared) { return __atomic_load_n(shared, __ATOMIC_RELAXED); }
    """
    # For bits that several threads gather.
    void atomic_or "tc_atomic_or"(int* shared, int bits) nogil
    int atomic_read "tc_atomic_read"(const int* shared) nogil
