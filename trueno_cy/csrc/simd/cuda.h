// One CUDA thread is one lane. Compile with --fmad=false, or nvcc fuses what must stay apart.
#define NATIVE_BYTES (TC_BITS / 8)
#define UNROLL 1
#include "one_lane.h"

TC_INLINE nf n_fma(nf a, nf b, nf c) { return fma(a, b, c); }
TC_INLINE nf n_sqrt(nf x) { return sqrt(x); }
TC_INLINE nf n_rint(nf x) { return rint(x); }
TC_INLINE nf n_floor(nf x) { return floor(x); }
TC_INLINE nf n_ceil(nf x) { return ceil(x); }
TC_INLINE nf n_trunc(nf x) { return trunc(x); }
