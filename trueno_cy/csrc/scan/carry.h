// What a cumulative sum carries from one block to the next: a total, and its rounding error.
#pragma once
#include "simd/lanes.h"

#if TC_REAL
typedef real number;
#define NOTHING ((real)-0.0)  // the one identity that keeps the sign of every zero
#else
typedef word number;
#define NOTHING 0
#endif

// Knuth's exact sum; the error is dropped once the carry is no longer finite.
TC_INLINE void carry_on(number *hi, number *lo, number total) {
    number term = *lo + total, sum = *hi + term, from_term = sum - *hi;
    number error = (*hi - (sum - from_term)) + (term - from_term);
    *hi = sum, *lo = TC_REAL && (error > 0 || error < 0) ? error : NOTHING;
}
