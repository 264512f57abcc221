// The digests of sorting, selection and searching.
#include "../digest.h"
#include "order/order.h"

enum { ROWS = 37, COLUMNS = 48, SORTED = ROWS * COLUMNS };

static int64_t key_at(const char *keys, int index, int size) {
    int32_t narrow;
    int64_t broad;
    memcpy(&narrow, keys + index * size, 4), memcpy(&broad, keys + index * size, 8);
    return size == 4 ? narrow : broad;
}

static void digest_filters(const struct tc_order *kernels, int dtype, char *keys) {
    const int size = SIZES[dtype];
    int64_t ends[2] = {key_at(keys, 5, size), key_at(keys, 5, size)}, tallies[3] = {0};
    kernels->bound(ends, keys, 4);
    absorb(output, dtype, (int)kernels->sift(output, tallies, keys, COUNT, ends));
    absorb((const char *)tallies, TC_int64, 3);
    absorb(output, TC_int64, (int)kernels->find((int64_t *)output, 500, keys, COUNT, ends));
    kernels->column_minima(output, keys, COUNT, COLUMNS);
    absorb(output, dtype, COLUMNS);
    absorb_int((int)kernels->partition(keys, COUNT, ends[1]));
    absorb(keys, dtype, COUNT);

    kernels->bound(ends, keys, COUNT);
    absorb_int(kernels->tag(output, keys, 0, COUNT, ends[0], 13, 13));
    absorb_int((int)kernels->first_tie(output, COUNT, 13));
    kernels->untag((int64_t *)inputs[1], output, COUNT, 14);
    absorb(inputs[1], TC_int64, COUNT);

    ends[0] = -3, ends[1] = 300;
    for (int i = 0; i < COUNT; i++) memcpy(keys + i * size, &(int64_t){i * i % 304 - 3}, (size_t)size);
    kernels->counting_argsort((int64_t *)output, keys, COUNT, ends);
    kernels->counting_sort(keys, COUNT, ends);
    absorb(output, TC_int64, COUNT), absorb(keys, dtype, COUNT);
}

// `values` has sorted columns.
static void digest_lookups(const struct tc_order *kernels, int dtype, int kind, const char *values) {
    const int size = SIZES[dtype];
    double fractions[COLUMNS], results[COLUMNS];
    for (int i = 0; i < COLUMNS; i++) fractions[i] = i / 47.0;
    for (int is_mean = 0; is_mean < 2; is_mean++) {
        const tc_blend rule = {kind, is_mean, kind == TC_REAL_VALUES ? 8 * size : 64, 64, 64, kind != TC_REAL_VALUES, 1000};
        absorb_int(kernels->blend(&rule, (char *)results, values + 9 * COLUMNS * size, values + 20 * COLUMNS * size, fractions, COLUMNS));
        absorb((const char *)results, TC_float64, COLUMNS);
    }

    const tc_sorted table = {inputs[1], 20, kind};
    for (int i = 0; i < ROWS; i++) memcpy(inputs[1] + i * size, values + i * COLUMNS * size, (size_t)size);
    absorb_int(kernels->ascends(&table) + 2 * kernels->ascends(&(tc_sorted){values, SORTED, kind}));
    for (int after_equals = 0; after_equals < 2; after_equals++) {
        kernels->search((int64_t *)output, &table, values, SORTED, after_equals);
        absorb(output, TC_int64, SORTED);
    }
    if (kind != TC_REAL_VALUES || size == 4) return;
    kernels->interpolate((double *)output, &table, fractions, fractions + 30, values, SORTED);
    absorb(output, TC_float64, SORTED);
}

void digest_order(const struct tc_order *kernels, int dtype) {
    const int size = SIZES[dtype], real = size == 4 ? TC_float32 : TC_float64;
    for (int kind = TC_SIGNED_VALUES; kind <= TC_REAL_VALUES; kind++) {
        fill(inputs[0], kind == TC_REAL_VALUES ? real : dtype, COUNT, SORTED / 2);
        absorb_int(kernels->encode(&(tc_coding){kind, 1, 1}, scratch, 0, inputs[0], 0, 1, COUNT));
        digest_filters(kernels, dtype, scratch);

        absorb_int(kernels->encode(&(tc_coding){kind, 0, 0}, scratch, COLUMNS * size, inputs[0], (COLUMNS + 1) * size, ROWS, COLUMNS));
        kernels->sort_columns(scratch, COLUMNS * size, ROWS, COLUMNS);
        if (kind == TC_REAL_VALUES) kernels->count_nans(output, scratch, COLUMNS * size, ROWS, COLUMNS), absorb(output, dtype, COLUMNS);
        kernels->decode(kind, scratch, scratch, SORTED);
        absorb(scratch, dtype, SORTED);
        digest_lookups(kernels, dtype, kind, scratch);
    }
    report("order", "all", dtype);
}
