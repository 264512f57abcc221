// One sweep finds the group of registers that first holds the extreme or a NaN, and a second its place there.
#include "real_search.h"

#include "common/registers.h"

enum { GROUP = 8 };

// The smallest element has the greatest key.
TC_INLINE nf keys_at(const char *at, int seeks_greatest) { return seeks_greatest ? load(at) : -load(at); }

TC_INLINE ptrdiff_t find_as(const char *row, ptrdiff_t bytes, int seeks_greatest) {
    const ptrdiff_t last = bytes - NATIVE_BYTES;  // a register that would stick out moves back
    nf best = -n_infinity();
    ptrdiff_t found = 0;
    int has_nan = 0;
    for (ptrdiff_t at = 0; at < bytes && !has_nan; at += GROUP * NATIVE_BYTES) {
        nf keys[GROUP];
        if (at + GROUP * NATIVE_BYTES <= bytes) EACH(i, GROUP) keys[i] = keys_at(row + at + i * NATIVE_BYTES, seeks_greatest);
        else EACH(i, GROUP) keys[i] = keys_at(row + lesser(at + i * NATIVE_BYTES, last), seeks_greatest);
        nm beaten = n_le(keys[0], best);
        EACH(i, GROUP) beaten &= n_le(keys[i], best);
        if (!RARELY(!n_all(beaten))) continue;
        nm are_numbers = n_eq(keys[0], keys[0]);
        EACH(i, GROUP) are_numbers &= n_eq(keys[i], keys[i]);
        EACH(round, 3) EACH(i, GROUP >> (round + 1)) keys[i] = n_max(keys[i], keys[i + (GROUP >> (round + 1))]);
        best = keys[0], found = at, has_nan = !n_all(are_numbers);
        EACH_HALF(best = n_max(best, n_exchange(best, half));)
    }
    // Another thread may have changed the row meanwhile, so this search has an end too.
    const real wanted = has_nan ? (real)__builtin_nan("") : seeks_greatest ? first_lane(best) : -first_lane(best);
    for (; found < last; found += NATIVE_BYTES) {
        const nf x = load(row + found);
        if (n_any(n_eq(x, n_splat(wanted)) | n_ne(x, x))) break;
    }
    for (; found < bytes - SIZE; found += SIZE) {
        const real x = *(const loose *)(row + found);
        if (x == wanted || x != x) break;
    }
    return lesser(found, bytes - SIZE) / SIZE;
}

static ptrdiff_t find(const char *row, ptrdiff_t bytes, int seeks_greatest) {
    return seeks_greatest ? find_as(row, bytes, 1) : find_as(row, bytes, 0);
}

const struct tc_real_search TC_FOR_DTYPE(tc_real_search) = {find};
// Dtypes: float32 float64
