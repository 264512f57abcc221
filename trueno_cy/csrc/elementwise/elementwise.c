// The elementwise kernels of one dtype: a loop around each body that the operation table lists.
#include "common/kernels.h"
#include "operands.h"
#include TC_MATH_HEADER
#include "../math/flagged.h"

#define WIDTH(kind) (VECTOR_BYTES / SIZE_##kind)

#define MAP(row, name, arity, first, kind, result)                                           \
    static void map_##name(const char *const inputs[], const ptrdiff_t advances[], char *out, \
                           size_t steps) {                                                   \
        const char *a = inputs[0], *b = inputs[1], *c = inputs[2];                           \
        const ptrdiff_t next_a = advances[0], next_b = advances[1], next_c = advances[2];    \
        for (; steps; steps--, a += next_a, b += next_b, c += next_c) {                      \
            STORE_##result(out, op_##name(ARGUMENTS_##arity(first, kind)));                  \
            out += WIDTH(kind) * SIZE_##result;                                              \
        }                                                                                    \
    }
#include TC_MAP_LIST
#undef MAP

#define MAP(row, name, arity, first, kind, result) \
    [row] = {map_##name, WIDTH(kind), arity, {SIZE_##first, SIZE_##kind, SIZE_##kind}, SIZE_##result},
const tc_elementwise_kernel TC_FOR_DTYPE(tc_elementwise)[] = {
#include TC_MAP_LIST
};
