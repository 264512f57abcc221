// The reductions of floating-point elements.
//
// Where a stage is repeated for some outputs, the others keep their parameters, and so their bits.
#pragma once
#include "number_kernels.h"
#include "softmax.h"
#include "spread.h"
#include "totals.h"

#define EACH_KERNEL(X)                                                                           \
    X(sum) X(prod) X(dot) X(mean) X(min) X(max) X(minmax) X(argmin) X(argmax)                     \
    X(nansum) X(nanmean) X(nanmin) X(nanmax) X(nanargmin) X(nanargmax)                            \
    X(var) X(std) X(nanvar) X(nanstd) X(zscore) X(nanzscore) X(minmax_normalize)                  \
    X(norm_1) X(norm_2) X(norm_inf) X(normalize_1) X(normalize_2) X(normalize_inf)                \
    X(logsumexp) X(softmax) X(log_softmax)

TC_INLINE tc_stage_name prod_kernel(tc_strip *strip) {
    const real limit = 2 * EXPONENT_BIAS - 40;
    if (strip->stage == 0) return TC_STAGE_product;
    EACH_OUTPUT(at) v_store(FIELD(0), scale(v_load(FIELD(0)), at_most(at_least(v_load(FIELD(1)), -limit), limit)));
    return TC_DONE;
}

TC_INLINE tc_stage_name extreme_of_numbers(tc_strip *strip, tc_stage_name name) {
    if (strip->stage == 0) return name;
    EACH_OUTPUT(at) strip->degenerate |= holds_for_some(strip, at, v_isnan(v_load(FIELD(0))));
    return TC_DONE;
}

TC_INLINE tc_stage_name nanmin_kernel(tc_strip *strip) { return extreme_of_numbers(strip, TC_STAGE_nanmin); }
TC_INLINE tc_stage_name nanmax_kernel(tc_strip *strip) { return extreme_of_numbers(strip, TC_STAGE_nanmax); }

// An infinite best may mean that there was no number at all. The one-field stage that tells leaves
// the indices in place.
TC_INLINE tc_stage_name place_among_numbers(tc_strip *strip, tc_stage_name name) {
    if (strip->stage == 0) return name;
    if (strip->stage == 2) return extreme_of_numbers(strip, name);
    EACH_OUTPUT(at) if (holds_for_some(strip, at, v_isinf(v_load(FIELD(0))))) return TC_STAGE_nanmax;
    return TC_DONE;
}

TC_INLINE tc_stage_name nanargmin_kernel(tc_strip *strip) { return place_among_numbers(strip, TC_STAGE_nanargmin); }
TC_INLINE tc_stage_name nanargmax_kernel(tc_strip *strip) { return place_among_numbers(strip, TC_STAGE_nanargmax); }
