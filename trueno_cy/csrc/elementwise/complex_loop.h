// The elementwise loop of a complex dtype.
#pragma once
#define TC_HALF_UNROLL  // two parts take twice the registers
#include "common/fp_flags.h"
#include "common/kernels.h"
#define TC_RECIPROCAL_IS_INFINITE tc_reciprocal_is_infinite
#include "math/complex.h"
#include "operands.h"
#include "simd/pairs.h"

TC_INLINE vc load_complex(const char *from) { vc z; v_load_parts(&z.re, &z.im, from); return z; }
TC_INLINE vc load_pairs(const char *from) { return complex_of(v_load(from), v_load(from + VECTOR_BYTES)); }
TC_INLINE void store_complex(char *to, vc z) { v_store_parts(to, z.re, z.im); }
TC_INLINE void store_pairs(char *to, vc z) { v_store(to, z.re), v_store(to + VECTOR_BYTES, z.im); }

// The bodies select special results, which sets no flag: see _array/fp_errors.pxd.
TC_INLINE void store_flagged(char *to, vc z) {
    if (RARELY(!m_all(v_isfinite(v_add(z.re, z.im))))) tc_set_flags(TC_DIVIDE | TC_OVERFLOW | TC_INVALID);
    store_complex(to, z);
}

// An operation that treats both parts alike takes them as `pairs`, in the order in which they lie.
#define LOAD_complex load_complex
#define LOAD_pairs load_pairs
#define LOAD_truths(from) m_reorder(m_load(from))
#define STORE_complex store_complex
#define STORE_flagged store_flagged
#define STORE_pairs store_pairs
#define STORE_part(to, x) v_store(to, v_reorder(x))
#define STORE_truths(to, m) m_store(to, m_reorder(m))
#define SIZE_complex (2 * SIZE_real)
#define SIZE_flagged SIZE_complex
#define SIZE_pairs SIZE_complex
#define SIZE_part SIZE_real
#define SIZE_truths 1

#define WIDTH(kind) LANES
#define LOOP(row, name, ...) LOOP_OF_VECTORS(complex_##name, __VA_ARGS__)
