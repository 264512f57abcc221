// The reductions of floating-point elements.
//
// Where a pass is repeated for some outputs, the others keep their parameters, and so their bits.
#define EACH_PROGRAM(X)                                                                           \
    X(sum) X(prod) X(dot) X(mean) X(min) X(max) X(minmax) X(argmin) X(argmax)                     \
    X(nansum) X(nanmean) X(nanmin) X(nanmax) X(nanargmin) X(nanargmax)                            \
    X(var) X(std) X(nanvar) X(nanstd) X(zscore) X(nanzscore) X(minmax_normalize)                  \
    X(norm_1) X(norm_2) X(norm_inf) X(normalize_1) X(normalize_2) X(normalize_inf)                \
    X(logsumexp) X(softmax) X(log_softmax)

#include "number_kernels.h"
#include "totals.h"

TC_INLINE tc_pass_name prod_program(tc_tile *tile) {
    const real limit = 2 * EXPONENT_BIAS - 40;
    if (tile->stage == 0) return TC_PASS_product;
    EACH_OUTPUT(at) v_store(FIELD(0), scale(v_load(FIELD(0)), at_most(at_least(v_load(FIELD(1)), -limit), limit)));
    return TC_DONE;
}

TC_INLINE tc_pass_name extreme_of_numbers(tc_tile *tile, tc_pass_name name) {
    if (tile->stage == 0) return name;
    EACH_OUTPUT(at) tile->degenerate |= holds_for_some(tile, at, v_isnan(v_load(FIELD(0))));
    return TC_DONE;
}

TC_INLINE tc_pass_name nanmin_program(tc_tile *tile) { return extreme_of_numbers(tile, TC_PASS_nanmin); }
TC_INLINE tc_pass_name nanmax_program(tc_tile *tile) { return extreme_of_numbers(tile, TC_PASS_nanmax); }

// An infinite best may mean that there was no number at all. The one-field pass that tells leaves
// the indices in place.
TC_INLINE tc_pass_name place_among_numbers(tc_tile *tile, tc_pass_name name) {
    if (tile->stage == 0) return name;
    if (tile->stage == 2) return extreme_of_numbers(tile, name);
    EACH_OUTPUT(at) if (holds_for_some(tile, at, v_isinf(v_load(FIELD(0))))) return TC_PASS_nanmax;
    return TC_DONE;
}

TC_INLINE tc_pass_name nanargmin_program(tc_tile *tile) { return place_among_numbers(tile, TC_PASS_nanargmin); }
TC_INLINE tc_pass_name nanargmax_program(tc_tile *tile) { return place_among_numbers(tile, TC_PASS_nanargmax); }

// Asks for (x * scale - centre - centre_lo) / divisor. The scale and the centre are in place.
TC_INLINE void set_affine(tc_tile *tile, ptrdiff_t at, vf centre_lo, vf divisor) {
    v_store(PARAMETER(CENTRE_LO), centre_lo);
    v_store(PARAMETER(DIVISOR), divisor);
}

// A program that ends with a writing pass jumps to this stage.
#define WRITTEN 100
TC_INLINE tc_pass_name lastly(tc_tile *tile, tc_pass_name name) { tile->stage = WRITTEN; return name; }

#include "spread.h"
#include "softmax.h"
