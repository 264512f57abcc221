// Reals and wrapping integers under one name.
#pragma once
#include "one_dtype.cuh"

namespace tc {

#if TC_REAL
typedef real number;
DEVICE number muladd(number a, number b, number c) { return fma(a, b, c); }
#else
typedef word number;
DEVICE number muladd(number a, number b, number c) { return a * b + c; }
#endif

}  // namespace tc
