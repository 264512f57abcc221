// Running extremes of every dtype, in plain loops that the compiler vectorises across columns.
#include "extremes.h"

#ifdef __clang__
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

// Along a row, a step is one comparison: it lets a NaN in, and that then fills the rest.
#define RUN(name, type, beats)                                                                              \
    static void name(const char *from, char *to, ptrdiff_t groups, ptrdiff_t rows, ptrdiff_t count,         \
                     ptrdiff_t stride, int continues) {                                                     \
        const type *x = (const type *)from;                                                                 \
        for (type *out = (type *)to; groups; groups--, x += rows * stride, out += rows * stride) {          \
            if (stride == 1) {                                                                              \
                type best = continues ? out[-1] : x[0];                                                     \
                ptrdiff_t row = 0;                                                                          \
                for (; row < rows && best == best; row++) out[row] = best = best beats x[row] ? best : x[row]; \
                for (; row < rows; row++) out[row] = best;                                                  \
                continue;                                                                                   \
            }                                                                                               \
            for (ptrdiff_t at = 0; at < rows * stride; at += stride) {                                      \
                const type *before = at || continues ? out + at - stride : x;                               \
                INDEPENDENT                                                                                 \
                for (ptrdiff_t i = 0; i < count; i++) {                                                     \
                    const type best = before[i], next = x[at + i];                                          \
                    out[at + i] = (best beats next) | (best != best) ? best : next;                         \
                }                                                                                           \
            }                                                                                               \
        }                                                                                                   \
    }
#define EACH_TYPE(X)                                                                                        \
    X(int8, int8_t) X(uint8, uint8_t) X(int16, int16_t) X(uint16, uint16_t) X(int32, int32_t) X(uint32, uint32_t) \
    X(int64, int64_t) X(uint64, uint64_t) X(float32, float) X(float64, double)

#define DEFINE(dtype, type) RUN(minimum_##dtype, type, <) RUN(maximum_##dtype, type, >)
#define LIST(dtype, type) [TC_##dtype] = {minimum_##dtype, maximum_##dtype},
EACH_TYPE(DEFINE)

const struct tc_extremes TC_FOR_DTYPE(tc_extremes) = {{[TC_bool] = {minimum_uint8, maximum_uint8}, EACH_TYPE(LIST)}};
// Dtypes: bool
// Vectorised: bool
