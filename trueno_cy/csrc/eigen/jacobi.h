// Jacobi's method for symmetric matrices, for the CPU and CUDA alike. A lane holds one matrix.
//
// `a` is a packed triangle, and `v` has an eigenvector in each row. A lane that needs no rotation
// gets the identity, which changes at most the sign of a zero, so that neighbours never matter.
#pragma once
#include "eigen.h"
#include "simd/native.h"

#define HALF_EPS ((real)BY_WIDTH(0x1p-24, 0x1p-53))
#define MOST_SWEEPS 64  // only a guarantee of an end: convergence is quadratic, and takes about ten

#define TRIANGLE(n) ((n) * ((n) + 1) / 2)
#define PLACE(i, j) ((i) > (j) ? TRIANGLE(i) + (j) : TRIANGLE(j) + (i))
#define FOUR_PLACES(i, j) PLACE(i, j), PLACE(i, j + 1), PLACE(i, j + 2), PLACE(i, j + 3)
#define PLACES(i) {FOUR_PLACES(i, 0), FOUR_PLACES(i, 4), FOUR_PLACES(i, 8), FOUR_PLACES(i, 12)}
#define FOUR_ROWS(i) PLACES(i), PLACES(i + 1), PLACES(i + 2), PLACES(i + 3)
TC_TABLE unsigned char place[TC_JACOBI_ORDER][TC_JACOBI_ORDER] = {FOUR_ROWS(0), FOUR_ROWS(4), FOUR_ROWS(8), FOUR_ROWS(12)};

// A sweep is a round-robin tournament: the planes of one round share no index.
typedef struct { int p, q; } plane;

TC_INLINE int rounds_of(int n) { return (n - 1) | 1; }

// There are n / 2 planes in a round. With an odd n, the index `round` sits out.
TC_INLINE plane plane_of(int n, int round, int index) {
    const int rounds = rounds_of(n), away = index + n % 2;
    const int ahead = round + away, behind = round - away;
    plane pair = {ahead < rounds ? ahead : ahead - rounds, away == 0 ? n - 1 : behind < 0 ? behind + rounds : behind};
    return pair;
}

// Scale the entries to about 1, and return the factor that undoes it. A matrix with NaN or inf
// becomes 0, and its factor NaN.
TC_INLINE nf level(nf *a, int n) {
    nf largest = n_splat(0), poison = n_splat(0);
    for (int i = 0; i < TRIANGLE(n); i++) {
        largest = n_max(n_abs(a[i]), largest);
        poison += a[i] - a[i];
    }
    const nf unit = binade_of(largest), inverse = n_splat(1) / unit;
    for (int i = 0; i < TRIANGLE(n); i++) a[i] = n_select(n_eq(poison, poison), a[i] * inverse, n_splat(0));
    return unit + poison;
}

// An entry counts beside its own diagonal, which keeps small eigenvalues of graded matrices accurate.
TC_INLINE nm needs_rotation(const nf *a, plane in) {
    const nf off = a[place[in.p][in.q]], diagonal = n_abs(a[place[in.p][in.p]] * a[place[in.q][in.q]]);
    const nf negligible = n_splat(HALF_EPS * HALF_EPS);
    return n_lt(negligible * n_max(diagonal, negligible), off * off);
}

// The sine of the angle, and the tangent of its half.
typedef struct { nf sine, half_tangent; } rotation;

// Zero the plane's off-diagonal entry. The rest of its rows waits for `rotate_matrix`.
TC_INLINE rotation annihilate(nf *a, plane in, nm needed) {
    nf *pp = &a[place[in.p][in.p]], *qq = &a[place[in.q][in.q]], *pq = &a[place[in.p][in.q]];
    const nf zero = n_splat(0), off = n_select(needed, *pq, zero);
    const nf gap = n_select(needed, (*qq - *pp) * n_splat(0.5), n_splat(1));
    // The angle is that of the point (run, rise).
    const nf rise = n_select(n_lt(gap, zero), -off, off), square = off * off;
    const nf run = n_abs(gap) + n_sqrt(n_muladd(gap, gap, square));
    const nf length = n_sqrt(n_muladd(run, run, square)), shift = rise / run * off;
    *pp -= shift;
    *qq += shift;
    *pq -= off;
    rotation by = {rise / length, rise / (length + run)};
    return by;
}

// Rutishauser's form: each entry gets a small correction, and so a small error.
TC_INLINE void turn(nf *first, nf *second, rotation by) {
    const nf x = *first, y = *second;
    *first = n_muladd(-by.sine, n_muladd(by.half_tangent, x, y), x);
    *second = n_muladd(by.sine, n_muladd(-by.half_tangent, y, x), y);
}

TC_INLINE void rotate_matrix(nf *a, int n, plane in, rotation by) {
    for (int k = 0; k < n; k++)
        if (k != in.p && k != in.q) turn(&a[place[in.p][k]], &a[place[in.q][k]], by);
}

TC_INLINE void rotate_vectors(nf *v, int n, plane in, rotation by) {
    for (int k = 0; k < n; k++) turn(&v[in.p * n + k], &v[in.q * n + k], by);
}

// Where eigenvalue j comes in ascending order. Equal ones keep their order.
TC_INLINE ni rank_of(const nf *a, int n, int j) {
    ni rank = n_splat_int(0);
    for (int k = 0; k < n; k++) {
        const nf other = a[place[k][k]], own = a[place[j][j]];
        rank += n_select_int(k < j ? n_le(other, own) : n_lt(other, own), n_splat_int(1), n_splat_int(0));
    }
    return rank;
}

// Turns -0, which may depend on the other lanes, into 0.
TC_INLINE nf unsigned_zero(nf x) { return x + n_splat(0); }
