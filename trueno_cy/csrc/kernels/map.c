// The elementwise kernels of one dtype: a loop around each body that the operation table lists.
#include "kernels.h"
#include TC_MATH_HEADER

// How each kind of operand is loaded and stored, and the size of one of its elements.
#define LOAD_real v_load
#define LOAD_integer i_load
#define LOAD_bools i_load
#define LOAD_mask m_load
#define STORE_real v_store
#define STORE_integer i_store
#define STORE_bools i_store
#define STORE_mask m_store
#define SIZE_real (TC_BITS / 8)
#define SIZE_integer (TC_BITS / 8)
#define SIZE_bools 1
#define SIZE_mask 1

#define ARGUMENTS_1(first, kind) LOAD_##first(a)
#define ARGUMENTS_2(first, kind) LOAD_##first(a), LOAD_##kind(b)
#define ARGUMENTS_3(first, kind) LOAD_##first(a), LOAD_##kind(b), LOAD_##kind(c)
#define WIDTH(kind) (VECTOR_BYTES / SIZE_##kind)

// `first` is the kind of the first argument, `kind` that of the others.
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
const tc_map_kernel TC_FOR_DTYPE(tc_map)[] = {
#include TC_MAP_LIST
};
