// What the loops of the dtypes of 8 and 16 bits share.
#pragma once
#include "common/kernels.h"
#include "operands.h"

#define MAP(row, name, ...) ROW_##name = row,
enum {
#include TC_MAP_LIST
};
#undef MAP

enum { NARROW_WIDTH = 64, WIDENED_STEPS = 8 };

extern const tc_copy_kernels TC_FOR_TARGET(tc_copy_kernels);

// The result may replace an argument, but only its own.
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 4")  // unrolled in full, it would not be vectorised
#endif
#define EACH_ELEMENT(...) INDEPENDENT for (int i = 0; i < NARROW_WIDTH; i++) { __VA_ARGS__; }

// Runs the kernel of a 32-bit dtype between two conversions that stay in the cache. Bools pass as they are.
static void run_widened(const tc_elementwise_kernel *kernel, int narrow, int wide, const char *const inputs[],
                        const ptrdiff_t advances[], char *out, size_t steps) {
    _Alignas(64) char blocks[TC_MAX_INPUTS + 1][4 * NARROW_WIDTH * WIDENED_STEPS];
    const tc_convert widen = TC_FOR_TARGET(tc_copy_kernels).convert[narrow][wide];
    const char *sources[TC_MAX_INPUTS] = {blocks[0], blocks[1], blocks[2]};
    ptrdiff_t strides[TC_MAX_INPUTS] = {0};
    char *results = kernel->out_size == 1 ? NULL : blocks[TC_MAX_INPUTS];
    for (size_t done = 0; done < steps; done += WIDENED_STEPS) {
        const size_t count = NARROW_WIDTH * (steps - done < WIDENED_STEPS ? steps - done : WIDENED_STEPS);
        for (int i = 0; i < kernel->arity; i++) {
            const char *from = inputs[i] + (ptrdiff_t)done * advances[i];
            strides[i] = advances[i] ? kernel->width * kernel->input_sizes[i] : 0;
            if (kernel->input_sizes[i] == 1) sources[i] = from;
            else if (advances[i] || !done) widen(blocks[i], from, advances[i] ? (ptrdiff_t)count : NARROW_WIDTH);
        }
        kernel->run(sources, strides, results ? results : out, count >> __builtin_ctz(kernel->width));
        if (results) TC_FOR_TARGET(tc_copy_kernels).convert[wide][narrow](out, results, (ptrdiff_t)count);
        out += count * (results ? tc_size_of(narrow) : 1);
    }
}
