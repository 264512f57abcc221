// One sweep finds the group of registers that first holds the highest key, and a second its place there.
#include "arg_reduce.h"

#include "math/packed.h"
#include "simd/native.h"

enum { SIZE = sizeof(packed_element), GROUP = 4, KEY_MASK = (1 << TC_ELEMENT_BITS) - 1 };

TC_INLINE ni everywhere(unsigned key) { return n_splat_int(key * (0xFFFFFFFF / KEY_MASK)); }
TC_INLINE int none_above(ni keys, ni bound) { return n_all(n_eq_int(n_packed_max(keys, bound), bound)); }

TC_INLINE unsigned highest_of(ni keys) {
    EACH_HALF(keys = n_packed_max(keys, n_bits(n_exchange(n_from_bits(keys), half)));)
    keys = n_packed_max(keys, keys >> 16);
    if (SIZE == 1) keys = n_packed_max(keys, keys >> 8);
    word first;
    memcpy(&first, &keys, sizeof first);
    return first & KEY_MASK;
}

static ptrdiff_t find_highest(const char *row, ptrdiff_t bytes, const tc_ranking *ranking) {
    const ni flip = everywhere(ranking->flip);
    const ptrdiff_t last = bytes - NATIVE_BYTES;  // a register that would stick out moves back
#define KEYS(at) (n_load_int(row + ((at) < last ? (at) : last)) ^ flip)
    unsigned best = ranking->floor;
    ptrdiff_t found = 0;
    for (ptrdiff_t at = 0; at < bytes && best < ranking->ceiling; at += GROUP * NATIVE_BYTES) {
        ni keys = KEYS(at);
        TC_UNROLL
        for (int i = 1; i < GROUP; i++) keys = n_packed_max(keys, KEYS(at + i * NATIVE_BYTES));
        if (RARELY(!none_above(keys, everywhere(best)))) best = highest_of(keys), found = at;
    }
    if (best == ranking->floor) return 0;

    const unsigned beaten = (best < ranking->ceiling ? best : ranking->ceiling) - 1;
    while (none_above(KEYS(found), everywhere(beaten))) found += NATIVE_BYTES;
    for (;; found += SIZE) {
        packed_element element;
        memcpy(&element, row + found, SIZE);
        if ((element ^ ranking->flip) > beaten) return found / SIZE;
    }
}

const struct tc_arg_reduce TC_FOR_DTYPE(tc_arg_reduce) = {find_highest};

// Dtypes: uint8 uint16
// Vectorised: uint8 uint16
