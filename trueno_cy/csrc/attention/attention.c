// Attention of one dtype.
#include "attention.h"

#include "few_rows.h"
#include "many_rows.h"

static void merge(char *summaries, const char *later, ptrdiff_t rows, ptrdiff_t dims) {
    loose *a = (loose *)summaries;
    const loose *b = (const loose *)later;
    for (; rows; rows--, a += dims + 2, b += dims + 2) {
        const nf top = n_max(n_splat(b[dims]), n_splat(a[dims]));
        const nf a_decay = weight_of_lanes(n_splat(a[dims]) - top), b_decay = weight_of_lanes(n_splat(b[dims]) - top);
        ptrdiff_t dim = 0;
        for (; dim + NATIVE_LANES <= dims; dim += NATIVE_LANES) store(a + dim, n_muladd(load(a + dim), a_decay, load(b + dim) * b_decay));
        for (; dim < dims + 2; dim++) a[dim] = first_lane(dim == dims ? top : n_muladd(n_splat(a[dim]), a_decay, n_splat(b[dim]) * b_decay));
    }
}

static void finish(char *out, const char *summary, ptrdiff_t dims, ptrdiff_t count) {
    const loose *sums = (const loose *)summary;
    const real total = sums[dims + 1];
    ptrdiff_t dim = 0;
    for (; dim + NATIVE_LANES <= count; dim += NATIVE_LANES) store(out + dim * SIZE, weighted_mean(load(sums + dim), total));
    for (; dim < count; dim++) ((loose *)out)[dim] = first_lane(weighted_mean(n_splat(sums[dim]), total));
}

static void narrow_mask(char *restrict to, const char *restrict from, ptrdiff_t count) {
    enum { AT_ONCE = 16 };  // a constant count lets the compiler vectorise
    typedef double __attribute__((aligned(1), may_alias)) entry;
    ptrdiff_t key = 0;
    for (; key + AT_ONCE <= count; key += AT_ONCE)
        for (int i = 0; i < AT_ONCE; i++) ((loose *)to)[key + i] = narrowed_bias(((const entry *)from)[key + i]);
    for (; key < count; key++) ((loose *)to)[key] = narrowed_bias(((const entry *)from)[key]);
}

const struct tc_attention TC_FOR_DTYPE(tc_attention) = {
    {TC_FEW_ROWS, rows_bytes, begin_rows, rows_take, end_rows},
    {COLUMNS * NATIVE_LANES, panel_bytes, begin_panel, panel_takes, end_panel},
    fetch,
    merge,
    finish,
    narrow_mask,
};

// Dtypes: float32 float64
