// A mask as words of bits, and what it selects.
#pragma once
#include "simd/compress.h"

static ptrdiff_t pack(uint64_t *words, const char *bytes, ptrdiff_t count) {
    ptrdiff_t total = 0;
    for (; count >= 64; count -= 64, bytes += 64) {
        const uint64_t bits = bits_of_64(bytes);
        total += count_bits(bits);
        if (words) *words++ = bits;
    }
    uint64_t bits = 0;
    for (ptrdiff_t i = 0; i < (count & -8); i += 8) bits |= bits_of_8(bytes + i) << i;
    for (ptrdiff_t i = count & -8; i < count; i++) bits |= (uint64_t)(bytes[i] != 0) << i;
    if (words && count) *words = bits;
    return total + count_bits(bits);
}

// From one word to the next, `from` moves on by `advance` bytes and `bias` by `bias_step`.
TC_INLINE void select_set(char *to, const char *from, ptrdiff_t advance, int size, int64_t bias, int64_t bias_step,
                          const uint64_t *words, ptrdiff_t skip, ptrdiff_t count) {
    if (!count) return;
    for (; skip >= count_bits(*words); from += advance, bias += bias_step) skip -= count_bits(*words++);
    uint64_t bits = *words;
    for (; skip; skip--) bits &= bits - 1;
    for (;; bits = *++words, from += advance, bias += bias_step) {
        // With 64 elements still to come, whole groups stay inside both arrays.
        if (count >= 64 && count_bits(bits) > 16 / GROUP(size)) {
            count -= count_bits(bits);
            TC_UNROLL for (int i = 0; i < 64; i += GROUP(size)) {
                const unsigned group = bits >> i & ((1u << GROUP(size)) - 1);
                compress_group(to, from + i * size, group, size, bias);
                to += count_bits(group) * size;
            }
        } else {
            for (; bits && count; bits &= bits - 1, count--, to += size) {
                uint64_t x = 0;
                memcpy(&x, from + __builtin_ctzll(bits) * size, (size_t)size);
                x += (uint64_t)bias;
                memcpy(to, &x, (size_t)size);
            }
        }
        if (!count) return;
    }
}

static void compress(char *to, const char *from, int size, const uint64_t *words, ptrdiff_t skip, ptrdiff_t count) {
#define OF_SIZE(size) select_set(to, from, 64 * size, size, 0, 0, words, skip, count)
    size == 8 ? OF_SIZE(8) : size == 4 ? OF_SIZE(4) : size == 2 ? OF_SIZE(2) : OF_SIZE(1);
#undef OF_SIZE
}

static void positions(ptrdiff_t *to, ptrdiff_t first, ptrdiff_t step, const uint64_t *words, ptrdiff_t skip, ptrdiff_t count) {
    int64_t multiples[64];
    for (int i = 0; i < 64; i++) multiples[i] = i * step;
    select_set((char *)to, (const char *)multiples, 0, 8, first, 64 * step, words, skip, count);
}
