// What the two forms of attention share on the CPU.
#pragma once
#include "attention.h"
#include "common/registers.h"
#include "online_softmax.h"

TC_INLINE nf weight_of_lanes(nf distance) {
    vf vector;
    EACH_PART(vector.part[p] = distance)
    return weight_at(vector).part[0];
}

TC_INLINE vf weights_of(vf scores, nf top, int careful) {
    vf tops;
    EACH_PART(tops.part[p] = top)
    return careful ? marked_weight(scores, tops) : weight_at(v_sub(scores, tops));
}

// The lanes' largest score, among `top` and whole vectors of scores. NaN is passed over.
TC_INLINE nf largest(const real *scores, ptrdiff_t count, nf top) {
    vf tops;
    EACH_PART(tops.part[p] = top)
    for (ptrdiff_t i = 0; i < count; i += LANES) tops = v_max(v_load(scores + i), tops);
    EACH_PART(top = n_max(tops.part[p], top))
    return top;
}

TC_INLINE nf load_bias(const char *mask, ptrdiff_t key, int is_bool) {
    return is_bool ? n_select(n_load_mask(mask + key), n_splat(0), n_splat(HIDDEN)) : load(mask + key * SIZE);
}

TC_INLINE real bias_at(const char *mask, ptrdiff_t key, int is_bool) {
    return is_bool ? mask[key] ? 0 : HIDDEN : ((const loose *)mask)[key];
}

// The rows are too many and too short for the hardware's own prefetching.
TC_INLINE void fetch_mask(const tc_key_block *block, ptrdiff_t rows) {
    for (ptrdiff_t row = 0; row < rows; row++)
        for (int at = 0; at <= TC_KEY_BLOCK * (block->mask_is_bool ? 1 : SIZE); at += LINE) __builtin_prefetch(block->mask[row] + at);
}

enum { HIDES_SOME = 1, SHOWS_SOME = 2 };

// What a mask does to a block. Any bias but zero and -inf counts as both.
TC_OUTLINE int effect_of_mask(const tc_key_block *block, ptrdiff_t rows) {
    if (!block->mask) return SHOWS_SOME;
    if (block->count < TC_KEY_BLOCK) return HIDES_SOME | SHOWS_SOME;
    int effect = 0;
    for (ptrdiff_t row = 0; row < rows && effect != (HIDES_SOME | SHOWS_SOME); row++) {
        const char *mask = block->mask[row];
        if (row && mask == block->mask[row - 1]) continue;
        if (block->mask_is_bool) {
            uint64_t some = 0, every = 0x0101010101010101, bytes;
            EACH(i, TC_KEY_BLOCK / 8) memcpy(&bytes, mask + 8 * i, 8), some |= bytes, every &= bytes;
            effect |= (some ? SHOWS_SOME : 0) | (every == 0x0101010101010101 ? 0 : HIDES_SOME);
            continue;
        }
        for (int key = 0; key < TC_KEY_BLOCK; key += LANES) {
            const vf bias = v_load(mask + key * SIZE);
            effect |= (m_any(v_ne(bias, K(HIDDEN))) ? SHOWS_SOME : 0) | (m_any(v_ne(bias, K(0))) ? HIDES_SOME : 0);
        }
    }
    return effect;
}
