// Runs an elementwise kernel over any number of elements, touching no byte beyond them.
#pragma once
#include <string.h>

#include "common/kernels.h"

typedef struct { _Alignas(64) char bytes[TC_MAX_VECTOR_BYTES]; } tc_vector_buffer;

// An element, repeated over as many bytes as the largest one has.
typedef uint64_t tc_pattern __attribute__((vector_size(TC_LARGEST_SIZE)));

static inline tc_pattern tc_pattern_of(const char *element, int size) {
    uint64_t first, second;
    uint32_t word;
    uint16_t half;
    if (size == 8) memcpy(&first, element, 8), second = first;
    else if (size == 4) memcpy(&word, element, 4), first = second = word * UINT64_C(0x100000001);
    else if (size == 16) memcpy(&first, element, 8), memcpy(&second, element + 8, 8);
    else if (size == 2) memcpy(&half, element, 2), first = second = half * UINT64_C(0x1000100010001);
    else first = second = (uint8_t)*element * UINT64_C(0x0101010101010101);
    return (tc_pattern){first, second};
}

// Repeats the first element from `count` up to `padded`, which keeps the kernels to the paths that the data takes anyway.
static inline void tc_pad(char *elements, ptrdiff_t count, ptrdiff_t padded, int size) {
    const tc_pattern pattern = tc_pattern_of(elements, size);
    char *start = elements + count * size, *place = elements + padded * size;
    for (; place - start >= 32; place -= 32) memcpy(place - 16, &pattern, 16), memcpy(place - 32, &pattern, 16);
    for (; place - start >= 16; place -= 16) memcpy(place - 16, &pattern, 16);
    if (place - start >= 8) place -= 8, memcpy(place, &pattern, 8);
    if (place > start) memcpy(start, &pattern, (size_t)(place - start));
}

static inline void tc_fill_vector(tc_vector_buffer *buffer, const char *element, int size) {
    const tc_pattern pattern = tc_pattern_of(element, size);
    for (int i = 0; i < TC_MAX_VECTOR_BYTES; i += 16) memcpy(buffer->bytes + i, &pattern, 16);
}

typedef struct {
    const tc_elementwise_kernel *kernel;
    const char *inputs[TC_MAX_INPUTS];
    ptrdiff_t strides[TC_MAX_INPUTS], advances[TC_MAX_INPUTS];
    char *out;
} tc_elementwise_call;

static inline void tc_elementwise_steps(const tc_elementwise_call *call, ptrdiff_t first, size_t steps) {
    const char *inputs[TC_MAX_INPUTS];
    for (int i = 0; i < TC_MAX_INPUTS; i++) inputs[i] = call->inputs[i] + first * call->strides[i];
    call->kernel->run(inputs, call->advances, call->out + first * call->kernel->out_size, steps);
}

// Whole vectors only. An input that does not advance is one whole vector.
static inline void tc_elementwise_whole(const tc_elementwise_kernel *kernel, const char *const inputs[], const ptrdiff_t advances[],
                                char *out, ptrdiff_t count) {
    kernel->run(inputs, advances, out, (size_t)count >> __builtin_ctz(kernel->width));
}

// Less than a vector goes through buffers, which are padded with a real element.
static inline void tc_elementwise_part(const tc_elementwise_call *call, ptrdiff_t first, ptrdiff_t count) {
    tc_vector_buffer padded[TC_MAX_INPUTS], result;
    const char *inputs[TC_MAX_INPUTS];
    for (int i = 0; i < TC_MAX_INPUTS; i++) {
        inputs[i] = call->inputs[i] + first * call->strides[i];
        if (!call->strides[i]) continue;
        tc_fill_vector(&padded[i], inputs[i], (int)call->strides[i]);
        inputs[i] = memcpy(padded[i].bytes, inputs[i], (size_t)(count * call->strides[i]));
    }
    int size = call->kernel->out_size;
    call->kernel->run(inputs, call->advances, result.bytes, 1);
    memcpy(call->out + first * size, result.bytes, (size_t)(count * size));
}

// Input i is one element for all if bit i of `uniform` is set. An input may be `out` itself, but
// may not overlap it otherwise.
static inline void tc_elementwise(const tc_elementwise_kernel *kernel, const char *const inputs[], unsigned uniform,
                          char *out, ptrdiff_t count) {
    tc_vector_buffer repeated[TC_MAX_INPUTS];
    tc_elementwise_call call = {kernel, {out, out, out}, {0}, {0}, out};
    const ptrdiff_t width = kernel->width;
    int may_redo = count >= width;  // computing some elements twice is cheaper than padding
    for (int i = 0; i < kernel->arity; i++) {
        if (uniform >> i & 1) {
            tc_fill_vector(&repeated[i], inputs[i], kernel->input_sizes[i]);
            call.inputs[i] = repeated[i].bytes;
        } else {
            call.inputs[i] = inputs[i];
            call.strides[i] = kernel->input_sizes[i];
            call.advances[i] = call.strides[i] * width;
            may_redo &= inputs[i] != out;
        }
    }

    // Stores that straddle cache lines are slow, and NumPy aligns arrays to 16 bytes only.
    ptrdiff_t head = 0;
    if (count >= 32 * width) head = (ptrdiff_t)(-(uintptr_t)out % 64 >> __builtin_ctz(kernel->out_size)) & (width - 1);
    if (head) may_redo ? tc_elementwise_steps(&call, 0, 1) : tc_elementwise_part(&call, 0, head);

    ptrdiff_t tail = (count - head) & (width - 1);
    if (count >= width) tc_elementwise_steps(&call, head, (size_t)(count - head) >> __builtin_ctz(kernel->width));
    if (tail) may_redo ? tc_elementwise_steps(&call, count - width, 1) : tc_elementwise_part(&call, count - tail, tail);
}
