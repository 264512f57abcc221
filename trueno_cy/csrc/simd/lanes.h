// What one lane holds. Code is compiled once per width: TC_BITS is 32 or 64.
//
// The macros under simd/ and math/ read TC_BITS only when used. So a CUDA source can define
// TC_EVERY_DTYPE, which lifts the include guards, and include them once per width, each in its own namespace.
#ifndef TC_EVERY_DTYPE
#pragma once
#endif

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if TC_BITS == 32
typedef float real;
typedef uint32_t word;
typedef int32_t signed_word;
#elif TC_BITS == 64
typedef double real;
typedef uint64_t word;
typedef int64_t signed_word;
#else
#error "TC_BITS must be 32 or 64"
#endif

#define BY_WIDTH(narrow, broad) (TC_BITS == 32 ? (narrow) : (broad))
#define FRACTION_BITS BY_WIDTH(23, 52)
#define EXPONENT_BIAS BY_WIDTH(127, 1023)
#define SIGN_BIT ((word)1 << (TC_BITS - 1))
#define FRACTION_MASK (((word)1 << FRACTION_BITS) - 1)
#define INFINITY_BITS (~SIGN_BIT & ~FRACTION_MASK)
#define REAL_MIN BY_WIDTH(0x1p-126, 0x1p-1022)
#define REAL_MAX BY_WIDTH(0x1.fffffep127, 0x1.fffffffffffffp1023)
// From here up every real is an integer.
#define INTEGRAL_FROM BY_WIDTH(0x1p23, 0x1p52)
// Adding this to a small number rounds it to an integer n and leaves n in the lowest bits.
#define ROUNDER (1.5 * INTEGRAL_FROM)

#define RARELY(condition) __builtin_expect(!!(condition), 0)

#ifdef __CUDACC__
#define TC_INLINE static __device__ __forceinline__
#define TC_OUTLINE static __device__ __noinline__
#define TC_TABLE static __device__ const
#define TC_UNROLL _Pragma("unroll")
#define TC_KEEP_LOOP
#else
#define TC_INLINE static inline __attribute__((always_inline))
#define TC_OUTLINE static __attribute__((noinline, unused))
#define TC_TABLE static const
#define TC_UNROLL _Pragma("GCC unroll 64")
// A short loop that gcc unrolled first would no longer be vectorised.
#define TC_KEEP_LOOP _Pragma("GCC unroll 1")
#endif
