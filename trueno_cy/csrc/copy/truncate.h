// Casts from a real dtype to the integers, for fused passes.
//
// C leaves open what becomes of a number that does not fit, and NumPy gives what the hardware does.
// These do what it does on x86: they wrap an int32 or int64, whose lowest value stands for any other number.
#pragma once
#include "common/kernels.h"

#ifdef __x86_64__
enum { TC_TRUNCATES_AS_NUMPY = 1 };
#else
enum { TC_TRUNCATES_AS_NUMPY = 0 };
#endif

struct tc_truncate {
    tc_convert to[TC_DTYPES];  // NULL for uint32 and uint64, which compilers treat in several ways
};
TC_ACCESSOR(truncate);
