from trueno_cy._runtime.kernels cimport TC_DTYPES, Target, tc_convert

cdef extern from "copy/truncate.h":
    enum:
        TC_TRUNCATES_AS_NUMPY
    struct tc_truncate:
        tc_convert to[TC_DTYPES]
    const tc_truncate* tc_truncate_for(int target, int dtype)


cdef inline tc_convert cast_in_pass(Target target, int source, int to) noexcept:
    """Return NULL if a pass cannot make this cast. Unlike other callers, a pass reports a real that does not fit an integer."""
    cdef const tc_truncate* truncate = tc_truncate_for(target.index, source) if TC_TRUNCATES_AS_NUMPY else NULL
    if truncate != NULL and truncate.to[to] != NULL:
        return truncate.to[to]
    return target.kernels.copiers.convert[source][to]
