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
typedef tc_complex64 complex64_t;
typedef tc_complex128 complex128_t;

// The hardware rounds as `float16.h` does, in one instruction.
#ifdef __CUDA_ARCH__
DEVICE float widen_float16(uint16_t bits) { float x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits)); return x; }
DEVICE uint16_t round_to_float16(float x) { uint16_t bits; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x)); return bits; }
#else
DEVICE float widen_float16(uint16_t bits) { return from_float16(bits); }
DEVICE uint16_t round_to_float16(float x) { return to_float16(x); }
#endif

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
template <class T> constexpr bool is_real = is_same<T, float16_t> || is_same<T, float> || is_same<T, double>;
template <class T> constexpr bool is_complex = is_same<T, complex64_t> || is_same<T, complex128_t>;

// A stored element as a number of C++.
template <class T> DEVICE T number_of(T x) { return x; }
DEVICE int number_of(bool_t x) { return x.byte != 0; }
DEVICE float number_of(float16_t x) { return widen_float16(x.bits); }

// Rounding to odd on the way keeps the two roundings from adding up.
DEVICE uint16_t double_to_float16(double x) {
    float near = (float)x;
    uint32_t bits = bits_of_float(near);
    if ((near < x || near > x) && bits % 2 == 0) bits += (near < x) == (x > 0) ? 1 : -1;
    return round_to_float16(float_of_bits(bits));
}

// A GPU clamps a real that is out of range. NumPy's casts on x86 give the lowest int32 or int64 for
// it, and then wrap into the narrower and the unsigned dtypes.
template <class To, class Real> DEVICE To truncated(Real x) {
    if constexpr (sizeof(To) < 4 || is_same<To, int32_t>) return (To)(x >= (Real)-0x1p31 && x < (Real)0x1p31 ? (int32_t)x : INT32_MIN);
    else if (is_same<To, uint64_t> && x >= (Real)0x1p63) return (To)(x < (Real)0x1p64 ? (uint64_t)x : 0);
    else return (To)(x >= (Real)-0x1p63 && x < (Real)0x1p63 ? (int64_t)x : INT64_MIN);
}

template <class To> struct Stored {
    template <class Number> static DEVICE To of(Number x) {
        if constexpr (is_real<Number> && !is_real<To>) return truncated<To>(x);
        else return (To)x;
    }
};
template <> struct Stored<bool_t> {
    template <class Number> static DEVICE bool_t of(Number x) { return {(uint8_t)(x != 0)}; }
};
template <> struct Stored<float16_t> {
    static DEVICE float16_t of(float x) { return {round_to_float16(x)}; }
    template <class Number> static DEVICE float16_t of(Number x) { return {double_to_float16((double)x)}; }
};

template <class To, class From> DEVICE To convert(From x) {
    if constexpr (is_same<To, From> && !is_same<To, bool_t>) return x;
    else if constexpr (is_complex<To> && is_complex<From>) return {(decltype(To::re))x.re, (decltype(To::re))x.im};
    else if constexpr (is_complex<To>) return {(decltype(To::re))number_of(x), 0};
    else if constexpr (is_complex<From> && is_same<To, bool_t>) return {(uint8_t)(x.re != 0 || x.im != 0)};
    else if constexpr (is_complex<From>) return Stored<To>::of(x.re);
    else return Stored<To>::of(number_of(x));
}

template <class T> constexpr int code_of = -1;
#define CODE(name, number, type) template <> constexpr int code_of<name##_t> = TC_##name;
TC_EACH_DTYPE(CODE)
TC_EACH_COMPLEX_DTYPE(CODE)
#undef CODE

// These call `visit` with a value of the type that has this code. The first leaves complex numbers out.
#define CASE(name, number, type) case TC_##name: return visit(name##_t());
template <class Visit> DEVICE void with_dtype(int code, Visit visit) {
    switch (code) { TC_EACH_DTYPE(CASE) }
}
template <class Visit> DEVICE void with_any_dtype(int code, Visit visit) {
    switch (code) { TC_EACH_DTYPE(CASE) TC_EACH_COMPLEX_DTYPE(CASE) }
}
#undef CASE

// Neighbouring elements that are loaded or stored together, up to 128 bits at a time.
template <class T, int COUNT> struct alignas(sizeof(T) * COUNT < 16 ? sizeof(T) * COUNT : 16) Pack { T at[COUNT]; };

// How many elements of the widest of these types fill 128 bits.
template <class... T> __host__ __device__ constexpr int pack_length() {
    size_t widest = 1;
    ((widest = sizeof(T) > widest ? sizeof(T) : widest), ...);
    return 16 / (int)widest;
}

template <class T> DEVICE T lesser(T a, T b) { return a < b ? a : b; }
DEVICE int64_t ceil_div(int64_t count, int64_t part) { return (count + part - 1) / part; }
