// How each kind of operand in the generated lists is loaded and stored, and its element size.
#pragma once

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

// `first` is the kind of the first argument and `kind` that of the others, found at a, b and c.
#define ARGUMENTS_1(first, kind) LOAD_##first(a)
#define ARGUMENTS_2(first, kind) LOAD_##first(a), LOAD_##kind(b)
#define ARGUMENTS_3(first, kind) LOAD_##first(a), LOAD_##kind(b), LOAD_##kind(c)

// A long body fills the CPU's window, so its loads and stores would reach memory too late. Measured on AVX2 alone.
#ifdef TC_TARGET_avx2
#define FETCH_AHEAD \
    if (PREFETCHES) for (int at = 0; at < VECTOR_BYTES; at += 64) __builtin_prefetch(a + 16 * next_a + at), __builtin_prefetch(out + 2048 + at, 1);
#else
#define FETCH_AHEAD
#endif

// A statement for each step, in which a, b, c and `out` are the places of its elements.
#define EACH_STEP(out_bytes, ...)                                                     \
    const char *a = inputs[0], *b = inputs[1], *c = inputs[2];                        \
    const ptrdiff_t next_a = advances[0], next_b = advances[1], next_c = advances[2]; \
    for (; steps; steps--, a += next_a, b += next_b, c += next_c, out += (out_bytes)) { __VA_ARGS__; }

#define LOOP_OF_VECTORS(body, arity, first, kind, result) \
    EACH_STEP(WIDTH(kind) * SIZE_##result, FETCH_AHEAD STORE_##result(out, body(ARGUMENTS_##arity(first, kind))))
