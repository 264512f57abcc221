// Copying and updating the rows at some offsets.
#pragma once
#include "indexing.h"
#include "simd/lanes.h"

enum { BATCH = 8, CACHE_LINE = 64, ROWS_AHEAD = 12, MOST_FETCHED = 512, LONGEST_INLINE_COPY = 1024 };

// The core overlaps the misses of short rows by itself, and follows a long one once it has begun.
TC_INLINE void fetch_ahead(const tc_rows *r, ptrdiff_t pick) {
    if (pick + ROWS_AHEAD >= r->count) return;
    const char *row = r->array + r->offsets[pick + ROWS_AHEAD];
    const ptrdiff_t bytes = r->bytes < MOST_FETCHED ? r->bytes : MOST_FETCHED;
    for (ptrdiff_t i = 0; i < bytes; i += CACHE_LINE) __builtin_prefetch(row + i);
    __builtin_prefetch(row + bytes - 1);
}

// Reading a batch of indices first lets the core overlap the accesses that depend on them.
#define EACH_IN_BATCH _Pragma("GCC unroll 8") for (int i = 0; i < BATCH; i++)

TC_INLINE int read_batch(uint64_t *batch, const char *indices, ptrdiff_t length) {
    EACH_IN_BATCH {
        memcpy(batch + i, indices + 8 * i, 8);
        if (RARELY(batch[i] >= (uint64_t)length)) return 0;
    }
    return 1;
}

#define EACH_BATCH(r) \
    for (uint64_t batch[BATCH]; done + BATCH <= r.count && read_batch(batch, indices + 8 * done, length); done += BATCH)
#define EACH_LINE(r) for (; r.lines; r.lines--, r.array += r.stride, r.values += r.value_stride)

// Only the loop over a long row is worth vectorising, and the empty statement keeps the compiler from the others.
#define SCALAR_LOOP __asm__("")

TC_INLINE void copy_one(char *row, char *value, int inward, int size) { memcpy(inward ? value : row, inward ? row : value, (size_t)size); }

// A row of `unit` bytes is `exact`; any other is covered by units, of which the last two may overlap.
TC_INLINE void copy_rows(tc_rows r, int inward, int unit, int exact) {
    EACH_LINE(r) {
        ptrdiff_t pick = 0;
        for (; exact && pick + BATCH <= r.count; pick += BATCH) {
            char *rows[BATCH];
            EACH_IN_BATCH { rows[i] = r.array + r.offsets[pick + i]; SCALAR_LOOP; }
            EACH_IN_BATCH copy_one(rows[i], r.values + (pick + i) * r.step, inward, unit);
        }
        for (; pick < r.count; pick++) {
            char *row = r.array + r.offsets[pick], *value = r.values + pick * r.step;
            char *to = inward ? value : row;
            const char *from = inward ? row : value;
            if (unit >= 32) fetch_ahead(&r, pick);
            if (unit == 32 && r.bytes > LONGEST_INLINE_COPY) {
                memcpy(to, from, (size_t)r.bytes);
                continue;
            }
            memcpy(to, from, (size_t)unit);
            for (ptrdiff_t i = unit; unit == 32 && i + unit < r.bytes; i += unit) memcpy(to + i, from + i, (size_t)unit);
            if (!exact) memcpy(to + r.bytes - unit, from + r.bytes - unit, (size_t)unit);
        }
    }
}

TC_INLINE void copy_short_rows(tc_rows r, int inward, int size) {
    if (r.count > 1) return copy_rows(r, inward, size, 1);
    char *row = r.array + r.offsets[0], element[16];
    if (!inward && r.stride == size && !r.value_stride) {
        memcpy(element, r.values, (size_t)size);
        for (ptrdiff_t i = 0; i < r.lines; i++) memcpy(row + i * size, element, (size_t)size);
        return;
    }
    for (; r.lines; r.lines--, row += r.stride, r.values += r.value_stride) copy_one(row, r.values, inward, size);
}

TC_INLINE void copy_any_rows(const tc_rows *r, int inward) {
    switch (r->bytes) {
    case 1: return copy_short_rows(*r, inward, 1);
    case 2: return copy_short_rows(*r, inward, 2);
    case 3: return copy_rows(*r, inward, 2, 0);
    case 4: return copy_short_rows(*r, inward, 4);
    case 5 ... 7: return copy_rows(*r, inward, 4, 0);
    case 8: return copy_short_rows(*r, inward, 8);
    case 9 ... 15: return copy_rows(*r, inward, 8, 0);
    case 16: return copy_short_rows(*r, inward, 16);
    case 17 ... 32: return copy_rows(*r, inward, 16, 0);
    default: return copy_rows(*r, inward, 32, 0);
    }
}

TC_INLINE ptrdiff_t copy_elements(tc_rows r, const char *indices, ptrdiff_t length, int inward, int size) {
    ptrdiff_t done = 0;
    EACH_BATCH(r) EACH_IN_BATCH copy_one(r.array + batch[i] * size, r.values + (done + i) * (inward ? size : r.step), inward, size);
    return done;
}

TC_INLINE ptrdiff_t copy_any_elements(const tc_rows *r, const char *indices, ptrdiff_t length, int inward) {
    if (inward && r->step != r->bytes) return 0;
#define OF_SIZE(size) r->bytes == size ? copy_elements(*r, indices, length, inward, size)
    return OF_SIZE(8) : OF_SIZE(4) : OF_SIZE(2) : OF_SIZE(1) : 0;
#undef OF_SIZE
}

static void gather(const tc_rows *rows) { copy_any_rows(rows, 1); }
static void put(const tc_rows *rows) { copy_any_rows(rows, 0); }
static ptrdiff_t gather_elements(const tc_rows *rows, const char *indices, ptrdiff_t length) { return copy_any_elements(rows, indices, length, 1); }
static ptrdiff_t put_elements(const tc_rows *rows, const char *indices, ptrdiff_t length) { return copy_any_elements(rows, indices, length, 0); }

#define EACH_PICK(...) \
    for (ptrdiff_t pick = 0; pick < r.count; pick++) { \
        char *row = r.array + r.offsets[pick], *values = r.values + pick * r.step; \
        __VA_ARGS__; \
    }

#define UPDATE(name, Stored, Given, expression) \
    TC_INLINE void name##_row(char *row, const char *values, ptrdiff_t length, int is_long) { \
        typedef Stored stored __attribute__((aligned(1), may_alias)); \
        typedef Given given __attribute__((aligned(1), may_alias)); \
        _Pragma("GCC ivdep") for (ptrdiff_t i = 0; i < length; i++) { \
            const Given a = ((stored *)row)[i], b = ((const given *)values)[i]; \
            ((stored *)row)[i] = (Stored)(expression); \
            if (!is_long) SCALAR_LOOP; \
        } \
    } \
    static void name(const tc_rows *rows) { \
        tc_rows r = *rows; \
        const ptrdiff_t length = r.bytes / (ptrdiff_t)sizeof(Stored); \
        EACH_LINE(r) { \
            if (length == 1) EACH_PICK(name##_row(row, values, 1, 0)) \
            else if (length == 3) EACH_PICK(name##_row(row, values, 3, 0)) \
            else if (length < 8) EACH_PICK(name##_row(row, values, length, 0)) \
            else EACH_PICK(fetch_ahead(&r, pick); name##_row(row, values, length, 1)) \
        } \
    } \
    static ptrdiff_t name##_elements(const tc_rows *rows, const char *indices, ptrdiff_t length) { \
        const tc_rows r = *rows; \
        ptrdiff_t done = 0; \
        if (r.bytes != sizeof(Stored)) return 0; \
        EACH_BATCH(r) EACH_IN_BATCH name##_row(r.array + batch[i] * sizeof(Stored), r.values + (done + i) * r.step, 1, 0); \
        return done; \
    }

// Multiplying by 1u keeps narrow integers unsigned, so that they wrap.
#define ARITHMETIC(name, Stored, Given, one) \
    UPDATE(add_##name, Stored, Given, a + b) UPDATE(subtract_##name, Stored, Given, a - b) UPDATE(multiply_##name, Stored, Given, one * a * b)
// A NaN on either side wins, and of two zeros the later.
#define EXTREMES(name, Type) \
    UPDATE(maximum_##name, Type, Type, (a != a ? a : a > b ? a : b)) UPDATE(minimum_##name, Type, Type, (a != a ? a : a < b ? a : b))
#define INTEGERS(bits) \
    ARITHMETIC(uint##bits, uint##bits##_t, uint##bits##_t, 1u) EXTREMES(uint##bits, uint##bits##_t) EXTREMES(int##bits, int##bits##_t)

INTEGERS(8) INTEGERS(16) INTEGERS(32) INTEGERS(64)
ARITHMETIC(float32, float, float, 1) EXTREMES(float32, float)
ARITHMETIC(float64, double, double, 1) EXTREMES(float64, double)
ARITHMETIC(mixed, float, double, 1)
