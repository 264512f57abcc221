// Pooling of one dtype.
#include "pooling.h"

#include "common/numbers.h"

// The sum, or the maximum, which keeps a NaN.
TC_INLINE nx joined(int averages, nx value, nx x) {
#if TC_REAL
    return averages ? value + x : n_select(n_eq(x, x), n_max(x, value), x);
#else
    const word flip = TC_SIGNED ? 0 : SIGN_BIT;
    return n_select_int(n_lt_signed(value ^ flip, x ^ flip), x, value);
#endif
}

TC_INLINE nx padding(int averages) {
#if TC_REAL
    return averages ? n_splat(0) : -n_infinity();
#else
    return n_splat_int(TC_SIGNED ? SIGN_BIT : 0);
#endif
}

TC_INLINE nx reduced(int averages, const char *x, ptrdiff_t stride, ptrdiff_t count) {
    nx value = x_load(x);
    for (ptrdiff_t i = 1; i < count; i++) value = joined(averages, value, x_load(x + i * stride));
    return value;
}

// The even lanes of `a`, and then those of `b`.
TC_INLINE nx even_lanes(nx a, nx b) {
#if NATIVE_LANES == 1
    return a;
#elif defined(__clang__)
#define AT(i) (2 * i < NATIVE_LANES ? a : b)[2 * i % NATIVE_LANES]
    return (nx){EACH_LANE_AT};
#else
#define AT(i) 2 * i
    return __builtin_shuffle(a, b, (ni){EACH_LANE_AT});
#endif
}

TC_INLINE void store_start(char *to, nx x, ptrdiff_t count) {
    const char *from = (const char *)&x;
    EACH_HALF(if (count & half) memcpy(to, from, half * SIZE), to += half * SIZE, from += half * SIZE;)
}

// Runs a statement for each register of a row. The last one moves back rather than stick out, if it can.
#define EACH_REGISTER(at, bytes, ...)                                             \
    {                                                                             \
        ptrdiff_t at = 0;                                                         \
        for (; at + NATIVE_BYTES < (bytes); at += NATIVE_BYTES) { __VA_ARGS__; }  \
        at = at ? (bytes) - NATIVE_BYTES : 0;                                     \
        __VA_ARGS__;                                                              \
    }

TC_INLINE void reduce_down(int averages, const tc_pool *p) {
    const ptrdiff_t bytes = p->columns * SIZE, covered = ((p->out_columns - 1) * p->across.stride + p->across.size) * SIZE;
    for (ptrdiff_t row = 0; row < p->out_rows; row++) {
        const ptrdiff_t start = row * p->down.stride - p->top, first = start > 0 ? start : 0;
        const ptrdiff_t count = (start + p->down.size < p->rows ? start + p->down.size : p->rows) - first;
        const char *x = p->x + first * p->x_stride;
        char *const line = p->buffer + row * p->pitch, *const to = line + p->left * SIZE;
        for (char *at = line; at < to; at += NATIVE_BYTES) x_store(at, padding(averages));
        if (count == 2) EACH_REGISTER(at, bytes, x_store(to + at, reduced(averages, x + at, p->x_stride, 2)))
        else if (count == 3) EACH_REGISTER(at, bytes, x_store(to + at, reduced(averages, x + at, p->x_stride, 3)))
        else EACH_REGISTER(at, bytes, x_store(to + at, reduced(averages, x + at, p->x_stride, count)))
        for (char *at = to + bytes; at < line + covered; at += NATIVE_BYTES) x_store(at, padding(averages));
    }
}

// For a constant stride of 1 or 2.
TC_INLINE void reduce_across(int averages, const tc_pool *p, ptrdiff_t size, int stride, nx area) {
    const ptrdiff_t bytes = p->out_columns * SIZE;
    for (ptrdiff_t row = 0; row < p->out_rows; row++) {
        const char *line = p->buffer + row * p->pitch;
        char *out = p->out + row * p->out_stride;
        EACH_REGISTER(at, bytes, {
            nx value = reduced(averages, line + at * stride, SIZE, size);
            if (stride == 2) value = even_lanes(value, reduced(averages, line + 2 * at + NATIVE_BYTES, SIZE, size));
            if (averages) value /= area;
            if (bytes >= NATIVE_BYTES) x_store(out + at, value);
            else store_start(out, value, p->out_columns);
        })
    }
}

// Reduces a window at every place, in the buffer, and then picks those that are wanted.
TC_INLINE void reduce_sparsely(int averages, const tc_pool *p, nx area) {
    const ptrdiff_t stride = p->across.stride * SIZE, step = stride > NATIVE_BYTES ? stride : NATIVE_BYTES;
    for (ptrdiff_t row = 0; row < p->out_rows; row++) {
        char *line = p->buffer + row * p->pitch;
        for (ptrdiff_t at = 0; at <= (p->out_columns - 1) * stride; at += step) {
            const nx value = reduced(averages, line + at, SIZE, p->across.size);
            x_store(line + at, averages ? value / area : value);
        }
        for (ptrdiff_t i = 0; i < p->out_columns; i++) put_number(p->out + row * p->out_stride + i * SIZE, number_at(line + i * stride));
    }
}

TC_INLINE void pool_as(int averages, const tc_pool *given) {
    const tc_pool p = *given;
    const nx area = x_splat((number)p.down.size * (number)p.across.size);
    reduce_down(averages, &p);
    if (p.across.stride > 2) reduce_sparsely(averages, &p, area);
    else if (p.across.stride == 1 && p.across.size == 3) reduce_across(averages, &p, 3, 1, area);
    else if (p.across.stride == 1) reduce_across(averages, &p, p.across.size, 1, area);
    else if (p.across.size == 2) reduce_across(averages, &p, 2, 2, area);
    else reduce_across(averages, &p, p.across.size, 2, area);
}

static void pool(const tc_pool *part) {
    if (TC_REAL && part->averages) pool_as(1, part);
    else pool_as(0, part);
}

const struct tc_pooling TC_FOR_DTYPE(tc_pooling) = {pool};
// Dtypes: float32 float64 int32 int64 uint64
