// The simplest kernel around each body of the operation table.
#include "kernels/operands.h"
#include "math.cuh"

#define JOIN(a, b) a##_##b
#define NAME(a, b) JOIN(a, b)

#define MAP(row, name, arity, first, kind, result)                                            \
    namespace NAME(tc, DTYPE) {                                                               \
    extern "C" __global__ void NAME(name, DTYPE)(const word *a, const word *b, const word *c, word *out) { \
        STORE_##result(out, op_##name(ARGUMENTS_##arity(first, kind)));                   \
    }                                                                                         \
    }

#define DTYPE float32
#include "map_float32.inc"
#undef DTYPE
#define DTYPE float64
#include "map_float64.inc"
#undef DTYPE
#define DTYPE int32
#include "map_int32.inc"
#undef DTYPE
#define DTYPE uint32
#include "map_uint32.inc"
#undef DTYPE
#define DTYPE int64
#include "map_int64.inc"
#undef DTYPE
#define DTYPE uint64
#include "map_uint64.inc"
#undef DTYPE
#define DTYPE bool
#include "map_bool.inc"
#undef DTYPE
