// Prints a hash of what every kernel of one target makes of fixed inputs, one line each.
// It needs only `put` from its host, so that it also runs on an emulated machine with no system.
#include "digest.h"

#include "elementwise/elementwise.h"

void put(char letter);

const int SIZES[TC_DTYPES] = {TC_EACH_DTYPE(TC_DTYPE_SIZE) TC_EACH_COMPLEX_DTYPE(TC_DTYPE_SIZE)};
_Alignas(64) char inputs[TC_MAX_INPUTS][BUFFER_BYTES], output[BUFFER_BYTES], scratch[BUFFER_BYTES];
static uint64_t seed, hash;

static uint64_t next_random(void) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return seed ^ seed >> 29;
}

static int part_of(int dtype) { return dtype < TC_complex64 ? dtype : dtype - TC_complex64 + TC_float32; }

void fill(char *to, int dtype, int count, int wild_from) {
    if (dtype >= TC_complex64) count *= 2, wild_from *= 2, dtype = part_of(dtype);
    static const double special[] = {0, -0.0, 1, -1, 0.5, 2.5, __builtin_inf(), -__builtin_inf(), __builtin_nan("")};
    for (int i = 0; i < count; i++) {
        uint64_t bits = next_random(), kind = i < wild_from ? 0 : next_random() % 4;
        double real = (double)(bits >> 11) * 0x1p-49 - (i < wild_from / 2 ? 0 : 8);
        real = kind == 1 ? special[bits % 9] : kind == 2 ? real * 100 : real;
        float single = (float)real;
        if (dtype < TC_float16) bits = kind == 3 ? bits : kind == 1 ? bits % 3 - 1 : bits % 67;
        if (dtype == TC_bool) bits *= next_random() % 2;
        const void *from = kind == 3 || dtype < TC_float32 ? (void *)&bits : dtype == TC_float32 ? (void *)&single : &real;
        memcpy(to + i * SIZES[dtype], from, (size_t)SIZES[dtype]);
    }
}

void absorb(const char *from, int dtype, int count) {
    if (dtype >= TC_complex64) count *= 2, dtype = part_of(dtype);
    for (int i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, from + i * SIZES[dtype], (size_t)SIZES[dtype]);
        if (dtype == TC_float16 && (bits & 0x7FFF) > 0x7C00) bits = 0x7E00;
        if (dtype == TC_float32 && (bits & 0x7FFFFFFF) > 0x7F800000) bits = 0x7FC00000;
        if (dtype == TC_float64 && bits << 1 > UINT64_C(0x7FF) << 53) bits = UINT64_C(0x7FF8) << 48;
        hash = (hash ^ bits) * 0x9E3779B97F4A7C15u;
        hash ^= hash >> 32;
    }
}

void report(const char *family, const char *name, int dtype) {
    for (; *family; family++) put(*family);
    put(':');
    for (; *name; name++) put(*name);
    put(':'), put((char)('a' + dtype)), put(' ');
    for (int shift = 60; shift >= 0; shift -= 4) put("0123456789abcdef"[hash >> shift & 15]);
    put('\n');
    hash = 1;
}

static void digest_map(const tc_kernels *kernels, int dtype, int row, const char *name) {
    const tc_elementwise_kernel *kernel = &kernels->elementwise[dtype][row];
    const char *const arguments[] = {inputs[0], inputs[1], inputs[2]};
    int out_dtype = kernel->out_size == 1 ? TC_bool : kernel->out_size < SIZES[dtype] ? part_of(dtype) : dtype;
    for (int i = 0; i < kernel->arity; i++) fill(inputs[i], kernel->input_sizes[i] < SIZES[dtype] ? TC_bool : dtype, COUNT, COUNT / 2);
    // This kernel is only ever given one exponent for all elements.
    int only_uniform = !memcmp(name, "power_u", 7);
    if (!only_uniform) {
        tc_elementwise(kernel, arguments, 0, output + 8, COUNT);
        absorb(output + 8, out_dtype, COUNT);
    }
    for (int halves = only_uniform ? -7 : 9; halves < 10; halves++) {
        double exponent = halves / 2.0;
        float single = (float)exponent;
        if (only_uniform) memcpy(inputs[1], dtype == TC_float32 ? (void *)&single : &exponent, (size_t)SIZES[dtype]);
        tc_elementwise(kernel, arguments, 1u << (kernel->arity - 1), output, COUNT);
        absorb(output, out_dtype, COUNT);
    }
    report("map", name, dtype);
}

static void digest_copies(const tc_copy_kernels *copiers, int dtype) {
    const int size = SIZES[dtype], part = SIZES[part_of(dtype)];
    fill(inputs[0], dtype, 8 * COUNT, COUNT / 2);
    fill(inputs[1], dtype, 8 * COUNT, COUNT / 2);
    // Bochs 2.7 drops the lowest bit when it rounds an unsigned number whose highest bit is set.
    for (int i = 0; (dtype == TC_uint32 || dtype == TC_uint64) && i < COUNT; i++)
        if (inputs[0][(i + 1) * size - 1] & 0x80) inputs[0][i * size] &= ~1;
    for (int to = 0; to < TC_DTYPES; to++) {
        if (!copiers->convert[dtype][to]) continue;
        copiers->convert[dtype][to](output, inputs[0], COUNT);
        absorb(output, to, COUNT);
    }
    if (size > 1) copiers->swap_bytes(output, inputs[0], COUNT * size / part, part), absorb(output, TC_uint8, COUNT * size);
    for (int columns = 1; columns < 140; columns += 1 + columns / 4 * 9) {
        for (int step = -1; step < 4; step++) {
            tc_patch patch = {inputs[0] + 200 * size, 67, step ? 421 * size : size, columns, step * size, NULL};
            copiers->gather(output, &patch, size);
            absorb(output, dtype, 67 * columns);
            if (step) copiers->scatter(inputs[1], &patch, size);
        }
        copiers->transpose(output, 67 * size, inputs[0], columns * size, 67, columns, size);
        absorb(output, dtype, 67 * columns);
        copiers->transpose(output, columns * size, inputs[0], 50 * size, columns, 50, size);
        absorb(output, dtype, 50 * columns);
    }
    report("move", "all", dtype);
}

void digest(const tc_kernels *kernels) {
    int dtype;
    seed = hash = 1;
#define MAP(row, name, ...) digest_map(kernels, dtype, row, #name);
    dtype = TC_float32;
#include "map_float32.inc"
    dtype = TC_float64;
#include "map_float64.inc"
    dtype = TC_int32;
#include "map_int32.inc"
    dtype = TC_uint32;
#include "map_uint32.inc"
    dtype = TC_int64;
#include "map_int64.inc"
    dtype = TC_uint64;
#include "map_uint64.inc"
    dtype = TC_bool;
#include "map_bool.inc"
    dtype = TC_int8;
#include "map_int8.inc"
    dtype = TC_uint8;
#include "map_uint8.inc"
    dtype = TC_int16;
#include "map_int16.inc"
    dtype = TC_uint16;
#include "map_uint16.inc"
    dtype = TC_float16;
#include "map_float16.inc"
    dtype = TC_complex64;
#include "map_complex64.inc"
    dtype = TC_complex128;
#include "map_complex128.inc"

    for (dtype = 0; dtype < TC_DTYPES; dtype++) digest_copies(kernels->copiers, dtype);
    // With a seed of its own, a family's inputs do not depend on which others there are.
#define FAMILY(name, of) seed = 1, digest_##name(tc_##name##_for(kernels->target, TC_##of), TC_##of);
#include "families.inc"
}
