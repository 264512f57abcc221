// Conversions between float16 and float32, free of branches so that loops over them vectorise.
#pragma once
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define HALF_INLINE static __device__ inline
#else
#define HALF_INLINE static inline
#endif

HALF_INLINE uint32_t bits_of_float(float x) { uint32_t bits; memcpy(&bits, &x, 4); return bits; }
HALF_INLINE float float_of_bits(uint32_t bits) { float x; memcpy(&x, &bits, 4); return x; }

HALF_INLINE float from_float16(uint16_t half) {
    uint32_t size = half & 0x7FFFu, sign = (uint32_t)(half ^ size) << 16;
    uint32_t normal = (size << 13) + ((size >= 0x7C00u ? 255u - 31 : 127u - 15) << 23);
    uint32_t subnormal = bits_of_float((float)(int32_t)size * 0x1p-24f);
    return float_of_bits(sign | (size < 0x400u ? subnormal : normal));
}

// Rounds to nearest, ties to even.
HALF_INLINE uint16_t to_float16(float x) {
    uint32_t bits = bits_of_float(x), size = bits & 0x7FFFFFFFu;
    uint32_t normal = (size - ((127u - 15) << 23) + 0xFFFu + (size >> 13 & 1)) >> 13;
    // The last place of 0.5 is the spacing of subnormal float16s.
    uint32_t subnormal = bits_of_float(float_of_bits(size) + 0.5f) - bits_of_float(0.5f);
    uint32_t finite = size < bits_of_float(0x1p-14f) ? subnormal : normal < 0x7C00u ? normal : 0x7C00u;
    return (uint16_t)((bits ^ size) >> 16 | (size > 0x7F800000u ? 0x7E00u : finite));
}
