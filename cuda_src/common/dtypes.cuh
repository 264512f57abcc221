// NumPy's dtypes as they lie in memory, conversions between them, and 128-bit packs of them.
#pragma once
#include <stdint.h>
#include <string.h>

#include "common/float16.h"
#include "common/kernels.h"

#define DEVICE __device__ __forceinline__

// Any byte but zero is true, which C++'s bool does not allow.
struct bool_t { uint8_t byte; };
struct float16_t { uint16_t bits; };
typedef float float32_t;
typedef double float64_t;

// A stored element as a number of C++.
template <class T> DEVICE T number_of(T x) { return x; }
DEVICE int number_of(bool_t x) { return x.byte != 0; }
DEVICE float number_of(float16_t x) { return from_float16(x.bits); }

// Rounding to odd on the way keeps the two roundings from adding up.
DEVICE uint16_t double_to_float16(double x) {
    float near = (float)x;
    uint32_t bits = bits_of_float(near);
    if ((near < x || near > x) && bits % 2 == 0) bits += (near < x) == (x > 0) ? 1 : -1;
    return to_float16(float_of_bits(bits));
}

template <class To> struct Stored {
    template <class Number> static DEVICE To of(Number x) { return (To)x; }
};
template <> struct Stored<bool_t> {
    template <class Number> static DEVICE bool_t of(Number x) { return {(uint8_t)(x != 0)}; }
};
template <> struct Stored<float16_t> {
    static DEVICE float16_t of(float x) { return {to_float16(x)}; }
    template <class Number> static DEVICE float16_t of(Number x) { return {double_to_float16((double)x)}; }
};

template <class To, class From> DEVICE To convert(From x) { return Stored<To>::of(number_of(x)); }

// Calls `visit` with a value of the type that has this code.
template <class Visit> DEVICE void with_dtype(int code, Visit visit) {
    switch (code) {
#define CASE(name, number, type) case TC_##name: return visit(name##_t());
    TC_EACH_DTYPE(CASE)
#undef CASE
    }
}

// Neighbouring elements that one instruction loads or stores.
template <class T, int COUNT> struct alignas(sizeof(T) * COUNT) Pack { T at[COUNT]; };

// How many elements of the widest of these types fill 128 bits.
template <class... T> __host__ __device__ constexpr int pack_length() {
    size_t widest = 1;
    ((widest = sizeof(T) > widest ? sizeof(T) : widest), ...);
    return 16 / (int)widest;
}

template <class T> DEVICE T lesser(T a, T b) { return a < b ? a : b; }
DEVICE int64_t ceil_div(int64_t count, int64_t part) { return (count + part - 1) / part; }
