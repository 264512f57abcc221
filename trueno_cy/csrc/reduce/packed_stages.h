// The stages over integers of 8 and 16 bits, which share a 32-bit lane. Others widen them first.
#pragma once
#include "state.h"

#define ELEMENT_SIZE (TC_ELEMENT_BITS / 8)

// Name, fields, parameters, and the use of the second array.
#define EACH_STAGE(X) X(min, 1, 0, 0) X(max, 1, 0, 0) X(minmax, 2, 0, 0)

TC_INLINE vf smaller(vf a, vf b) { return v_from_bits(packed_min(v_bits(a), v_bits(b))); }
TC_INLINE vf larger(vf a, vf b) { return v_from_bits(packed_max(v_bits(a), v_bits(b))); }

#define LOWEST v_from_bits(KI(TC_SIGNED ? PACKED_SIGN_BITS : 0))
#define HIGHEST v_from_bits(i_not(v_bits(LOWEST)))

FOLD(min, HIGHEST, smaller, it->x)
FOLD(max, LOWEST, larger, it->x)
BOTH(minmax, min, max)
