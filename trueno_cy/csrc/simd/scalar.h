// Plain C, one lane at a time: the reference bits on any CPU.
#define NATIVE_BYTES (TC_BITS / 8)
#define UNROLL 1
#include "one_lane.h"

// These are exact operations, so the C library's versions cannot differ between machines.
TC_INLINE nf n_fma(nf a, nf b, nf c) {
    return BY_WIDTH((real)__builtin_fmaf((float)a, (float)b, (float)c), (real)__builtin_fma(a, b, c));
}
TC_INLINE nf n_sqrt(nf x) { return BY_WIDTH((real)__builtin_sqrtf((float)x), (real)__builtin_sqrt(x)); }

#include "rounding_by_addition.h"
