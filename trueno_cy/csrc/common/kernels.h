// What the kernels offer to Cython: one table of functions per instruction set.
// Kernels are single-threaded, allocate nothing and know no Python.
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "reduce/reduce.h"

typedef enum {
    TC_bool, TC_int8, TC_uint8, TC_int16, TC_uint16, TC_int32, TC_uint32, TC_int64, TC_uint64,
    TC_float16, TC_float32, TC_float64, TC_DTYPES
} tc_dtype;

enum { TC_MAX_INPUTS = 3, TC_MAX_VECTOR_BYTES = 256 };

// An elementwise kernel runs whole vectors only; elementwise.h takes care of the ends of an array.
typedef struct {
    void (*run)(const char *const inputs[], const ptrdiff_t advances[], char *out, size_t steps);
    int width;  // elements per step
    int arity;
    int input_sizes[TC_MAX_INPUTS], out_size;
} tc_elementwise_kernel;

// Rows of elements in an array. `offsets`, if given, replaces `stride` within a row.
typedef struct {
    char *data;
    ptrdiff_t rows, row_stride, columns, stride;
    const ptrdiff_t *offsets;
} tc_patch;

typedef void (*tc_convert)(char *to, const char *from, ptrdiff_t count);

typedef struct {
    void (*gather)(char *packed, const tc_patch *from, int size);
    void (*scatter)(const char *packed, const tc_patch *to, int size);
    void (*swap_bytes)(char *to, const char *from, ptrdiff_t count, int size);
    void (*transpose)(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride,
                      ptrdiff_t rows, ptrdiff_t columns, int size);
    tc_convert convert[TC_DTYPES][TC_DTYPES];  // [from][to]; NULL if no kernel needs it
} tc_copy_kernels;

typedef struct {
    const tc_elementwise_kernel *elementwise[TC_DTYPES];  // [dtype][row of the operation table]
    const tc_reducers *reducers[TC_DTYPES];
    const tc_scanner *scanners[TC_DTYPES];
    const tc_copy_kernels *copiers;
    // The families, each with a header of its name. A dtype without kernels has NULL.
    const struct tc_attention *attention[TC_DTYPES];
    const struct tc_chain *chain[TC_DTYPES];
    const struct tc_convolve *convolve[TC_DTYPES];
    const struct tc_distance *distance[TC_DTYPES];
    const struct tc_eigen *eigen[TC_DTYPES];
    const struct tc_hash *hash[TC_DTYPES];
    const struct tc_layer_norm *layer_norm[TC_DTYPES];
    const struct tc_matmul *matmul[TC_DTYPES];
    const struct tc_quant *quant[TC_DTYPES];
    const struct tc_rope *rope[TC_DTYPES];
    const struct tc_arg_reduce *arg_reduce[TC_DTYPES];
} tc_kernels;

// Whether the CPU and the system support the target, and if so its kernels; else NULL.
const tc_kernels *tc_kernels_for(const char *target);

// Each source is compiled once per target, and most once per dtype too; this names its export.
#define TC_JOIN(a, b) a##_##b
#define TC_NAME(a, b) TC_JOIN(a, b)
#define TC_FOR_TARGET(name) TC_NAME(name, TC_TARGET)
#define TC_FOR_DTYPE(name) TC_NAME(TC_FOR_TARGET(name), TC_DTYPE)
