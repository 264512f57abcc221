// Integers of TC_ELEMENT_BITS bits, two or four to a 32-bit lane, on the CPU.
#ifndef TC_EVERY_DTYPE
#pragma once
#endif

#include "../simd/simd.h"

#define PACKED_SIGN_BITS (TC_ELEMENT_BITS == 8 ? 0x80808080 : 0x80008000)

typedef TC_NAME(TC_DTYPE, t) packed_element;

// Compilers make each of these loops one instruction a register.
#define PICK(name, beats)                                                           \
    TC_INLINE ni n_##name(ni a, ni b) {                                             \
        enum { COUNT = NATIVE_BYTES / sizeof(packed_element) };                     \
        packed_element x[COUNT], y[COUNT];                                          \
        memcpy(x, &a, sizeof x), memcpy(y, &b, sizeof y);                           \
        TC_KEEP_LOOP                                                                \
        for (int i = 0; i < COUNT; i++) x[i] = x[i] beats y[i] ? x[i] : y[i];       \
        memcpy(&a, x, sizeof x);                                                    \
        return a;                                                                   \
    }                                                                               \
    LIFT(vi, name(vi a, vi b), n_##name(a.part[p], b.part[p]))

PICK(packed_min, <)
PICK(packed_max, >)
