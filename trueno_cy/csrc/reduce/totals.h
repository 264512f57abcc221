// Sums and means. One that overflows on the way is redone on terms scaled by a power of two.

// No array has enough terms to overflow after this.
#define TERM_SCALE 0x1p-64

// x86 sets the sign of the NaN that it makes of inf - inf. So one with no sign was among the terms,
// and would come out of a second pass too.
TC_INLINE vm may_have_overflowed(vf sum) {
#if defined(__x86_64__) && !defined(TC_TARGET_cuda)
    return m_or(v_isinf(sum), m_and(v_isnan(sum), i_lt_signed(v_bits(sum), KI(0))));
#else
    return m_not(v_isfinite(sum));
#endif
}

TC_INLINE int wants_scaling(tc_tile *tile) {
    int wanted = 0;
    EACH_OUTPUT(at) {
        const vf sum = v_load(FIELD(0));
        if (RARELY(!m_all(v_isfinite(sum)))) wanted |= holds_for_some(tile, at, may_have_overflowed(sum));
    }
    if (wanted) EACH_OUTPUT(at) {
        v_store(PARAMETER(SCALE), v_select(v_isfinite(v_load(FIELD(0))), K(1), K(TERM_SCALE)));
        v_store(PARAMETER(CENTRE), K(0));
    }
    return wanted;
}

// The first moment about zero is the scaled sum.
TC_INLINE tc_pass_name total(tc_tile *tile, int averages, int skips_nan) {
    if (tile->stage == 0) return skips_nan ? TC_PASS_nansum : TC_PASS_sum;
    const int scaled = tile->stage == 2;
    if (!scaled && wants_scaling(tile)) return skips_nan ? TC_PASS_nanmoments : TC_PASS_moments;
    if (averages) EACH_OUTPUT(at) {
        const vf count = skips_nan ? v_load(FIELD(1 + scaled)) : K(tile->length);
        if (skips_nan) tile->degenerate |= holds_for_some(tile, at, v_eq(count, K(0)));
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

TC_INLINE tc_pass_name sum_program(tc_tile *tile) { return total(tile, 0, 0); }
TC_INLINE tc_pass_name mean_program(tc_tile *tile) { return total(tile, 1, 0); }
TC_INLINE tc_pass_name nansum_program(tc_tile *tile) { return total(tile, 0, 1); }
TC_INLINE tc_pass_name nanmean_program(tc_tile *tile) { return total(tile, 1, 1); }
