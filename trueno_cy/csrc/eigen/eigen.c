// Jacobi's method across a stack; eigen/ql.h has the method for larger matrices.
//
// The roots and divisions of a rotation form one long chain, so those of a whole round, and of
// several registers of matrices, are started together.
#include "eigen.h"

#include "simd/native.h"
#include "jacobi.h"
#if TC_BITS == 64
#include "ql.h"
#else
#define ql NULL
#endif

enum { SIZE = sizeof(real), ROTATIONS = TC_JACOBI_ORDER / 2 };

// One register of matrices, in the scratch memory.
typedef struct {
    nf unit;
    nf entries[];  // the triangle, and then the eigenvectors
} group;

typedef real __attribute__((may_alias)) lane_real;
typedef word __attribute__((may_alias)) lane_word;

// Spare lanes hold zeros, which need no rotation.
TC_INLINE void load_group(group *g, const tc_stack *stack, ptrdiff_t first, int lanes, int n) {
    const ptrdiff_t down = (stack->upper ? 1 : n) * SIZE, across = (stack->upper ? n : 1) * SIZE;
    const char *matrices = stack->matrices + first * n * n * SIZE;
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++) {
            nf *entry = &g->entries[place[i][j]];
            *entry = n_splat(0);
            for (int lane = 0; lane < lanes; lane++)
                memcpy((lane_real *)entry + lane, matrices + lane * n * n * SIZE + i * down + j * across, SIZE);
        }
    }
    if (stack->vectors) {
        nf *v = g->entries + TRIANGLE(n);
        for (int i = 0; i < n; i++)
            for (int k = 0; k < n; k++) v[i * n + k] = n_splat(i == k);
    }
}

TC_INLINE void store_group(group *g, const tc_stack *stack, ptrdiff_t first, int lanes, int n) {
    real *values = (real *)stack->values + first * n;
    for (int j = 0; j < n; j++) {
        const ni ranks = rank_of(g->entries, n, j);
        const nf value = unsigned_zero(g->entries[place[j][j]] * g->unit);
        const lane_word *rank = (const lane_word *)&ranks;
        for (int lane = 0; lane < lanes; lane++) values[lane * n + rank[lane]] = ((const lane_real *)&value)[lane];
        if (!stack->vectors) continue;
        nf *vector = g->entries + TRIANGLE(n) + j * n;
        for (int k = 0; k < n; k++) vector[k] = unsigned_zero(vector[k]);
        for (int lane = 0; lane < lanes; lane++) {
            real *column = (real *)stack->vectors + (first + lane) * n * n + rank[lane];
            for (int k = 0; k < n; k++) column[k * n] = ((const lane_real *)&vector[k])[lane];
        }
    }
}

// Return whether anything turned.
TC_INLINE int play_round(group *const *groups, int count, int n, int round, int has_vectors) {
    struct { rotation by; plane in; nf *a; } pending[ROTATIONS];
    int turns = 0;
    for (int index = 0; index < n / 2; index++) {
        const plane in = plane_of(n, round, index);
        for (int i = 0; i < count; i++) {
            nf *a = groups[i]->entries;
            const nm needed = needs_rotation(a, in);
            if (!n_any(needed)) continue;
            pending[turns].by = annihilate(a, in, needed);
            pending[turns].in = in;
            pending[turns++].a = a;
        }
    }
    for (int i = 0; i < turns; i++) {
        rotate_matrix(pending[i].a, n, pending[i].in, pending[i].by);
        if (has_vectors) rotate_vectors(pending[i].a + TRIANGLE(n), n, pending[i].in, pending[i].by);
    }
    return turns != 0;
}

TC_INLINE int diagonalize_order(const tc_stack *stack, nf *scratch, int n) {
    const int together = n < 2 ? ROTATIONS : ROTATIONS / (n / 2);
    group *groups[ROTATIONS];
    int lanes[ROTATIONS];
    for (ptrdiff_t first = 0; first < stack->count; first += together * NATIVE_LANES) {
        int count = 0;
        for (ptrdiff_t left = stack->count - first; count < together && left > 0; left -= NATIVE_LANES, count++) {
            groups[count] = (group *)(scratch + count * (1 + TRIANGLE(n) + n * n));
            lanes[count] = left < NATIVE_LANES ? (int)left : NATIVE_LANES;
            load_group(groups[count], stack, first + count * NATIVE_LANES, lanes[count], n);
        }
        for (int i = 0; i < count; i++) {
            groups[i]->unit = level(groups[i]->entries, n);
            if (n_any(n_ne(groups[i]->unit, groups[i]->unit))) return 0;
        }
        for (int sweep = 0, turned = 1; turned && sweep < MOST_SWEEPS; sweep++) {
            turned = 0;
            for (int round = 0; round < rounds_of(n); round++)
                turned |= play_round(groups, count, n, round, stack->vectors != NULL);
        }
        for (int i = 0; i < count; i++) store_group(groups[i], stack, first + i * NATIVE_LANES, lanes[i], n);
    }
    return 1;
}

// Orders 9 and 16 need the most.
_Static_assert(2 * (1 + TRIANGLE(9) + 9 * 9) * NATIVE_BYTES <= TC_JACOBI_SCRATCH, "scratch");
_Static_assert((1 + TRIANGLE(16) + 16 * 16) * NATIVE_BYTES <= TC_JACOBI_SCRATCH, "scratch");

static int jacobi(const tc_stack *stack, void *scratch) {
    const tc_stack own = *stack;
    // The tensors of three-dimensional space are common enough for loops of their own.
    return own.order == 3 ? diagonalize_order(&own, scratch, 3) : diagonalize_order(&own, scratch, own.order);
}

const struct tc_eigen TC_FOR_DTYPE(tc_eigen) = {jacobi, ql};

// Dtypes: float32 float64
