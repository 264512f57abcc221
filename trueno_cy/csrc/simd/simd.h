// The SIMD operations that every kernel is written in.
//
// A target header implements the native primitives (n_*) on one register. Here UNROLL registers form
// one vector, so that each step of a long dependent chain has independent work beside it.
//
//   vf  reals    vi  integers of the same width, which wrap    vm  one truth value per lane
//
// A source may ask for at most two registers with TC_HALF_UNROLL, or for plain C with TC_ONE_LANE.
#ifndef TC_EVERY_DTYPE
#pragma once
#endif

#include "lanes.h"

#if defined(TC_TARGET_cuda)
#include "cuda.h"
#elif defined(TC_TARGET_scalar) || defined(TC_ONE_LANE)
#include "scalar.h"
#elif defined(TC_TARGET_avx512)
#include "avx512.h"
#elif defined(TC_TARGET_avx2)
#include "avx2.h"
#elif defined(TC_TARGET_sse2)
#include "sse2.h"
#elif defined(TC_TARGET_neon)
#include "neon.h"
#else
#error "define one TC_TARGET_<name>"
#endif

#if defined(TC_HALF_UNROLL) && UNROLL > 1
#undef UNROLL
#define UNROLL 2
#endif

typedef struct { nf part[UNROLL]; } vf;
typedef struct { ni part[UNROLL]; } vi;
typedef struct { nm part[UNROLL]; } vm;

#define NATIVE_LANES (NATIVE_BYTES / (TC_BITS / 8))
#define LANES (UNROLL * NATIVE_LANES)
#define VECTOR_BYTES (UNROLL * NATIVE_BYTES)

// Repeated by the preprocessor: loops here would triple the compile time.
#define PART(index, statement) { enum { p = index }; statement; }
#if UNROLL == 1
#define EACH_PART(s) PART(0, s)
#elif UNROLL == 2
#define EACH_PART(s) PART(0, s) PART(1, s)
#elif UNROLL == 4
#define EACH_PART(s) PART(0, s) PART(1, s) PART(2, s) PART(3, s)
#endif

#define LIFT(type, declaration, expression) \
    TC_INLINE type declaration { type r; EACH_PART(r.part[p] = (expression)) return r; }
#define A a.part[p]
#define B b.part[p]
#define C c.part[p]

// Reals.
LIFT(vf, v_splat(real x), n_splat(x))
LIFT(vf, v_add(vf a, vf b), A + B)
LIFT(vf, v_sub(vf a, vf b), A - B)
LIFT(vf, v_mul(vf a, vf b), A * B)
LIFT(vf, v_div(vf a, vf b), A / B)
LIFT(vf, v_neg(vf a), -A)
LIFT(vf, v_sqrt(vf a), n_sqrt(A))
LIFT(vf, v_rint(vf a), n_rint(A))
LIFT(vf, v_floor(vf a), n_floor(A))
LIFT(vf, v_ceil(vf a), n_ceil(A))
LIFT(vf, v_trunc(vf a), n_trunc(A))
// Both give b when the two are equal or either is NaN.
LIFT(vf, v_min(vf a, vf b), n_min(A, B))
LIFT(vf, v_max(vf a, vf b), n_max(A, B))

// Three forms of a * b + c, which differ only where the hardware has no FMA:
//   v_muladd    may round the product; for terms whose rounding does not matter
//   v_fma       keeps the product exact, barring underflow and overflow
//   v_fma_ieee  is correctly rounded on every input, however slowly
LIFT(vf, v_fma(vf a, vf b, vf c), n_fma(A, B, C))
#ifdef NATIVE_LACKS_FMA
LIFT(vf, v_muladd(vf a, vf b, vf c), A * B + C)
LIFT(vf, v_fma_ieee(vf a, vf b, vf c), n_fma_ieee(A, B, C))
#else
LIFT(vf, v_muladd(vf a, vf b, vf c), n_fma(A, B, C))
LIFT(vf, v_fma_ieee(vf a, vf b, vf c), n_fma(A, B, C))
#endif

LIFT(vm, v_lt(vf a, vf b), n_lt(A, B))
LIFT(vm, v_le(vf a, vf b), n_le(A, B))
LIFT(vm, v_eq(vf a, vf b), n_eq(A, B))
LIFT(vm, v_ne(vf a, vf b), n_ne(A, B))
LIFT(vf, v_select(vm a, vf b, vf c), n_select(A, B, C))
// Lane i takes lane i ^ distance, which is a constant below LANES.
LIFT(vf, v_exchange(vf a, int distance), n_exchange(a.part[p ^ distance / NATIVE_LANES], distance % NATIVE_LANES))
// Of the lanes i and i + distance in a register, the first takes a's and the second b's: their
// lane i, or if `upper` their lane i + distance. Both integers are constants.
LIFT(vf, v_mingle(vf a, vf b, int distance, int upper), n_mingle(A, B, distance, upper))
LIFT(vi, v_bits(vf a), n_bits(A))
LIFT(vf, v_from_bits(vi a), n_from_bits(A))

// Integers. Shift counts must be below TC_BITS.
LIFT(vi, i_splat(word x), n_splat_int(x))
LIFT(vi, i_add(vi a, vi b), A + B)
LIFT(vi, i_sub(vi a, vi b), A - B)
LIFT(vi, i_mul(vi a, vi b), A * B)
LIFT(vi, i_and(vi a, vi b), A & B)
LIFT(vi, i_or(vi a, vi b), A | B)
LIFT(vi, i_xor(vi a, vi b), A ^ B)
LIFT(vi, i_not(vi a), ~A)
LIFT(vi, i_shl(vi a, int count), A << count)
LIFT(vi, i_shr(vi a, int count), A >> count)
LIFT(vi, i_shl_each(vi a, vi b), A << B)
LIFT(vi, i_shr_each(vi a, vi b), A >> B)
LIFT(vi, i_shr_each_signed(vi a, vi b), (ni)((ns)A >> (ns)B))
LIFT(vm, i_eq(vi a, vi b), n_eq_int(A, B))
LIFT(vm, i_lt_signed(vi a, vi b), n_lt_signed(A, B))
LIFT(vm, i_lt_unsigned(vi a, vi b), n_lt_signed(A ^ SIGN_BIT, B ^ SIGN_BIT))
LIFT(vi, i_select(vm a, vi b, vi c), n_select_int(A, B, C))

// Masks.
LIFT(vm, m_and(vm a, vm b), A & B)
LIFT(vm, m_or(vm a, vm b), A | B)
LIFT(vm, m_xor(vm a, vm b), A ^ B)
LIFT(vm, m_not(vm a), n_not(A))

TC_INLINE int m_any(vm a) {
    nm some = a.part[0];
    EACH_PART(some |= A)
    return n_any(some);
}

TC_INLINE int m_all(vm a) {
    nm every = a.part[0];
    EACH_PART(every &= A)
    return n_all(every);
}

// Memory, at any alignment. A mask is stored as one byte per lane, like NumPy's bool.
TC_INLINE nf n_load(const char *from) { nf x; memcpy(&x, from, sizeof x); return x; }
TC_INLINE ni n_load_int(const char *from) { ni x; memcpy(&x, from, sizeof x); return x; }
TC_INLINE void n_store(char *to, nf x) { memcpy(to, &x, sizeof x); }
TC_INLINE void n_store_int(char *to, ni x) { memcpy(to, &x, sizeof x); }

LIFT(vf, v_load(const void *from), n_load((const char *)from + p * NATIVE_BYTES))
LIFT(vi, i_load(const void *from), n_load_int((const char *)from + p * NATIVE_BYTES))
LIFT(vm, m_load(const void *from), n_load_mask((const char *)from + p * NATIVE_LANES))
TC_INLINE void v_store(void *to, vf a) { EACH_PART(n_store((char *)to + p * NATIVE_BYTES, A)) }
TC_INLINE void i_store(void *to, vi a) { EACH_PART(n_store_int((char *)to + p * NATIVE_BYTES, A)) }
TC_INLINE void m_store(void *to, vm a) { EACH_PART(n_store_mask((char *)to + p * NATIVE_LANES, A)) }

TC_INLINE real v_first(vf a) { real x; memcpy(&x, &a.part[0], sizeof x); return x; }

#undef A
#undef B
#undef C

// A constant in every lane.
#define K(x) v_splat((real)(x))
#define KI(x) i_splat((word)(x))
