// The softmax family: the maximum, then a sum of exponentials below it.
#pragma once
#include "spread.h"

TC_INLINE tc_stage_name shifted_by_maximum(tc_strip *strip, tc_stage_name name) {
    EACH_OUTPUT(at) v_store(PARAMETER(SHIFT), v_load(FIELD(0)));
    return name;
}

TC_INLINE vf log_of_exponentials(const tc_strip *strip, ptrdiff_t at) {
    return log_of_wide(two_sum(v_load(FIELD(1)), v_load(FIELD(0))));
}

TC_INLINE tc_stage_name logsumexp_kernel(tc_strip *strip) {
    if (strip->stage == 0) return TC_STAGE_max;
    if (strip->stage == 1) return shifted_by_maximum(strip, TC_STAGE_exponentials);
    EACH_OUTPUT(at) {
        vf top = v_load(PARAMETER(SHIFT));
        v_store(FIELD(0), v_select(v_isfinite(top), v_add(top, log_of_exponentials(strip, at)), top));
    }
    return TC_DONE;
}

TC_INLINE tc_stage_name softmax_kernel(tc_strip *strip) {
    if (strip->stage > WRITTEN) return TC_DONE;
    if (strip->stage == 0) return TC_STAGE_largest;
    if (strip->stage == 1) return shifted_by_maximum(strip, TC_STAGE_stored_exponentials);
    EACH_OUTPUT(at) v_store(PARAMETER(SCALE), v_div(K(1), v_load(FIELD(0))));
    return lastly(strip, TC_STAGE_rescale);
}

TC_INLINE tc_stage_name log_softmax_kernel(tc_strip *strip) {
    if (strip->stage > WRITTEN) return TC_DONE;
    if (strip->stage == 0) return TC_STAGE_largest;
    if (strip->stage == 1) return shifted_by_maximum(strip, TC_STAGE_exact_exponentials);
    EACH_OUTPUT(at) {
        v_store(PARAMETER(CENTRE), v_load(PARAMETER(SHIFT)));
        v_store(PARAMETER(SCALE), K(1));
        set_affine(strip, at, log_of_exponentials(strip, at), K(1));
    }
    return lastly(strip, TC_STAGE_affine);
}
