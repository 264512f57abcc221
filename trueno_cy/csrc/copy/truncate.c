// Plain loops that the compiler vectorises. They set the flag of NumPy's "invalid value".
#include "truncate.h"

#include "common/fp_flags.h"
#include "simd/lanes.h"

#define TRUNCATE(name, whole, lowest)                                                      \
    static void to_##name(char *restrict to, const char *restrict from, ptrdiff_t count) { \
        word is_invalid = 0;                                                               \
        for (ptrdiff_t i = 0; i < count; i++) {                                            \
            real x;                                                                        \
            memcpy(&x, from + i * sizeof x, sizeof x);                                     \
            const int fits = (x - (real)lowest > -1) & (x < -(real)lowest);                \
            const name##_t y = (name##_t)(whole)(fits ? x : (real)lowest);                 \
            memcpy(to + i * sizeof y, &y, sizeof y);                                       \
            is_invalid |= !fits;                                                           \
        }                                                                                  \
        if (is_invalid) tc_set_flags(TC_INVALID);                                          \
    }
TRUNCATE(uint8, int32_t, INT32_MIN)
TRUNCATE(uint16, int32_t, INT32_MIN)
TRUNCATE(int32, int32_t, INT32_MIN)
TRUNCATE(int64, int64_t, INT64_MIN)

const struct tc_truncate TC_FOR_DTYPE(tc_truncate) = {{
    [TC_int8] = to_uint8, [TC_uint8] = to_uint8, [TC_int16] = to_uint16, [TC_uint16] = to_uint16,
    [TC_int32] = to_int32, [TC_int64] = to_int64,
}};

// Dtypes: float32 float64
// Vectorised: float32 float64
