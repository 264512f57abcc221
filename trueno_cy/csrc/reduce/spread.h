// Variances and norms, and the functions that divide by them.
#pragma once
#include "totals.h"

// Asks for (x * scale - centre - centre_lo) / divisor. The scale and the centre are in place.
TC_INLINE void set_affine(tc_strip *strip, ptrdiff_t at, vf centre_lo, vf divisor) {
    v_store(PARAMETER(CENTRE_LO), centre_lo);
    v_store(PARAMETER(DIVISOR), divisor);
}

// A kernel that ends with a writing stage jumps to this count.
#define WRITTEN 100
TC_INLINE tc_stage_name lastly(tc_strip *strip, tc_stage_name name) { strip->stage = WRITTEN; return name; }

// A sum of squares that overflows, or is small enough to have lost terms, is redone on elements
// scaled by a power of two.
#define SCALE_DOWN BY_WIDTH(0x1p-88, 0x1p-600)
#define SCALE_UP BY_WIDTH(0x1p100, 0x1p700)
#define SMALL_SQUARES BY_WIDTH(0x1p-90, 0x1p-900)
// Around a larger centre, no deviation but zero has so small a square.
#define SMALL_CENTRE BY_WIDTH(0x1p-15, 0x1p-300)

TC_INLINE vf better_scale(vf total, vf centre, vf current) {
    vm small = m_and(v_lt(total, K(SMALL_SQUARES)), v_lt(v_abs(centre), K(SMALL_CENTRE)));
    vf wanted = v_select(v_isinf(total), K(SCALE_DOWN), v_select(small, K(SCALE_UP), K(1)));
    return v_select(v_eq(current, K(1)), wanted, current);
}

// Deviations are taken from the mean of a few elements. If that guess is so far off that the sums
// cancel, the stage is redone from the mean that it found.
#define SAMPLE 16
#define MOST_ATTEMPTS 6

TC_INLINE void guess_centres(tc_strip *strip, int skips_nan) {
    EACH_OUTPUT(at) {
        vf mean = v_div(v_load(FIELD(0)), skips_nan ? v_load(FIELD(1)) : K(strip->prefix));
        v_store(PARAMETER(CENTRE), v_select(v_isfinite(mean), mean, K(0)));
        v_store(PARAMETER(SCALE), K(1));
    }
    strip->prefix = strip->length;
}

TC_INLINE int improve_centres(tc_strip *strip, int skips_nan) {
    int changed = 0;
    EACH_OUTPUT(at) {
        vf sum = v_load(FIELD(0)), squares = v_load(FIELD(1));
        vf centre = v_load(PARAMETER(CENTRE)), current = v_load(PARAMETER(SCALE));
        vf offset = v_div(sum, skips_nan ? v_load(FIELD(2)) : K(strip->length));
        vf wanted = better_scale(squares, centre, current);
        vm rescaled = v_ne(wanted, current), cancels = v_gt(v_mul(offset, sum), v_mul(squares, K(0.75)));
        if (!holds_for_some(strip, at, m_or(rescaled, cancels))) continue;
        centre = v_select(rescaled, v_mul(centre, wanted), v_select(cancels, v_add(centre, offset), centre));
        v_store(PARAMETER(CENTRE), centre);
        v_store(PARAMETER(SCALE), wanted);
        changed = 1;
    }
    return changed;
}

typedef enum { VARIANCE, DEVIATION, SCORES } spread_result;

TC_INLINE tc_stage_name spread(tc_strip *strip, spread_result wanted, int skips_nan) {
    const tc_stage_name moments = skips_nan ? TC_STAGE_nanmoments : TC_STAGE_moments;
    if (strip->stage > WRITTEN) return TC_DONE;
    if (strip->stage == 0) {
        strip->prefix = strip->length < SAMPLE ? strip->length : SAMPLE;
        return skips_nan ? TC_STAGE_nansum : TC_STAGE_sum;
    }
    if (strip->stage == 1) return guess_centres(strip, skips_nan), moments;
    if (strip->stage <= MOST_ATTEMPTS && improve_centres(strip, skips_nan)) return moments;

    EACH_OUTPUT(at) {
        vf count = skips_nan ? v_load(FIELD(2)) : K(strip->length);
        vf freedom = skips_nan ? v_sub(count, K(strip->ddof)) : K(strip->length - strip->ddof);
        vm none = v_le(freedom, K(0));
        strip->degenerate |= wanted != SCORES && holds_for_some(strip, at, none);
        vf sum = v_load(FIELD(0)), offset = v_div(sum, count), factor = v_load(PARAMETER(SCALE));
        // As in NumPy: with no freedom, `var` divides by zero and the others are NaN.
        vf variance = v_div(v_nmuladd(offset, sum, v_load(FIELD(1))),
                            v_select(none, skips_nan || wanted == SCORES ? V_NAN : K(0), freedom));
        if (wanted == SCORES) set_affine(strip, at, offset, v_sqrt(variance));
        else v_store(FIELD(0), v_div(wanted == VARIANCE ? v_div(variance, factor) : v_sqrt(variance), factor));
    }
    return wanted == SCORES ? lastly(strip, TC_STAGE_affine) : TC_DONE;
}

TC_INLINE tc_stage_name var_kernel(tc_strip *strip) { return spread(strip, VARIANCE, 0); }
TC_INLINE tc_stage_name std_kernel(tc_strip *strip) { return spread(strip, DEVIATION, 0); }
TC_INLINE tc_stage_name nanvar_kernel(tc_strip *strip) { return spread(strip, VARIANCE, 1); }
TC_INLINE tc_stage_name nanstd_kernel(tc_strip *strip) { return spread(strip, DEVIATION, 1); }
TC_INLINE tc_stage_name zscore_kernel(tc_strip *strip) { return spread(strip, SCORES, 0); }
TC_INLINE tc_stage_name nanzscore_kernel(tc_strip *strip) { return spread(strip, SCORES, 1); }

TC_INLINE tc_stage_name norm(tc_strip *strip, tc_stage_name name, int divides) {
    if (strip->stage > WRITTEN) return TC_DONE;
    if (strip->stage == 0) {
        EACH_OUTPUT(at) v_store(PARAMETER(SCALE), K(1)), v_store(PARAMETER(CENTRE), K(0));
        return name;
    }
    int rescaled = 0;
    if (strip->stage == 1 && name != TC_STAGE_peak) EACH_OUTPUT(at) {
        vf wanted = better_scale(v_load(FIELD(0)), K(0), K(1));
        rescaled |= holds_for_some(strip, at, v_ne(wanted, K(1)));
        v_store(PARAMETER(SCALE), wanted);
    }
    if (rescaled) return name;
    EACH_OUTPUT(at) {
        vf size = name == TC_STAGE_squares ? v_sqrt(v_load(FIELD(0))) : v_load(FIELD(0));
        if (divides) set_affine(strip, at, K(0), size);
        else v_store(FIELD(0), v_div(size, v_load(PARAMETER(SCALE))));
    }
    return divides ? lastly(strip, TC_STAGE_affine) : TC_DONE;
}

TC_INLINE tc_stage_name norm_1_kernel(tc_strip *strip) { return norm(strip, TC_STAGE_magnitudes, 0); }
TC_INLINE tc_stage_name norm_2_kernel(tc_strip *strip) { return norm(strip, TC_STAGE_squares, 0); }
TC_INLINE tc_stage_name norm_inf_kernel(tc_strip *strip) { return norm(strip, TC_STAGE_peak, 0); }
TC_INLINE tc_stage_name normalize_1_kernel(tc_strip *strip) { return norm(strip, TC_STAGE_magnitudes, 1); }
TC_INLINE tc_stage_name normalize_2_kernel(tc_strip *strip) { return norm(strip, TC_STAGE_squares, 1); }
TC_INLINE tc_stage_name normalize_inf_kernel(tc_strip *strip) { return norm(strip, TC_STAGE_peak, 1); }

TC_INLINE tc_stage_name minmax_normalize_kernel(tc_strip *strip) {
    if (strip->stage > WRITTEN) return TC_DONE;
    if (strip->stage == 0) return TC_STAGE_minmax;
    EACH_OUTPUT(at) {
        vf low = v_load(FIELD(0)), high = v_load(FIELD(1));
        vf factor = v_select(v_isinf(v_sub(high, low)), K(0.5), K(1));
        v_store(PARAMETER(SCALE), factor);
        v_store(PARAMETER(CENTRE), v_mul(low, factor));
        set_affine(strip, at, K(0), v_sub(v_mul(high, factor), v_mul(low, factor)));
    }
    return lastly(strip, TC_STAGE_affine);
}
