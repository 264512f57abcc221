// Reading the formats, a row in each lane. CUDA shares this.
//
// `format` is always a constant, so that each kernel keeps the lines of one format.
#pragma once
#include "bytes.h"

TC_INLINE int is_float(int format) { return format <= TC_bf16; }
TC_INLINE int is_k(int format) { return format >= TC_q4_k; }
TC_INLINE int has_minimum(int format) { return format == TC_q4_1 || format == TC_q5_1 || format == TC_q4_k || format == TC_q5_k; }
// Such a block has the fifth bits of its codes in its first word, and then their nibbles.
TC_INLINE int has_fifth_bits(int format) { return format == TC_q5_0 || format == TC_q5_1; }
TC_INLINE int halves_of(int format) { return format == TC_f32 ? 0 : 1 + has_minimum(format); }
// How many scales a step has.
TC_INLINE int groups_of(int format) { return format == TC_q6_k ? 2 : 1; }
// The code that stands for zero.
TC_INLINE int zero_of(int format) { return format == TC_q4_0 ? 8 : format == TC_q5_0 ? 16 : format == TC_q6_k ? 32 : 0; }

enum { STEPS = TC_CHAIN / TC_STEP, QUADS = TC_STEP / 4, HALF_FIELD = 2 * TC_PANEL, WORD_FIELD = 4 * TC_PANEL };

// Of a panel. The steps of a k-format share one block.
TC_INLINE int step_bytes(int format) {
    if (is_float(format)) return TC_STEP * (format == TC_f32 ? WORD_FIELD : HALF_FIELD);
    if (is_k(format)) return (format == TC_q4_k ? 144 : format == TC_q5_k ? 176 : 210) * TC_PANEL / STEPS;
    return halves_of(format) * HALF_FIELD + (format == TC_q8_0 ? 8 : 4 + has_fifth_bits(format)) * WORD_FIELD;
}

// Where the fields of some rows are, for one chain.
typedef struct { char *halves, *words; } fields;

TC_INLINE fields fields_at(int format, const tc_packed *w, ptrdiff_t panel, int lane, ptrdiff_t chain) {
    char *start = w->data + panel * w->panel_bytes + chain * STEPS * step_bytes(format);
    const fields f = {start + 2 * lane, start + halves_of(format) * HALF_FIELD + 4 * lane};
    return f;
}

TC_INLINE ni word_at(fields f, int offset, int index) {
#ifdef __CUDACC__
    return *(const ni *)(f.words + offset + index * WORD_FIELD);
#else
    return n_load_int(f.words + offset + index * WORD_FIELD);
#endif
}

// The codes of terms 4 quad to 4 quad + 3 of a step, a byte each. Only those of q8_0 are signed.
TC_INLINE ni codes_of(int format, fields f, int step, int quad) {
    const word nibbles = 0x0F0F0F0F;
    if (format == TC_q8_0) return word_at(f, step * step_bytes(format), quad);
    if (!is_k(format)) {
        const ni low = word_at(f, step * step_bytes(format), has_fifth_bits(format) + (quad & 3)) >> (quad & 4) & nibbles;
        if (!has_fifth_bits(format)) return low;
        // The product moves bit i to bit 4 of byte i, with no carries.
        return low | ((word_at(f, step * step_bytes(format), 0) >> 4 * quad & 15) * 0x02040810u & 0x10101010u);
    }
    if (format == TC_q6_k) {
        const ni low = word_at(f, 0, (step >> 2) * 16 + (step & 1) * 8 + quad) >> (step & 2) * 2 & nibbles;
        return low | (word_at(f, 0, 32 + (step >> 2) * 8 + quad) >> (step & 3) * 2 & 0x03030303) << 4;
    }
    const ni low = word_at(f, 0, (format == TC_q5_k ? 11 : 3) + (step >> 1) * 8 + quad) >> (step & 1) * 4 & nibbles;
    return format == TC_q4_k ? low : low | (word_at(f, 0, 3 + quad) >> step & 0x01010101) << 4;
}

TC_INLINE nf real_of(ni integer) {
#if NATIVE_LANES == 1
    return (nf)(ns)integer;
#else
    return __builtin_convertvector((ns)integer, nf);
#endif
}

// q4_k and q5_k give each step six bits of scale (`which` is 0) and of minimum (1).
TC_INLINE nf multiple_of(fields f, int step, int which) {
    const ni own = word_at(f, 0, which) >> (step & 3) * 8;
    const ni count = step < 4 ? own & 63 : (word_at(f, 0, 2) >> ((step & 3) * 8 + which * 4) & 15) | (own >> 2 & 48);
    return load_halves(f.halves + which * HALF_FIELD) * real_of(count);
}

// What is taken from each scaled code. q4_1 and q5_1 store what is added.
TC_INLINE nf minimum_of(int format, fields f, int step) {
    return is_k(format) ? multiple_of(f, step, 1) : -load_halves(f.halves + step * step_bytes(format) + HALF_FIELD);
}

// Exact, like the product of a scale and a code.
TC_INLINE nf scale_of(int format, fields f, int step, int group) {
    if (!is_k(format)) return load_halves(f.halves + step * step_bytes(format));
    if (format != TC_q6_k) return multiple_of(f, step, 0);
    const ns count = (ns)(word_at(f, 0, 48 + (step >> 1)) << (24 - 16 * (step & 1) - 8 * group)) >> 24;
    return load_halves(f.halves) * real_of((ni)count);
}

// Codes less their zero, as signed bytes.
TC_INLINE ni centred(int format, ni codes) {
    return zero_of(format) ? (codes + 0x01010101u * (128 - zero_of(format))) ^ 0x80808080u : codes;
}

// The same, but q4_0's are 16 times as large, which spares an instruction.
TC_INLINE ni signed_codes_of(int format, fields f, int step, int quad) {
    if (format != TC_q4_0) return centred(format, codes_of(format, f, step, quad));
    return (word_at(f, step * step_bytes(format), quad & 3) << (~quad & 4) & 0xF0F0F0F0u) ^ 0x80808080u;
}

// A code is read at the top of a word, which spares extending its sign.
typedef struct { nf scale, shift; } line;

TC_INLINE line line_of(int format, fields f, int step, int group) {
    const line l = {scale_of(format, f, step, group) * (format == TC_q4_0 ? 0x1p-28f : 0x1p-24f),
                    has_minimum(format) ? -minimum_of(format, f, step) : n_splat(0)};
    return l;
}

TC_INLINE nf weight_of(int format, line l, ni signed_codes, int byte) {
    const nf code = real_of(byte_at_top(signed_codes, byte));
    return has_minimum(format) ? n_muladd(code, l.scale, l.shift) : code * l.scale;
}

TC_INLINE nf float_weight_of(int format, fields f, int term) {
    if (format == TC_f32) return n_from_bits(word_at(f, 0, term));
    const char *at = f.halves + term * HALF_FIELD;
    return format == TC_f16 ? load_halves(at) : n_from_bits(load_shorts(at) << 16);
}

// The code of an activation, in the low byte. `largest` is the greatest magnitude of its step, and not 0.
TC_INLINE ni activation_code(nf x, nf largest) { return n_bits(x / largest * 127.0f + 0x1.8p23f) - 0x4B400000u; }

// NaN if the step holds NaN or inf.
TC_INLINE float activation_scale(float largest) { return largest / 127 + (largest - largest); }

// What the exact integer sum of a group adds to a chain.
TC_INLINE nf plus_group(nf chain, ni sum, nf weight_scale, float x_scale) {
    return n_muladd(real_of(sum), weight_scale * x_scale, chain);
}

TC_INLINE nf less_minimum(nf chain, nf minimum, float x_sum) { return n_muladd(-minimum, n_splat(x_sum), chain); }
