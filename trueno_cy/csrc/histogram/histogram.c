// Binning. Products only guess: comparisons with the edges decide.
#include "histogram.h"

#include "simd/simd.h"

typedef real value_t __attribute__((aligned(1), may_alias));

TC_INLINE word bits_of(real x) { return (union { real value; word bits; }){x}.bits; }
TC_INLINE real from_bits(word bits) { return (union { word bits; real value; }){bits}.value; }
// NaN becomes `low`.
TC_INLINE real clamp(real x, real low, real high) { x = x > low ? x : low; return x < high ? x : high; }
TC_INLINE int is_finite(real x) { return (bits_of(x) & ~SIGN_BIT) < INFINITY_BITS; }

// Nothing reaches the NaN that follows infinity.
static real next_up(real x) { return from_bits(x == 0 ? 1 : x > 0 ? bits_of(x) + 1 : bits_of(x) - 1); }

// None of these ever falls as x rises, which is what makes a guess safe.
TC_INLINE real position(real x, real low, real scale) { return (x - low) * scale + 1; }
TC_INLINE int32_t linear_cell(real x, real low, real scale, int32_t cells) { return (int32_t)clamp((x - low) * scale, 0, (real)(cells - 1)); }
TC_INLINE int32_t logarithmic_cell(real x, real low, real high, int shift) { return (int32_t)((bits_of(clamp(x, low, high)) - bits_of(low)) >> shift); }

static int are_even(tc_binning *b, const real *thresholds) {
    const real low = thresholds[0], scale = (real)b->bins / (thresholds[b->bins] - low);
    real margin = 0;
    for (int32_t i = 0; i <= b->bins; i++) {
        const real error = position(thresholds[i], low, scale) - (real)(i + 1), size = error < 0 ? -error : error;
        if (!(size < (real)0.25)) return 0;
        margin = size > margin ? size : margin;
    }
    b->method = TC_EVEN_BINS, b->low = low, b->scale = scale, b->margin = margin, b->steps = 0;
    return b->bins < INTEGRAL_FROM / 4;
}

// Fills the table, and returns the most thresholds in one cell.
static int32_t tabulate(tc_binning *b, const real *thresholds, int32_t *first_slots, int method) {
    int32_t first = 0, last = b->bins, most = 0;
    while (first < last && !(is_finite(thresholds[first]) && (method == TC_LINEAR_CELLS || thresholds[first] > 0))) first++;
    while (last > first && !is_finite(thresholds[last])) last--;
    const real low = thresholds[first], high = thresholds[last], scale = (real)b->cells / (high - low);
    if (method == TC_LOGARITHMIC_CELLS && !(low > 0)) return INT32_MAX;
    b->method = method, b->low = low, b->high = high, b->scale = scale, b->shift = 0;
    while (method == TC_LOGARITHMIC_CELLS && (bits_of(high) - bits_of(low)) >> b->shift >= (word)b->cells) b->shift++;
    memset(first_slots, 0, sizeof(int32_t) * (size_t)(b->cells + 1));
    for (int32_t i = 0; i <= b->bins && thresholds[i] == thresholds[i]; i++) {
        const real x = thresholds[i];
        first_slots[1 + (method == TC_LINEAR_CELLS ? linear_cell(x, low, scale, b->cells) : logarithmic_cell(x, low, high, b->shift))]++;
    }
    for (int32_t cell = 1; cell <= b->cells; cell++) {
        most = first_slots[cell] > most ? first_slots[cell] : most;
        first_slots[cell] += first_slots[cell - 1];
    }
    return most;
}

static void prepare(tc_binning *b, char *room, const double *edges, ptrdiff_t bins, ptrdiff_t cells) {
    real *thresholds = (real *)room;
    int32_t *first_slots = (int32_t *)(room + tc_binning_bytes(bins, -1));
    b->bins = (int32_t)bins, b->cells = (int32_t)cells, b->thresholds = thresholds, b->first_slots = first_slots;
    for (ptrdiff_t i = 0; i <= bins; i++) {
        const real nearest = (real)edges[i];
        thresholds[i] = nearest < edges[i] || (nearest == edges[i] && i == bins) ? next_up(nearest) : nearest;
    }
    if (are_even(b, thresholds)) return;
    const int32_t logarithmic = tabulate(b, thresholds, first_slots, TC_LOGARITHMIC_CELLS);
    int32_t most = tabulate(b, thresholds, first_slots, TC_LINEAR_CELLS);
    if (logarithmic < most) most = tabulate(b, thresholds, first_slots, TC_LOGARITHMIC_CELLS);
    for (b->steps = 0; most >> b->steps;) b->steps++;
    for (ptrdiff_t i = 1; i < (ptrdiff_t)1 << b->steps; i++) thresholds[bins + i] = (real)__builtin_nan("");
}

// The position is within a half of the nearest threshold's slot, and a comparison with that threshold decides.
TC_INLINE void compare_with_nearest(signed_word *restrict found, const value_t *x, ptrdiff_t count, const tc_binning *b) {
    const real low = (real)b->low, scale = (real)b->scale, last = (real)b->bins, *thresholds = b->thresholds;
    for (ptrdiff_t i = 0; i < count; i++) {
        const int32_t nearest = (int32_t)clamp(position(x[i], low, scale) - (real)0.5, 0, last);
        found[i] = nearest + (x[i] >= thresholds[nearest]);
    }
}

// Each threshold's position is within the margin of its slot, so only a value as near as that needs a comparison.
TC_INLINE void assign_evenly(signed_word *restrict found, const value_t *x, ptrdiff_t count, const tc_binning *b) {
    const vf low = K(b->low), scale = K(b->scale), clear = K(0.5 - b->margin), last = K(b->bins + 1);
    const real *thresholds = b->thresholds;
    for (; count >= LANES; count -= LANES, x += LANES, found += LANES) {
        const vf place = v_add(v_mul(v_sub(v_load(x), low), scale), K(1));
        const vf centred = v_min(v_max(v_sub(place, K(0.5)), K(0)), last), rounded = v_add(centred, K(ROUNDER));
        const vf off_centre = v_from_bits(i_and(v_bits(v_sub(centred, v_sub(rounded, K(ROUNDER)))), KI(~SIGN_BIT)));
        if (!RARELY(m_any(v_le(clear, off_centre)))) {
            i_store(found, i_sub(v_bits(rounded), v_bits(K(ROUNDER))));
            continue;
        }
        const vf nearest = v_min(v_max(v_sub(place, K(1)), K(0)), K(b->bins));
        i_store(found, i_sub(v_bits(v_add(nearest, K(ROUNDER))), v_bits(K(ROUNDER))));
        for (int i = 0; i < LANES; i++) found[i] += x[i] >= thresholds[found[i]];
    }
    compare_with_nearest(found, x, count, b);
}

// A step goes through the whole block, so that no load waits for another.
TC_INLINE void search(signed_word *restrict found, const value_t *x, ptrdiff_t count, const tc_binning *b) {
    const real low = (real)b->low, high = (real)b->high, scale = (real)b->scale, *thresholds = b->thresholds;
    if (b->method == TC_LINEAR_CELLS)
        for (ptrdiff_t i = 0; i < count; i++) found[i] = linear_cell(x[i], low, scale, b->cells);
    else
        for (ptrdiff_t i = 0; i < count; i++) found[i] = logarithmic_cell(x[i], low, high, b->shift);
    for (ptrdiff_t i = 0; i < count; i++) found[i] = b->first_slots[found[i]];
    for (int32_t half = 1 << b->steps >> 1; half; half >>= 1)
        for (ptrdiff_t i = 0; i < count; i++) found[i] += half & -(x[i] >= thresholds[found[i] + half - 1]);
}

static void assign(int64_t *restrict slots, int is_first, const char *values, ptrdiff_t count, const tc_binning *b) {
    const value_t *x = (const value_t *)values;
    const uint32_t length = (uint32_t)b->bins + 2;
    signed_word found[TC_MOST_ASSIGNED];
    b->method == TC_EVEN_BINS ? assign_evenly(found, x, count, b) : search(found, x, count, b);
    for (ptrdiff_t i = 0; is_first && i < count; i++) slots[i] = found[i];
    for (ptrdiff_t i = 0; !is_first && i < count; i++) slots[i] = (int64_t)((uint64_t)(uint32_t)slots[i] * length) + found[i];
}

const struct tc_histogram TC_FOR_DTYPE(tc_histogram) = {prepare, assign};

// Dtypes: float32 float64
// Vectorised: float32 float64
