// The arithmetic between two neighbours in sorted order, with NumPy's roundings.
//
// It is done in float64, and rounded after each step. For one sum or product of narrower floats that gives their own result.
#pragma once
#include "common/float16.h"
#include "keys.h"

enum { MOST_BLENDS = 256 };

typedef struct { double low[MOST_BLENDS], high[MOST_BLENDS], gap[MOST_BLENDS], result[MOST_BLENDS]; } blends;

TC_INLINE double rounded(double x, int bits) { return bits == 64 ? x : bits == 32 ? (float)x : from_float16(to_float16((float)x)); }

static void round_each(double *x, ptrdiff_t count, int bits) {
    for (ptrdiff_t i = 0; bits == 32 && i < count; i++) x[i] = rounded(x[i], 32);
    for (ptrdiff_t i = 0; TC_BITS == 32 && bits == 16 && i < count; i++) x[i] = rounded(x[i], 16);
}

TC_INLINE int is_finite(double x) { return __builtin_fabs(x) <= 0x1.fffffffffffffp1023; }

// Returns whether a gap is too wide for NumPy.
static int widen(blends *b, const tc_blend *rule, const char *lower, const char *upper, ptrdiff_t count) {
    const key *low = (const key *)lower, *high = (const key *)upper;
    word gaps = 0;
    if (rule->kind == TC_REAL_VALUES) {
        for (ptrdiff_t i = 0; i < count; i++) {
            b->low[i] = ((const real *)lower)[i], b->high[i] = ((const real *)upper)[i];
            b->gap[i] = b->high[i] - b->low[i];
        }
        return 0;
    }
    for (ptrdiff_t i = 0; rule->kind == TC_SIGNED_VALUES && i < count; i++) b->low[i] = (double)low[i], b->high[i] = (double)high[i];
    for (ptrdiff_t i = 0; rule->kind != TC_SIGNED_VALUES && i < count; i++) b->low[i] = (double)(word)low[i], b->high[i] = (double)(word)high[i];
    for (ptrdiff_t i = 0; !rule->is_mean && i < count; i++) {
        const word gap = (word)high[i] - (word)low[i];
        b->gap[i] = (double)gap, gaps |= gap;
    }
    return gaps > rule->widest_gap;
}

// From the nearer neighbour, so that the ends are exact.
static void interpolate_between(blends *b, const tc_blend *rule, const double *fractions, ptrdiff_t count) {
    double *const x = b->result;
    for (ptrdiff_t i = 0; i < count; i++) x[i] = fractions[i] >= 0.5 ? -(1 - fractions[i]) : fractions[i];
    round_each(x, count, rule->fraction_bits);
    round_each(b->gap, count, rule->gap_bits);
    for (ptrdiff_t i = 0; i < count; i++) x[i] *= b->gap[i];
    round_each(x, count, rule->result_bits);
    for (ptrdiff_t i = 0; i < count; i++) x[i] += fractions[i] >= 0.5 ? b->high[i] : b->low[i];
    for (ptrdiff_t i = 0; TC_BITS == 64 && rule->never_decreases && i < count; i++) {
        const double middle = b->high[i] - 0.5 * b->gap[i], capped = fractions[i] < 0.5 && x[i] > middle ? middle : x[i];
        x[i] = capped < b->low[i] ? b->low[i] : capped;
    }
}

static int blend(const tc_blend *rule, char *results, const char *lower, const char *upper, const double *fractions, ptrdiff_t count) {
    blends b;
    double *const x = b.result;
    const int wraps = widen(&b, rule, lower, upper, count);
    int64_t is_irregular = 0;
    if (rule->is_mean) {
        // NumPy's sum starts from 0, which takes the sign off -0.
        for (ptrdiff_t i = 0; i < count; i++) x[i] = 0.0 + b.low[i] + b.high[i];
    } else interpolate_between(&b, rule, fractions, count);
    round_each(x, count, rule->result_bits);

    const double scale = rule->is_mean ? 0.5 : 1;
    for (ptrdiff_t i = 0; i < count; i++) is_irregular |= (int64_t)(!is_finite(x[i]) & (b.low[i] == b.low[i])), x[i] *= scale;
    for (ptrdiff_t i = 0; is_irregular && i < count; i++) {
        if (is_finite(x[i]) || !is_finite(b.low[i]) || !is_finite(b.high[i])) continue;
        const double fraction = rule->is_mean ? 0.5 : fractions[i];  // only a step on the way overflowed
        x[i] = b.low[i] == b.high[i] ? b.low[i] : b.low[i] * (1 - fraction) + b.high[i] * fraction;
    }

    if (rule->result_bits == 64) memcpy(results, x, (size_t)count * 8);
    for (ptrdiff_t i = 0; TC_BITS == 32 && rule->result_bits == 32 && i < count; i++) ((float *)results)[i] = (float)x[i];
    for (ptrdiff_t i = 0; TC_BITS == 32 && rule->result_bits == 16 && i < count; i++) ((uint16_t *)results)[i] = to_float16((float)x[i]);
    return wraps || is_irregular;
}
