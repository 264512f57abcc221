// The SIMD operations and the math for the one dtype that a module is compiled for, in namespace tc.
// The launcher defines TC_DTYPE, TC_BITS, TC_REAL, TC_SIGNED and the headers, as the CPU's build does.
#pragma once
#include "dtypes.cuh"

#define TC_TARGET_cuda

namespace tc {
#include TC_MATH_HEADER
typedef TC_NAME(TC_DTYPE, t) element;
}
