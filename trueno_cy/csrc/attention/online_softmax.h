// The steps of attention's softmax, on the CPU and the GPU alike. Like math/, it has no include guard.
#pragma once
#include <math.h>
#include "attention.h"
#include TC_MATH_HEADER

// The largest score before any key. It is finite, so that subtracting it from -inf gives no NaN.
#define NO_TOP ((real)-REAL_MAX)
#define HIDDEN (-(real)INFINITY)

// The weight of a score that lies so far from the top. It is zero where it would be subnormal.
TC_INLINE vf weight_at(vf distance) { return zero_where(v_lt(distance, K(-EXP_ORDINARY)), exp_ordinary(distance)); }

// The same, but -0 marks a hidden key.
TC_INLINE vf marked_weight(vf score, vf top) {
    return v_select(v_eq(score, K(HIDDEN)), K(-0.0), weight_at(v_sub(score, top)));
}

TC_INLINE nm is_marked(nf weight) { return n_eq_int(n_bits(weight), n_splat_int(SIGN_BIT)); }

// A score plus its entry of an additive mask, whose -inf hides even a NaN.
TC_INLINE nf biased(nf score, nf bias) { return n_select(n_eq(bias, n_splat(HIDDEN)), bias, score + bias); }

// An entry of a float64 mask. A finite one stays finite, since only -inf hides a key.
TC_INLINE real narrowed_bias(double bias) {
    const real rounded = (real)bias;
    const real nearest = rounded > REAL_MAX ? (real)REAL_MAX : rounded < NO_TOP ? NO_TOP : rounded;
    return (real)(bias * 0) == 0 ? nearest : rounded;
}

// With no key to see, the result is 0. Adding zero makes it the same whether a hidden key was skipped or not.
TC_INLINE nf weighted_mean(nf sum, real total) { return (sum + n_splat(0)) / n_splat(total == 0 ? 1 : total); }
