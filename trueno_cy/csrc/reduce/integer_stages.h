// The stages over integers.
#pragma once
#include "state.h"

#define ELEMENT_SIZE (TC_BITS / 8)

// Name, fields, parameters, and the use of the second array.
#define EACH_STAGE(X)                                                     \
    X(sum, 1, 0, 0) X(product, 1, 0, 0) X(dot, 1, 0, TC_READS_SECOND)    \
    X(min, 1, 0, 0) X(max, 1, 0, 0) X(minmax, 2, 0, 0) X(argmin, 2, 0, 0) X(argmax, 2, 0, 0)

#define ON_BITS(name, op) TC_INLINE vf name(vf a, vf b) { return v_from_bits(op(v_bits(a), v_bits(b))); }
ON_BITS(wrapping_sum, op_add)
ON_BITS(wrapping_product, op_multiply)
ON_BITS(smaller, op_minimum)
ON_BITS(larger, op_maximum)
TC_INLINE vm below(vf a, vf b) { return op_less(v_bits(a), v_bits(b)); }
TC_INLINE vm above(vf a, vf b) { return op_greater(v_bits(a), v_bits(b)); }

#define LOWEST v_from_bits(KI(TC_SIGNED ? SIGN_BIT : 0))
#define HIGHEST v_from_bits(i_not(v_bits(LOWEST)))

FOLD(sum, K(0), wrapping_sum, it->x)
FOLD(product, v_from_bits(KI(1)), wrapping_product, it->x)
FOLD(dot, K(0), wrapping_sum, wrapping_product(it->x, it->second))
FOLD(min, HIGHEST, smaller, it->x)
FOLD(max, LOWEST, larger, it->x)
BOTH(minmax, min, max)
SEARCH(argmin, HIGHEST, below)
SEARCH(argmax, LOWEST, above)
