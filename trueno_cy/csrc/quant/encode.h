// Choosing scales and codes, a row in each lane. Nothing here fuses, so every target writes the same bytes.
//
// The blocks of 32 follow GGUF's reference rounding. The k-formats search for the least squared error.
#pragma once
#include "strips.h"

typedef union { nf all; float at[NATIVE_LANES]; } real_lanes;

#define LOOP(name, count) TC_KEEP_LOOP for (int name = 0; name < (count); name++)

TC_INLINE nf nearest(nf x, float low, float high) { return n_min(n_max(x, n_splat(low)), n_splat(high)) + 0x1.8p23f - 0x1.8p23f; }
TC_INLINE ni integer_of(nf whole) { return n_bits(whole + 0x1.8p23f) - 0x4B400000u; }
TC_INLINE nf inverse_of(nf x) { return n_select(n_lt(n_abs(x), n_splat(0x1p-120f)), n_splat(0), 1 / x); }
TC_INLINE void put_word(fields f, int offset, int index, ni bits) { n_store_int(f.words + offset + index * WORD_FIELD, bits); }

TC_INLINE void merge_bits(fields f, int offset, int index, ni bits, int shift) {
    put_word(f, offset, index, word_at(f, offset, index) | bits << shift);
}

// Returns what was stored. With `keeps_small`, a subnormal is rounded away from zero, so that it still covers its codes.
TC_OUTLINE nf put_halves(char *to, nf x, int keeps_small) {
    real_lanes lanes = {x};
    for (int lane = 0; lane < NATIVE_LANES; lane++) {
        uint16_t half = to_float16(lanes.at[lane]);
        half += keeps_small && (half & 0x7FFF) < 0x400 && __builtin_fabsf(from_float16(half)) < __builtin_fabsf(lanes.at[lane]);
        memcpy(to + 2 * lane, &half, 2);
    }
    return load_halves(to);
}

TC_OUTLINE nf put_bfloats(char *to, nf x) {
    real_lanes lanes = {n_from_bits((n_bits(x) + 0x7FFF + (n_bits(x) >> 16 & 1)) & 0xFFFF0000u)};
    for (int lane = 0; lane < NATIVE_LANES; lane++) ((uint16_t *)to)[lane] = (uint16_t)(bits_of_float(lanes.at[lane]) >> 16);
    return lanes.all;
}

// The first of the values with the greatest magnitude.
TC_OUTLINE nf extreme_of(const nf *x, int count) {
    nf extreme = x[0];
    LOOP(i, count) extreme = n_select(n_lt(n_abs(extreme), n_abs(x[i])), x[i], extreme);
    return extreme;
}

// The encoders return a value that is finite if their scales are.
static nf encode_bytes(fields f, int offset, const nf *x) {
    const nf scale = n_abs(extreme_of(x, TC_STEP)) / 127, inverse = inverse_of(scale);
    LOOP(i, TC_STEP) {
        const nf scaled = x[i] * inverse, whole = n_trunc(scaled);  // ties go away from zero
        merge_bits(f, offset, i / 4, integer_of(whole + n_trunc(2 * (scaled - whole))) & 0xFF, i % 4 * 8);
    }
    return put_halves(f.halves + offset, scale, 0);
}

static nf encode_nibbles(int format, fields f, int offset, const nf *x) {
    const float top = has_fifth_bits(format) ? 31 : 15, zero = (float)zero_of(format);
    nf lowest = n_splat(0), scale;
    if (has_minimum(format)) {
        nf highest = lowest = x[0];
        LOOP(i, TC_STEP) lowest = n_min(x[i], lowest), highest = n_max(x[i], highest);
        scale = (highest - lowest) / top;
    } else {
        scale = extreme_of(x, TC_STEP) / -zero;
    }
    const nf inverse = inverse_of(scale);
    LOOP(i, TC_STEP) {
        const ni code = integer_of(n_min(n_floor((x[i] - lowest) * inverse + (zero + 0.5f)), n_splat(top)));
        merge_bits(f, offset, has_fifth_bits(format) + i / 4 % 4, code & 15, i % 4 * 8 + i / 16 * 4);
        if (has_fifth_bits(format)) merge_bits(f, offset, 0, code >> 4, i);
    }
    scale = put_halves(f.halves + offset, scale, 0);
    return has_minimum(format) ? scale + put_halves(f.halves + offset + HALF_FIELD, lowest, 0) : scale;
}

// A group of a k-format stands for scale * code - minimum, with codes from `low` to `high`.
typedef struct { int count; float low, high; } grid;
typedef struct { nf scale, minimum, error; } fit;

TC_INLINE nf code_on(const grid *g, nf x, nf inverse, nf minimum) { return nearest((x + minimum) * inverse, g->low, g->high); }

TC_INLINE void keep_better(fit *best, nf scale, nf minimum, nf error) {
    const nm better = n_lt(error, best->error);
    *best = (fit){n_select(better, scale, best->scale), n_select(better, minimum, best->minimum), n_select(better, error, best->error)};
}

// Takes the codes that a scale and a minimum give, and tries the line that fits those codes best.
TC_OUTLINE void try_codes(fit *best, const grid *g, const nf *x, nf scale, nf minimum) {
    const nf inverse = inverse_of(scale), zero = n_splat(0);
    const float count = (float)g->count;
    nf q = zero, qq = zero, qx = zero, sum = zero, squares = zero;
    LOOP(i, g->count) {
        const nf code = code_on(g, x[i], inverse, minimum);
        q += code, qq += code * code, qx += code * x[i], sum += x[i], squares += x[i] * x[i];
    }
    const nf slope = (count * qx - q * sum) * inverse_of(count * qq - q * q), lowest = (slope * q - sum) / count;
    const nm shifts = n_lt(zero, g->low < 0 ? zero : lowest);
    scale = n_select(shifts, slope, qx * inverse_of(qq)), minimum = n_select(shifts, lowest, zero);
    keep_better(best, scale, minimum, squares - scale * qx + minimum * sum);
}

static fit fit_group(const grid *g, const nf *x) {
    nf lowest = n_splat(0), highest = x[0];
    LOOP(i, g->count) lowest = n_min(x[i], lowest), highest = n_max(x[i], highest);
    const nf span = g->low < 0 ? -extreme_of(x, g->count) : highest - lowest, minimum = g->low < 0 ? n_splat(0) : 0 - lowest;
    const float levels = g->low < 0 ? -g->low : g->high;
    fit best = {span / levels, minimum, n_infinity()};
    LOOP(i, 9) try_codes(&best, g, x, span / (levels + 0.25f * (float)(i % 2 ? -(i + 1) / 2 : i / 2)), minimum);
    LOOP(i, 2) try_codes(&best, g, x, best.scale, best.minimum);
    return best;
}

// Chooses among the multiples of the block's units that lie next to a group's own fit.
static fit round_fit(const grid *g, const nf *x, fit own, const nf units[2], const grid *multiples) {
    const nf scale = own.scale * inverse_of(units[0]), minimum = own.minimum * inverse_of(units[1]);
    fit best = {n_splat(0), n_splat(0), n_infinity()};
    const int tries = g->low < 0 ? 3 : 9;
    LOOP(i, tries) {
        const nf scales = nearest(scale + (float)((i + 1) % 3 - 1), multiples->low, multiples->high);
        const nf minima = nearest(minimum + (float)((i / 3 + 1) % 3 - 1), 0, multiples->high);
        const nf slope = scales * units[0], shift = minima * units[1], inverse = inverse_of(slope);
        nf error = n_splat(0);
        LOOP(term, g->count) {
            const nf miss = code_on(g, x[term], inverse, shift) * slope - shift - x[term];
            error += miss * miss;
        }
        keep_better(&best, scales, minima, error);
    }
    return best;
}

static void put_multiples(int format, fields f, int group, const ni counts[2]) {
    const int shift = group % 4 * 8;
    if (format == TC_q6_k) return merge_bits(f, 0, 48 + group / 4, counts[0] & 0xFF, shift);
    LOOP(which, 2) {
        merge_bits(f, 0, which, group < 4 ? counts[which] : counts[which] >> 4 << 6, shift);
        if (group >= 4) merge_bits(f, 0, 2, counts[which] & 15, shift + 4 * which);
    }
}

static void put_code(int format, fields f, int term, ni code) {
    const int step = term / TC_STEP, quad = term / 4 % QUADS, shift = term % 4 * 8;
    if (format == TC_q6_k) {
        merge_bits(f, 0, step / 4 * 16 + step % 2 * 8 + quad, code & 15, shift + (step & 2) * 2);
        merge_bits(f, 0, 32 + step / 4 * 8 + quad, code >> 4, shift + step % 4 * 2);
        return;
    }
    merge_bits(f, 0, (format == TC_q5_k ? 11 : 3) + step / 2 * 8 + quad, code & 15, shift + step % 2 * 4);
    if (format == TC_q5_k) merge_bits(f, 0, 3 + quad, code >> 4, shift + step);
}

static nf encode_block(int format, fields f, const nf *x) {
    const grid g = format == TC_q6_k ? (grid){16, -32, 31} : (grid){32, 0, format == TC_q5_k ? 31 : 15};
    const grid multiples = format == TC_q6_k ? (grid){16, -128, 127} : (grid){8, 0, 63};
    nf scales[16], minima[16], units[2] = {n_splat(0), n_splat(0)};
    LOOP(group, multiples.count) {
        const fit own = fit_group(&g, x + group * g.count);
        scales[group] = own.scale, minima[group] = own.minimum;
    }
    units[0] = put_halves(f.halves, extreme_of(scales, multiples.count) / (format == TC_q6_k ? -128.0f : 63.0f), 1);
    if (has_minimum(format)) units[1] = put_halves(f.halves + HALF_FIELD, extreme_of(minima, multiples.count) / 63, 1);
    LOOP(group, multiples.count) {
        const fit chosen = round_fit(&g, x + group * g.count, (fit){scales[group], minima[group]}, units, &multiples);
        const nf inverse = inverse_of(chosen.scale * units[0]), minimum = chosen.minimum * units[1];
        put_multiples(format, f, group, (ni[]){integer_of(chosen.scale), integer_of(chosen.minimum)});
        for (int term = group * g.count; term < (group + 1) * g.count; term++)
            put_code(format, f, term, integer_of(code_on(&g, x[term], inverse, minimum) - g.low));
    }
    return units[0] + units[1];
}

static int encode(const tc_packed *w, ptrdiff_t first, const float *rows, ptrdiff_t count) {
    union { nf all[TC_CHAIN]; float at[TC_CHAIN][NATIVE_LANES]; } x;
    const int format = w->format;
    nf trouble = n_splat(0);  // NaN once anything was not finite
    for (int lane = 0; lane < count; lane += NATIVE_LANES) EACH_CHAIN(w) {
        const fields f = fields_at(format, w, first / TC_PANEL, lane, chain);
        const int terms = terms_of(w, chain);
        LOOP(i, NATIVE_LANES) {
            const float *row = rows + lesser(lane + i, count - 1) * w->columns + chain * TC_CHAIN;
            LOOP(term, terms) x.at[term][i] = row[term];
        }
        LOOP(term, terms) trouble += 0 * x.all[term];
        if (format == TC_f32) LOOP(term, terms) put_word(f, 0, term, n_bits(x.all[term]));
        else if (format == TC_f16) LOOP(term, terms) trouble += 0 * put_halves(f.halves + term * HALF_FIELD, x.all[term], 0);
        else if (format == TC_bf16) LOOP(term, terms) trouble += 0 * put_bfloats(f.halves + term * HALF_FIELD, x.all[term]);
        else if (is_k(format)) trouble += 0 * encode_block(format, f, x.all);
        else if (format == TC_q8_0) LOOP(step, terms / TC_STEP) trouble += 0 * encode_bytes(f, step * step_bytes(format), x.all + step * TC_STEP);
        else LOOP(step, terms / TC_STEP) trouble += 0 * encode_nibbles(format, f, step * step_bytes(format), x.all + step * TC_STEP);
    }
    return !n_any(n_ne(trouble, n_splat(0)));
}
