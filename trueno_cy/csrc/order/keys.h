// Turning values into keys and back.
#pragma once
#include "order.h"
#include "simd/ordering.h"

typedef signed_word key __attribute__((aligned(1), may_alias));

#define KEY_BYTES ((ptrdiff_t)sizeof(word))
#define GREATEST_KEY ((word)~SIGN_BIT)
#define NAN_KEY (INFINITY_BITS | (word)1 << (FRACTION_BITS - 1))  // which decodes to NumPy's own NaN

TC_INLINE ni load_keys(const key *from) { return n_load_int((const char *)from); }
TC_INLINE void store_keys(key *to, ni x) { n_store_int((char *)to, x); }
TC_INLINE ni n_one_if(nm chosen) { return n_select_int(chosen, n_splat_int(1), n_splat_int(0)); }

// These serve a register and a single word alike. `sign` has the sign bit in every place.
#define SIGN_OF(x, Signed) ((__typeof__(x))((Signed)(x) >> (TC_BITS - 1)))
#define ORDERED(x, sign) ((x) ^ ((sign) & GREATEST_KEY))

static int encode(const tc_coding *coding, char *keys, ptrdiff_t key_stride, const char *values, ptrdiff_t stride,
                  ptrdiff_t rows, ptrdiff_t columns) {
    const int is_real = coding->kind == TC_REAL_VALUES;
    const word flip = (coding->kind == TC_UNSIGNED_VALUES ? SIGN_BIT : 0) ^ -(word)coding->descends;
    const word merge = -(word)coding->merges_zeros;
    const ni zero = n_splat_int(0);
    nm nans = n_lt_signed(zero, zero), zeros = nans;
    int flags = 0;
    if (stride == key_stride && stride == columns * KEY_BYTES) columns *= rows, rows = 1;
    // The hardware does not follow so many short rows.
    const ptrdiff_t ahead = rows > 1 ? stride * (1 + 4096 / (columns * KEY_BYTES)) : 0;
    for (; rows--; keys += key_stride, values += stride) {
        const key *from = (const key *)values;
        key *to = (key *)keys;
        ptrdiff_t i = 0;
        for (; i + NATIVE_LANES <= columns; i += NATIVE_LANES) {
            ni x = load_keys(from + i);
            __builtin_prefetch((const char *)(from + i) + ahead);
            if (is_real) {
                const ni sign = SIGN_OF(x, ns);
                const nm is_nan = n_lt_signed(n_splat_int(INFINITY_BITS), x & GREATEST_KEY);
                nans |= is_nan, zeros |= n_eq_int(x, n_splat_int(SIGN_BIT));
                x = n_select_int(is_nan, n_splat_int(NAN_KEY), (ORDERED(x, sign) - (sign & merge)) ^ flip);
            } else x ^= flip;
            store_keys(to + i, x);
        }
        for (; i < columns; i++) {
            const word x = (word)from[i], sign = is_real ? SIGN_OF(x, signed_word) : 0;
            const int is_nan = is_real && (x & GREATEST_KEY) > INFINITY_BITS;
            flags |= is_nan * TC_HAS_NAN | (is_real && x == SIGN_BIT) * TC_HAS_NEGATIVE_ZERO;
            to[i] = (key)(is_nan ? NAN_KEY : (ORDERED(x, sign) - (sign & merge)) ^ flip);
        }
    }
    return flags | !!n_any(nans) * TC_HAS_NAN | !!n_any(zeros) * TC_HAS_NEGATIVE_ZERO;
}

static void decode(int kind, char *values, const char *keys, ptrdiff_t count) {
    const word flip = kind == TC_UNSIGNED_VALUES ? SIGN_BIT : 0, is_real = -(word)(kind == TC_REAL_VALUES);
    const key *from = (const key *)keys;
    ptrdiff_t i = 0;
    if (kind == TC_SIGNED_VALUES && values == keys) return;
    for (; i + NATIVE_LANES <= count; i += NATIVE_LANES) {
        const ni x = load_keys(from + i);
        store_keys((key *)values + i, ORDERED(x, SIGN_OF(x, ns) & is_real) ^ flip);
    }
    for (; i < count; i++) {
        const word x = (word)from[i];
        ((key *)values)[i] = (key)(ORDERED(x, SIGN_OF(x, signed_word) & is_real) ^ flip);
    }
}

static void bound(int64_t ends[2], const char *keys, ptrdiff_t count) {
    const key *x = (const key *)keys;
    int64_t least = ends[0], greatest = ends[1];
    key lanes[2 * NATIVE_LANES];
    if (count > 2 * NATIVE_LANES) {
        ni low = load_keys(x + count - NATIVE_LANES), high = low;
        for (ptrdiff_t i = 0; i + NATIVE_LANES < count; i += NATIVE_LANES) {
            ni first = load_keys(x + i), second = first;
            n_order(&low, &first), n_order(&second, &high);
        }
        store_keys(lanes, low), store_keys(lanes + NATIVE_LANES, high);
        x = lanes, count = 2 * NATIVE_LANES;
    }
    for (ptrdiff_t i = 0; i < count; i++) least = x[i] < least ? x[i] : least, greatest = x[i] > greatest ? x[i] : greatest;
    ends[0] = least, ends[1] = greatest;
}
