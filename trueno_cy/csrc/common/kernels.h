// What the kernels offer to Cython: the copy and elementwise kernels, which all drivers share,
// and the means by which each other family offers its own.
// Kernels are single-threaded, allocate nothing and know no Python.
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "dtypes.h"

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
    // A complex number counts as its two parts.
    void (*swap_bytes)(char *to, const char *from, ptrdiff_t count, int size);
    void (*transpose)(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride,
                      ptrdiff_t rows, ptrdiff_t columns, int size);
    tc_convert convert[TC_DTYPES][TC_DTYPES];  // [from][to]; NULL if no kernel needs it
} tc_copy_kernels;

typedef struct {
    const tc_elementwise_kernel *elementwise[TC_DTYPES];  // [dtype][row of the operation table]
    const tc_copy_kernels *copiers;
    int target;  // for TC_ACCESSOR
} tc_kernels;

// Whether the CPU and the system support the target, and if so its kernels; else NULL.
const tc_kernels *tc_kernels_for(const char *target);

// At a complex zero, as from NumPy 2.6. It is set on import, and is a macro in CUDA.
extern int tc_reciprocal_is_infinite;

// Each source is compiled once per target, and most once per dtype too; this names its export.
#define TC_JOIN(a, b) a##_##b
#define TC_NAME(a, b) TC_JOIN(a, b)
#define TC_FOR_TARGET(name) TC_NAME(name, TC_TARGET)
#define TC_FOR_DTYPE(name) TC_NAME(TC_FOR_TARGET(name), TC_DTYPE)

// A family's header declares its accessor with this, and accessor.c defines it. A dtype without kernels gets NULL.
#define TC_ACCESSOR(family) const struct TC_NAME(tc, family) *TC_NAME(TC_NAME(tc, family), for)(int target, int dtype)
