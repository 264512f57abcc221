// Passes that separate keys by comparing them with a pivot or an interval.
#pragma once
#include "keys.h"

enum { SPLIT_BLOCK = 512 / KEY_BYTES };  // the same on every target, since it shapes the arrangement

// Writes upwards from `*left` and downwards from `*right`. Between the two there is room for just `count` keys, or
// else for that many beside each. The odd keys go first, so that the last register can fill its gap exactly.
TC_INLINE void split(key **left, key **right, const key *from, ptrdiff_t count, key pivot) {
    key *low = *left, *high = *right;
    ptrdiff_t i = 0;
    for (; i < (NATIVE_SPLITS ? count % NATIVE_LANES : count); i++) {
        const key x = from[i];
        *low = high[-1] = x;
        low += x < pivot, high -= x >= pivot;
    }
#if NATIVE_SPLITS
    for (; i < count; i += NATIVE_LANES) {
        const ni x = load_keys(from + i);
        const nm is_below = n_lt_signed(x, n_splat_int((word)pivot));
        const ni both = n_split(is_below, x);
        store_keys(low, both), store_keys(high - NATIVE_LANES, both);
        low += n_chosen(is_below), high -= NATIVE_LANES - n_chosen(is_below);
    }
#endif
    *left = low, *right = high;
}

// Setting two blocks aside makes room. The next is always read from the end that has less of it.
static ptrdiff_t partition(char *keys, ptrdiff_t count, int64_t pivot) {
    key held[3 * SPLIT_BLOCK], *const block = held + 2 * SPLIT_BLOCK;
    key *left = (key *)keys, *right = left + count, *unread = left, *unread_end = right;
    ptrdiff_t aside = 0;
    if (count > 3 * SPLIT_BLOCK) {
        unread += SPLIT_BLOCK, unread_end -= SPLIT_BLOCK, aside = 2 * SPLIT_BLOCK;
        memcpy(held, left, SPLIT_BLOCK * KEY_BYTES);
        memcpy(held + SPLIT_BLOCK, unread_end, SPLIT_BLOCK * KEY_BYTES);
        while (unread_end - unread >= SPLIT_BLOCK) {
            const ptrdiff_t from_left = SPLIT_BLOCK * (unread - left <= SPLIT_BLOCK);
            const key *from = from_left ? unread : unread_end - SPLIT_BLOCK;
            unread += from_left, unread_end -= SPLIT_BLOCK - from_left;
            TC_UNROLL
            for (int i = 0; i < SPLIT_BLOCK; i += NATIVE_LANES) store_keys(block + i, load_keys(from + i));
            split(&left, &right, block, SPLIT_BLOCK, (key)pivot);
        }
    }
    memcpy(held + aside, unread, (size_t)((unread_end - unread) * KEY_BYTES));
    split(&left, &right, held, right - left, (key)pivot);
    return left - (key *)keys;
}

static ptrdiff_t sift(char *inside, int64_t tallies[3], const char *keys, ptrdiff_t count, const int64_t ends[2]) {
    const key *from = (const key *)keys, low = (key)ends[0], high = (key)ends[1];
    key *to = (key *)inside;
    ptrdiff_t i = 0, below = 0, above_low = 0, above = 0;
#if NATIVE_SPLITS
    for (const ni lows = n_splat_int((word)low), highs = n_splat_int((word)high); i + NATIVE_LANES <= count; i += NATIVE_LANES) {
        const ni x = load_keys(from + i);
        const nm is_above_low = n_lt_signed(lows, x), is_inside = is_above_low & n_lt_signed(x, highs);
        below += n_chosen(n_lt_signed(x, lows)), above_low += n_chosen(is_above_low), above += n_chosen(n_lt_signed(highs, x));
        store_keys(to, n_split(is_inside, x));
        to += n_chosen(is_inside);
    }
#endif
    for (; i < count; i++) {
        const key x = *to = from[i];
        below += x < low, above_low += x > low, above += x > high;
        to += (x > low) & (x < high);
    }
    tallies[0] += below, tallies[1] += above_low, tallies[2] += above;
    return to - (key *)inside;
}

static ptrdiff_t find(int64_t *places, ptrdiff_t most, const char *keys, ptrdiff_t count, const int64_t ends[2]) {
    const key *x = (const key *)keys;
    const word low = (word)ends[0], width = (word)ends[1] - low;
    ptrdiff_t i = 0, found = 0;
#if NATIVE_SPLITS
#define AT(lane) (lane)
    for (; i + NATIVE_LANES <= count && found < most; i += NATIVE_LANES) {
        const nm is_within = n_not(n_lt_signed(n_splat_int(width ^ SIGN_BIT), load_keys(x + i) - (low ^ SIGN_BIT)));
        if (!n_any(is_within)) continue;
        const ni chosen = n_split(is_within, (ni){EACH_LANE_AT});
        typedef int64_t broad __attribute__((vector_size(8 * NATIVE_LANES), aligned(8), may_alias));
        *(broad *)(places + found) = __builtin_convertvector(chosen, broad) + i;
        found += n_chosen(is_within);
    }
#undef AT
#endif
    for (; i < count && found < most; i++) places[found] = i, found += (word)x[i] - low <= width;
    return found < most ? found : most;
}

// `columns` is a multiple of 16.
static void column_minima(char *minima, const char *keys, ptrdiff_t count, ptrdiff_t columns) {
    memcpy(minima, keys, (size_t)(columns * KEY_BYTES));
    for (ptrdiff_t row = columns; row + columns <= count; row += columns) {
        for (ptrdiff_t i = 0; i < columns; i += NATIVE_LANES) {
            ni least = load_keys((key *)minima + i), x = load_keys((const key *)keys + row + i);
            n_order(&least, &x);
            store_keys((key *)minima + i, least);
        }
    }
}
