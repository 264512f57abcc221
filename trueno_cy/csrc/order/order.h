// Selection and searching. Most kernels work on keys: signed integers of 32 or 64 bits that are in the order of the
// values they stand for. Equal keys are equal bits, so every way of sorting them gives the same result.
// Strides are in bytes. Only the values that `encode` and the searches read may be unaligned.
#pragma once
#include "common/kernels.h"

enum { TC_SIGNED_VALUES, TC_UNSIGNED_VALUES, TC_REAL_VALUES };
enum { TC_HAS_NAN = 1, TC_HAS_NEGATIVE_ZERO = 2 };
enum { TC_WIDEST_COUNTED = 2048 };

typedef struct {
    int kind;
    int merges_zeros;  // gives -0.0 the key of 0.0, rather than the one below
    int descends;      // NaN comes last either way
} tc_coding;

// How two neighbours in sorted order make a quantile. Precisions are in bits.
typedef struct {
    int kind, is_mean;
    int gap_bits, fraction_bits, result_bits;
    int never_decreases;  // even where rounding huge integers would make NumPy's formula do so
    uint64_t widest_gap;  // between integers, beyond which NumPy's difference wraps around
} tc_blend;

typedef struct {
    const char *values;
    ptrdiff_t length;
    int kind;
} tc_sorted;

struct tc_order {
    int lanes;
    int64_t nan_key;

    // Returns the TC_HAS_ flags. `keys` may be `values`.
    int (*encode)(const tc_coding *coding, char *keys, ptrdiff_t key_stride, const char *values, ptrdiff_t stride,
                  ptrdiff_t rows, ptrdiff_t columns);
    // Undoes a coding that neither merges zeros nor descends.
    void (*decode)(int kind, char *values, const char *keys, ptrdiff_t count);
    // Widens the interval `ends` to hold the keys.
    void (*bound)(int64_t ends[2], const char *keys, ptrdiff_t count);

    // These two take rows that are padded to 64 bytes, and the first overwrites one more row.
    void (*sort_columns)(char *keys, ptrdiff_t stride, ptrdiff_t rows, ptrdiff_t columns);
    // Counts the NaNs at the end of each sorted column, into integers as wide as a key.
    void (*count_nans)(char *counts, const char *keys, ptrdiff_t stride, ptrdiff_t rows, ptrdiff_t columns);

    // Moves the keys below the pivot to the front, and counts them. Every target leaves the same arrangement.
    ptrdiff_t (*partition)(char *keys, ptrdiff_t count, int64_t pivot);
    // Copies the keys strictly between the ends to `inside`, which has room for all, and counts them.
    // Adds to `tallies` how many lie below the first end, above it, and above the second.
    ptrdiff_t (*sift)(char *inside, int64_t tallies[3], const char *keys, ptrdiff_t count, const int64_t ends[2]);
    // Lists where the first keys from one end to the other are. `places` has room for `most` and 16 more.
    ptrdiff_t (*find)(int64_t *places, ptrdiff_t most, const char *keys, ptrdiff_t count, const int64_t ends[2]);
    // The least key of each column, if the keys are read as whole rows of `columns`.
    void (*column_minima)(char *minima, const char *keys, ptrdiff_t count, ptrdiff_t columns);

    // For under 2**32 keys whose bounds, `ends`, differ by less than TC_WIDEST_COUNTED.
    void (*counting_sort)(char *keys, ptrdiff_t count, const int64_t ends[2]);
    void (*counting_argsort)(int64_t *indices, const char *keys, ptrdiff_t count, const int64_t ends[2]);

    // A tag has the bits of (key - least) >> dropped above those of its index. Returns whether bits were lost.
    int (*tag)(char *tags, const char *keys, ptrdiff_t first, ptrdiff_t count, int64_t least, int dropped, int index_bits);
    // The first tag that differs from the next in its index alone, or else `count`.
    ptrdiff_t (*first_tie)(const char *tags, ptrdiff_t count, int index_bits);
    void (*untag)(int64_t *indices, const char *tags, ptrdiff_t count, int index_bits);

    // Takes up to 256 pairs of values. Returns whether NumPy would overflow or meet an infinity.
    int (*blend)(const tc_blend *rule, char *results, const char *lower, const char *upper, const double *fractions,
                 ptrdiff_t count);

    // NaNs may follow numbers, and not precede them.
    int (*ascends)(const tc_sorted *values);
    void (*search)(int64_t *places, const tc_sorted *table, const char *values, ptrdiff_t count, int after_equals);
    // For float64 alone, and a table of two or more numbers.
    void (*interpolate)(double *results, const tc_sorted *table, const double *heights, const double outside[2],
                        const char *values, ptrdiff_t count);
};
TC_ACCESSOR(order);
