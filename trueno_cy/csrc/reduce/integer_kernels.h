// The reductions of integers.
#pragma once
#include "number_kernels.h"

#define EACH_KERNEL(X) \
    X(sum) X(prod) X(dot) X(min) X(max) X(minmax) X(argmin) X(argmax) X(first_false) X(first_true)

ONE_STAGE(sum, sum)
ONE_STAGE(dot, dot)
ONE_STAGE(prod, product)

// argmin and argmax of bools, which arrive as 0 and 1.
TC_INLINE tc_stage_name first_equal(tc_strip *strip, tc_stage_name name, word wanted) {
    int searching = strip->stage == 0;
    if (strip->stage && strip->prefix < strip->length)
        EACH_OUTPUT(at) searching |= holds_for_some(strip, at, op_not_equal(i_load(FIELD(0)), KI(wanted)));
    return searching ? on_longer_prefix(strip, name) : TC_DONE;
}

TC_INLINE tc_stage_name first_false_kernel(tc_strip *strip) { return first_equal(strip, TC_STAGE_argmin, 0); }
TC_INLINE tc_stage_name first_true_kernel(tc_strip *strip) { return first_equal(strip, TC_STAGE_argmax, 1); }
