// Running extremes of every dtype, in plain loops that the compiler vectorises across columns.
#include "extremes.h"

#ifdef __clang__
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

// Along a row of reals a new extreme is a branch, which is easily foreseen: gcc's choice without one takes 12 cycles.
#define RUN(name, type, beats)                                                                              \
    static void name##_along(const type *x, type *out, ptrdiff_t rows, type best) {                         \
        ptrdiff_t row = 0;                                                                                  \
        if ((type)0.5 == 0) for (; row < rows; row++) out[row] = best = best beats x[row] ? best : x[row];  \
        else if (best == best) for (; row < rows; out[row++] = best) {                                      \
            if (__builtin_expect(best beats x[row], 1)) continue;                                           \
            best = x[row];                                                                                  \
            if (best != best) break;                                                                        \
        }                                                                                                   \
        for (; row < rows; row++) out[row] = best;                                                          \
    }                                                                                                       \
    static void name(const char *from, char *to, ptrdiff_t groups, ptrdiff_t rows, ptrdiff_t count,         \
                     ptrdiff_t stride, int continues) {                                                     \
        const type *x = (const type *)from;                                                                 \
        for (type *out = (type *)to; groups; groups--, x += rows * stride, out += rows * stride) {          \
            if (stride == 1) name##_along(x, out, rows, continues ? out[-1] : x[0]);                        \
            else for (ptrdiff_t at = 0; at < rows * stride; at += stride) {                                 \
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
