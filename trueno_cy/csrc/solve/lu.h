// Gaussian elimination with partial pivoting. Each lane has its own pivots, so rows are exchanged by selects.
#pragma once
#include "entries.h"

// A pivot below this share of the products that were taken from it may be rounding error alone.
#define NOISE ((real)0x1p-44)

// Within this range a pivot's inverse is normal too.
TC_INLINE nm is_sound(nf pivot, nf taken) {
    return n_lt(taken * NOISE + n_splat((real)(16 * REAL_MIN)), pivot) & n_lt(pivot, n_splat((real)(REAL_MAX / 16)));
}

TC_INLINE void exchange(entry *restrict upper, entry *restrict lower, int count, nm where) {
    for (int j = 0; j < count; j++) {
        const entry x = upper[j], y = lower[j];
        upper[j] = choose(where, y, x), lower[j] = choose(where, x, y);
    }
}

// Replace `a` by L and U, and exchange the rows of `b` with its own. Return the lanes that are not doubtful.
TC_OUTLINE nm decompose(entry *a, int n, entry *inverses, entry *b, int columns, nf *parity) {
    nm sound = n_eq(n_splat(0), n_splat(0));
    nf sign = n_splat(1);
    for (int k = 0; k < n; k++) {
        entry *const top = a + k * n;
        nf largest = magnitude(top[k]), chosen = n_splat(0);
        for (int i = k + 1; i < n; i++) {
            const nf candidate = magnitude(a[i * n + k]);
            const nm wins = n_lt(largest, candidate);
            largest = n_select(wins, candidate, largest), chosen = n_select(wins, n_splat(i), chosen);
        }
        const nm moves = n_ne(chosen, n_splat(0));
        if (n_any(moves)) {
            sign = n_select(moves, -sign, sign);
            // A lone matrix fills every lane, and has just one row to exchange.
            const int first = (int)first_lane(chosen), agree = n_all(n_eq(chosen, n_splat(first)));
            for (int i = agree ? first : k + 1; i < (agree ? first + 1 : n); i++) {
                const nm where = n_eq(chosen, n_splat(i));
                exchange(top, a + i * n, n, where);
                exchange(b + k * columns, b + i * columns, columns, where);
            }
        }
        const entry inverse = inverses[k] = inverse_of(top[k]);
        nf taken = n_splat(0);
        for (int j = 0; j < k; j++) taken = n_muladd(magnitude(top[j]), magnitude(a[j * n + k]), taken);
        sound &= is_sound(largest, taken);
        for (entry *row = top + n; row < a + n * n; row += n) {
            const entry multiplier = row[k] = times(row[k], inverse);
            for (int j = k + 1; j < n; j++) row[j] = minus_product(row[j], multiplier, top[j]);
        }
    }
    *parity = sign;
    return sound;
}

// Take the rows of x from `first` up to `end`, times their factors, from some columns of row i.
TC_INLINE void take_rows(entry *x, int columns, int i, const entry *factors, int first, int end, int width) {
    entry sums[4];
    EACH(c, width) sums[c] = x[i * columns + c];
    for (int j = first; j < end; j++) EACH(c, width) sums[c] = minus_product(sums[c], factors[j], x[j * columns + c]);
    EACH(c, width) x[i * columns + c] = sums[c];
}

TC_INLINE void eliminate(entry *x, int columns, int i, const entry *factors, int first, int end) {
    int c = 0;
    for (; c + 4 <= columns; c += 4) take_rows(x + c, columns, i, factors, first, end, 4);
    for (; c < columns; c++) take_rows(x + c, columns, i, factors, first, end, 1);
}

// Solve L U x = b in place. As in LAPACK, one column is divided by the pivots, and several share their inverses.
TC_OUTLINE void substitute(const entry *lu, int n, const entry *inverses, entry *x, int columns, int divides) {
    for (int i = 1; i < n; i++) eliminate(x, columns, i, lu + i * n, 0, i);
    for (int i = n - 1; i >= 0; i--) {
        eliminate(x, columns, i, lu + i * n, i + 1, n);
        if (divides) x[i] = quotient(x[i], lu[i * n + i], inverses[i]);
        else for (int c = i * columns; c < (i + 1) * columns; c++) x[c] = times(x[c], inverses[i]);
    }
}
