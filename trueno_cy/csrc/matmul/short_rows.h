// Tall products whose rows of a and of c are shorter than a register, such as points times a rotation.
//
// A register holds as many rows of c as fit, and a permutation brings each lane its element of a.
// Each sum is the same chain as in a tile.
#pragma once
#include "tiles.h"

#if defined(TC_TARGET_avx512) || defined(TC_TARGET_avx2)
enum { GROUPS_AT_ONCE = 4 };

// The instruction moves pieces of 32 bits, and these are the pieces of one lane.
TC_INLINE word pieces_of(word lane) { return (word)(lane * BY_WIDTH(1, 0x200000002) + BY_WIDTH(0, 0x100000000)); }

TC_INLINE nx permuted(nx x, ni pieces) {
#ifdef TC_TARGET_avx512
    return (nx)_mm512_permutexvar_epi32((__m512i)pieces, (__m512i)x);
#else
    return (nx)_mm256_permutevar8x32_epi32((__m256i)x, (__m256i)pieces);
#endif
}

// A register is stored whole. What it spoils of the later rows is written again, by this or by the caller.
static ptrdiff_t short_rows(const tc_tiles *t) {
    const ptrdiff_t a_row = t->a_row, c_row = t->c_row;
    const int terms = (int)t->terms, columns = t->last_lanes;
    word in_a[NATIVE_LANES], in_b[NATIVE_LANES];
    int lane = 0, rows = 0;  // of a group, which shares a register
    for (; lane + columns <= NATIVE_LANES && rows * a_row + terms * SIZE <= NATIVE_BYTES; rows++)
        for (int column = 0; column < columns; column++, lane++)
            in_a[lane] = pieces_of((word)(rows * a_row / SIZE)), in_b[lane] = pieces_of((word)column);
    // The spare lanes repeat a sum, so they raise no flag of their own.
    for (; lane < NATIVE_LANES; lane++) in_a[lane] = in_b[lane] = pieces_of(0);
    nx right[NATIVE_LANES];
    for (int term = 0; term < terms; term++) right[term] = permuted(x_load(t->b + term * t->b_term), n_load_int((char *)in_b));

    const ptrdiff_t a_group = rows * a_row, c_group = rows * c_row;
    const ptrdiff_t last = t->count - GROUPS_AT_ONCE * rows - NATIVE_LANES;
    const ni first_term = n_load_int((char *)in_a);
    const char *a = t->a;
    char *c = t->c;
    ptrdiff_t done = 0;
    for (; done <= last; done += GROUPS_AT_ONCE * rows, a += GROUPS_AT_ONCE * a_group, c += GROUPS_AT_ONCE * c_group) {
        nx left[GROUPS_AT_ONCE], sums[GROUPS_AT_ONCE];
        ni pieces = first_term;
        EACH_VECTOR(GROUPS_AT_ONCE) left[v] = x_load(a + v * a_group), sums[v] = x_splat(0);
        // A lone row's element is broadcast from memory, which takes no permutation.
        for (int term = 0; rows == 1 && term < terms; term++)
            EACH_VECTOR(GROUPS_AT_ONCE) sums[v] = x_muladd(x_splat(number_at(a + v * a_group + term * SIZE)), right[term], sums[v]);
        for (int term = 0; rows > 1 && term < terms; term++, pieces += pieces_of(1) - pieces_of(0))
            EACH_VECTOR(GROUPS_AT_ONCE) sums[v] = x_muladd(permuted(left[v], pieces), right[term], sums[v]);
        EACH_VECTOR(GROUPS_AT_ONCE) x_store(c + v * c_group, sums[v]);
    }
    return done;
}
#else
#define short_rows NULL
#endif
