// Copying and updating the rows at some offsets.
#pragma once
#include "indexing.h"
#include "simd/lanes.h"

enum { CACHE_LINE = 64, ROWS_AHEAD = 12, MOST_FETCHED = 512, LONGEST_INLINE_COPY = 1024 };

// The core overlaps the misses of short rows by itself, and follows a long one once it has begun.
TC_INLINE void fetch_ahead(const tc_rows *r, ptrdiff_t pick) {
    if (pick + ROWS_AHEAD >= r->count) return;
    const char *row = r->array + r->offsets[pick + ROWS_AHEAD];
    const ptrdiff_t bytes = r->bytes < MOST_FETCHED ? r->bytes : MOST_FETCHED;
    for (ptrdiff_t i = 0; i < bytes; i += CACHE_LINE) __builtin_prefetch(row + i);
    __builtin_prefetch(row + bytes - 1);
}

#define EACH_LINE(r) for (; r.lines; r.lines--, r.array += r.stride, r.values += r.value_stride)

// A row of `unit` bytes is `exact`; any other is covered by units, of which the last two may overlap.
TC_INLINE void copy_rows(tc_rows r, int inward, int unit, int exact) {
    EACH_LINE(r) {
        _Pragma("GCC unroll 2") for (ptrdiff_t pick = 0; pick < r.count; pick++) {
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

TC_INLINE void copy_elements(tc_rows r, int inward, int size) {
    if (r.count > 1) return copy_rows(r, inward, size, 1);
    char *row = r.array + r.offsets[0], element[16];
    if (!inward && r.stride == size && !r.value_stride) {
        memcpy(element, r.values, (size_t)size);
        for (ptrdiff_t i = 0; i < r.lines; i++) memcpy(row + i * size, element, (size_t)size);
        return;
    }
    for (; r.lines; r.lines--, row += r.stride, r.values += r.value_stride)
        memcpy(inward ? r.values : row, inward ? row : r.values, (size_t)size);
}

TC_INLINE void copy_any_rows(const tc_rows *r, int inward) {
    switch (r->bytes) {
    case 1: return copy_elements(*r, inward, 1);
    case 2: return copy_elements(*r, inward, 2);
    case 3: return copy_rows(*r, inward, 2, 0);
    case 4: return copy_elements(*r, inward, 4);
    case 5 ... 7: return copy_rows(*r, inward, 4, 0);
    case 8: return copy_elements(*r, inward, 8);
    case 9 ... 15: return copy_rows(*r, inward, 8, 0);
    case 16: return copy_elements(*r, inward, 16);
    case 17 ... 32: return copy_rows(*r, inward, 16, 0);
    default: return copy_rows(*r, inward, 32, 0);
    }
}

static void gather(const tc_rows *rows) { copy_any_rows(rows, 1); }
static void put(const tc_rows *rows) { copy_any_rows(rows, 0); }

// Only the loop over a long row is worth vectorising, and the empty statement keeps the compiler from the others.
#define SCALAR_LOOP __asm__("")
#define UPDATE(name, Stored, Given, expression)                                                    \
    static void name(const tc_rows *rows) {                                                        \
        typedef Stored stored __attribute__((aligned(1), may_alias));                              \
        typedef Given given __attribute__((aligned(1), may_alias));                                \
        tc_rows r = *rows;                                                                         \
        const ptrdiff_t length = r.bytes / (ptrdiff_t)sizeof(Stored);                              \
        EACH_LINE(r) {                                                                             \
            if (length == 1) _Pragma("GCC unroll 2") EACH_PICK(SCALAR_LOOP; STEP(0, Stored, Given, expression)) \
            else if (length == 3) EACH_PICK(EACH_IN_ROW(3, SCALAR_LOOP; STEP(i, Stored, Given, expression)))    \
            else if (length < 8) EACH_PICK(EACH_IN_ROW(length, SCALAR_LOOP; STEP(i, Stored, Given, expression))) \
            else EACH_PICK(fetch_ahead(&r, pick); _Pragma("GCC ivdep") EACH_IN_ROW(length, STEP(i, Stored, Given, expression))) \
        }                                                                                          \
    }
#define EACH_PICK(...)                                               \
    for (ptrdiff_t pick = 0; pick < r.count; pick++) {               \
        stored *row = (stored *)(r.array + r.offsets[pick]);         \
        const given *value = (const given *)(r.values + pick * r.step); \
        __VA_ARGS__                                                  \
    }
#define EACH_IN_ROW(length, ...) for (ptrdiff_t i = 0; i < (length); i++) { __VA_ARGS__ }
#define STEP(i, Stored, Given, expression) { const Given a = row[i], b = value[i]; row[i] = (Stored)(expression); }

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
