// The reductions of integers.
#define EACH_PROGRAM(X) \
    X(sum) X(prod) X(dot) X(min) X(max) X(minmax) X(argmin) X(argmax) X(first_false) X(first_true)

#include "number_kernels.h"
ONE_PASS(sum, sum)
ONE_PASS(dot, dot)
ONE_PASS(prod, product)

// argmin and argmax of bools, which arrive as 0 and 1.
TC_INLINE tc_pass_name first_equal(tc_tile *tile, tc_pass_name name, word wanted) {
    int searching = tile->stage == 0;
    if (tile->stage && tile->prefix < tile->length)
        EACH_OUTPUT(at) searching |= holds_for_some(tile, at, op_not_equal(i_load(FIELD(0)), KI(wanted)));
    return searching ? on_longer_prefix(tile, name) : TC_DONE;
}

TC_INLINE tc_pass_name first_false_program(tc_tile *tile) { return first_equal(tile, TC_PASS_argmin, 0); }
TC_INLINE tc_pass_name first_true_program(tc_tile *tile) { return first_equal(tile, TC_PASS_argmax, 1); }
