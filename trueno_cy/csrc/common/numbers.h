// Reals and wrapping integers under one name, a register at a time: a tile counts its registers.
#pragma once
#include "simd/native.h"

#if TC_REAL
typedef real number;
typedef nf nx;
#define x_splat n_splat
#define x_load n_load
#define x_store n_store
#define x_exchange n_exchange
#define x_muladd n_muladd
#else
typedef word number;
typedef ni nx;
#define x_splat n_splat_int
#define x_load n_load_int
#define x_store n_store_int
#define x_exchange(x, distance) n_bits(n_exchange(n_from_bits(x), distance))
#define x_muladd(a, b, c) ((a) * (b) + (c))
#endif

enum { SIZE = sizeof(number), LINE = 64 };

TC_INLINE number number_at(const char *from) { number x; memcpy(&x, from, SIZE); return x; }
TC_INLINE void put_number(char *to, number x) { memcpy(to, &x, SIZE); }

TC_OUTLINE void add(char *to, const char *from, ptrdiff_t count) {
    for (; count >= NATIVE_LANES; count -= NATIVE_LANES, to += NATIVE_BYTES, from += NATIVE_BYTES)
        x_store(to, x_load(to) + x_load(from));
    for (; count; count--, to += SIZE, from += SIZE) put_number(to, number_at(to) + number_at(from));
}
