// The table of dtypes. C, CUDA and Cython expand it, and `_array/dtypes.py` reads it for Python and the build.
#pragma once
#include <stdint.h>

// The name, NumPy's type number without NPY_, and the C type that stores an element.
// Every family can read these.
#define TC_EACH_DTYPE(X) \
    X(bool, BOOL, uint8_t) \
    X(int8, INT8, int8_t) \
    X(uint8, UINT8, uint8_t) \
    X(int16, INT16, int16_t) \
    X(uint16, UINT16, uint16_t) \
    X(int32, INT32, int32_t) \
    X(uint32, UINT32, uint32_t) \
    X(int64, INT64, int64_t) \
    X(uint64, UINT64, uint64_t) \
    X(float16, FLOAT16, uint16_t) \
    X(float32, FLOAT32, float) \
    X(float64, FLOAT64, double)

// Only the families that ask for them get these.
typedef struct { float re, im; } tc_complex64;
typedef struct { double re, im; } tc_complex128;
#define TC_EACH_COMPLEX_DTYPE(X) \
    X(complex64, COMPLEX64, tc_complex64) \
    X(complex128, COMPLEX128, tc_complex128)

#define TC_DTYPE_CODE(name, number, type) TC_##name,
typedef enum { TC_EACH_DTYPE(TC_DTYPE_CODE) TC_EACH_COMPLEX_DTYPE(TC_DTYPE_CODE) TC_DTYPES } tc_dtype;
enum { TC_LARGEST_SIZE = sizeof(tc_complex128) };

#define TC_DTYPE_SIZE(name, number, type) sizeof(type),
static inline int tc_size_of(int dtype) {
    static const unsigned char sizes[] = {TC_EACH_DTYPE(TC_DTYPE_SIZE) TC_EACH_COMPLEX_DTYPE(TC_DTYPE_SIZE)};
    return sizes[dtype];
}
