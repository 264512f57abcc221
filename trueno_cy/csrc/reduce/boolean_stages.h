// The stages over bools, four to a 32-bit lane.
#pragma once
#include "state.h"

#define ELEMENT_SIZE 1

// Name, fields, parameters, and the use of the second array.
#define EACH_STAGE(X) X(any, 1, 0, 0) X(all, 1, 0, 0)

TC_INLINE vf either(vf a, vf b) { return v_from_bits(i_or(v_bits(a), v_bits(b))); }
TC_INLINE vf both(vf a, vf b) { return v_from_bits(i_and(v_bits(a), v_bits(b))); }

FOLD(any, K(0), either, it->x)
FOLD(all, v_from_bits(ALL_TRUE), both, v_from_bits(truth(v_bits(it->x))))
