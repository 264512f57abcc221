// Sums, inner products and means. One that overflows on the way is redone on terms scaled by a power of two.
#pragma once
#include "kernel_base.h"

// No array has enough terms to overflow after this.
#define TERM_SCALE 0x1p-64

// x86 sets the sign of the NaN that it makes of inf - inf. So one with no sign was among the terms,
// and would come out of a second stage too.
TC_INLINE vm may_have_overflowed(vf sum) {
#if defined(__x86_64__) && !defined(TC_TARGET_cuda)
    return m_or(v_isinf(sum), m_and(v_isnan(sum), i_lt_signed(v_bits(sum), KI(0))));
#else
    return m_not(v_isfinite(sum));
#endif
}

TC_INLINE int wants_scaling(tc_strip *strip) {
    vf zeros = K(0);  // or NaN, once a sum is not finite
    EACH_OUTPUT(at) zeros = v_muladd(v_load(FIELD(0)), K(0), zeros);
    if (!RARELY(m_any(v_isnan(zeros)))) return 0;
    int wanted = 0;
    EACH_OUTPUT(at) wanted |= holds_for_some(strip, at, may_have_overflowed(v_load(FIELD(0))));
    if (wanted) EACH_OUTPUT(at) v_store(PARAMETER(SCALE), v_select(v_isfinite(v_load(FIELD(0))), K(1), K(TERM_SCALE)));
    return wanted;
}

TC_INLINE tc_stage_name total(tc_strip *strip, tc_stage_name name, tc_stage_name scaled_name, int averages) {
    if (strip->stage == 0) return name;
    const int scaled = strip->stage == 2, skips_nan = name == TC_STAGE_nansum;
    if (!scaled && wants_scaling(strip)) return scaled_name;
    if (averages) EACH_OUTPUT(at) {
        const vf count = skips_nan ? v_load(FIELD(1)) : K(strip->length);
        if (skips_nan) strip->degenerate |= holds_for_some(strip, at, v_eq(count, K(0)));
        v_store(FIELD(0), v_div(v_load(FIELD(0)), count));
    }
    if (scaled) EACH_OUTPUT(at) {
        const vf small = v_load(FIELD(0)), factor = v_load(PARAMETER(SCALE)), value = v_div(small, factor);
        // Only rounding can take a mean of finite terms out of range.
        const vm rounded_out = m_and(v_isinf(value), v_isfinite(small));
        v_store(FIELD(0), averages ? v_select(rounded_out, flip_sign(K(REAL_MAX), sign_bit(small)), value) : value);
    }
    return TC_DONE;
}

TC_INLINE tc_stage_name sum_kernel(tc_strip *strip) { return total(strip, TC_STAGE_sum, TC_STAGE_scaled_sum, 0); }
TC_INLINE tc_stage_name dot_kernel(tc_strip *strip) { return total(strip, TC_STAGE_dot, TC_STAGE_scaled_dot, 0); }
TC_INLINE tc_stage_name mean_kernel(tc_strip *strip) { return total(strip, TC_STAGE_sum, TC_STAGE_scaled_sum, 1); }
TC_INLINE tc_stage_name nansum_kernel(tc_strip *strip) { return total(strip, TC_STAGE_nansum, TC_STAGE_scaled_nansum, 0); }
TC_INLINE tc_stage_name nanmean_kernel(tc_strip *strip) { return total(strip, TC_STAGE_nansum, TC_STAGE_scaled_nansum, 1); }
