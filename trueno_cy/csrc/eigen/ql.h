// One symmetric matrix at a time: Householder's reflections make it tridiagonal, and the implicit QL
// iteration makes that diagonal. Lanes only ever hold separate columns, so their number changes no bit.
#pragma once
#include "jacobi.h"

enum { MOST_STEPS_FOR_EACH_VALUE = 30 };

// The matrix is scaled to about 1, so that an entry whose square is below this does not count.
#define NEGLIGIBLE_SQUARE 0x1p-400

// Rows are `pitch` apart, and have room for whole vectors.
typedef struct {
    int order, pitch;
    real *matrix;    // row i comes to hold the reflector that cleared it
    real *vectors;   // one in each row
    real *diagonal;  // of the tridiagonal matrix, and in the end the eigenvalues
    real *beside;    // entry i joins i and i + 1
    real *weights;   // of the reflectors: I - weight v v'
    real *spare;
} problem;

#define EACH_VECTOR_BELOW(count) for (int j = 0; j < (count); j += LANES)

// LAPACK starts from the first column of a lower triangle, and this from the last row.
TC_INLINE int source_of(int index, int order, int upper) { return upper ? index : order - 1 - index; }

// Returns the factor that undoes the scaling, or NaN if an entry is not finite.
static real load_levelled(const problem *p, const char *from, int upper) {
    const int n = p->order, pitch = p->pitch;
    memset(p->matrix, 0, (size_t)(n * pitch) * sizeof(real));
    real largest = 0, poison = 0;
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++) {
            real x;
            memcpy(&x, from + (source_of(j, n, upper) * n + source_of(i, n, upper)) * sizeof x, sizeof x);
            p->matrix[i * pitch + j] = p->matrix[j * pitch + i] = x;
            largest = __builtin_fabs(x) > largest ? __builtin_fabs(x) : largest;
            poison += x - x;
        }
    }
    const nf binade = binade_of(n_splat(largest));
    real unit;
    memcpy(&unit, &binade, sizeof unit);
    for (real *row = p->matrix; row < p->matrix + n * pitch; row += pitch)
        EACH_VECTOR_BELOW(n) v_store(row + j, v_mul(v_load(row + j), K(1 / unit)));
    return unit + poison;
}

// spare = weight v' rows, over the first `count` rows and columns, and 0 in the rest of its last vector.
static void combine_rows(const problem *p, const real *rows, const real *v, real weight, int count) {
    EACH_VECTOR_BELOW(count) {
        vf even = K(0), odd = K(0);
        for (int i = 0; i < count; i += 2) {
            even = v_muladd(K(v[i]), v_load(rows + i * p->pitch + j), even);
            odd = v_muladd(K(v[i + 1]), v_load(rows + (i + 1) * p->pitch + j), odd);  // v[count] is 0
        }
        v_store(p->spare + j, v_mul(v_add(even, odd), K(weight)));
    }
    for (int j = count; j % LANES; j++) p->spare[j] = 0;
}

// Turns the `count` entries left of a diagonal one into a reflector, which leaves only the last of them.
static real make_reflector(real *v, int count, real *left_over) {
    const real pivot = *left_over = v[count - 1];
    real squares = 0;
    for (int j = 0; j < count - 1; j++) squares += v[j] * v[j];
    if (squares < NEGLIGIBLE_SQUARE) return 0;
    *left_over = -__builtin_copysign(__builtin_sqrt(squares + pivot * pivot), pivot);
    const real inverse = 1 / (pivot - *left_over);
    for (int j = 0; j < count - 1; j++) v[j] *= inverse;
    v[count - 1] = 1;
    return (*left_over - pivot) / *left_over;
}

static void make_tridiagonal(const problem *p) {
    for (int count = p->order - 1; count > 0; count--) {
        real *const v = p->matrix + count * p->pitch, *const w = p->spare;
        p->diagonal[count] = v[count];
        memset(v + count, 0, (size_t)(p->pitch - count) * sizeof(real));
        const real weight = p->weights[count] = make_reflector(v, count, &p->beside[count - 1]);
        if (weight == 0) continue;
        combine_rows(p, p->matrix, v, weight, count);
        real along = 0;
        for (int j = 0; j < count; j++) along += w[j] * v[j];
        EACH_VECTOR_BELOW(count) v_store(w + j, v_muladd(K(-0.5 * weight * along), v_load(v + j), v_load(w + j)));
        EACH_VECTOR_BELOW(count) {
            const vf v_part = v_load(v + j), w_part = v_load(w + j);
            real *entries = p->matrix + j;
            // With both products rounded, the matrix stays exactly symmetric.
            for (int i = 0, pitch = p->pitch; i < count; i++, entries += pitch)
                v_store(entries, v_sub(v_load(entries), v_add(v_mul(K(v[i]), w_part), v_mul(K(w[i]), v_part))));
        }
    }
    p->diagonal[0] = p->matrix[0];
}

// The product of the reflectors, from the shortest on, which keeps it within a growing corner.
static void multiply_reflectors(const problem *p) {
    const int n = p->order, pitch = p->pitch;
    real *const q = p->vectors;
    memset(q, 0, (size_t)(n * pitch) * sizeof(real));
    for (int i = 0; i < n; i++) q[i * pitch + i] = 1;
    for (int count = 2; count < n; count++) {
        const real *const v = p->matrix + count * pitch;
        if (p->weights[count] == 0) continue;
        combine_rows(p, q, v, -p->weights[count], count);
        EACH_VECTOR_BELOW(count) {
            const vf change = v_load(p->spare + j);
            for (int i = 0; i < count; i++) v_store(q + i * pitch + j, v_muladd(K(v[i]), change, v_load(q + i * pitch + j)));
        }
    }
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) {
            const real x = q[i * pitch + j];
            q[i * pitch + j] = q[j * pitch + i], q[j * pitch + i] = x;
        }
    }
}

// As in Jacobi's method, an entry counts beside its own diagonal.
TC_INLINE int splits_at(const problem *p, int i) {
    const real diagonal = __builtin_fabs(p->diagonal[i] * p->diagonal[i + 1]);
    return p->beside[i] * p->beside[i] <= HALF_EPS * HALF_EPS * diagonal + NEGLIGIBLE_SQUARE;
}

// Returns the length of (x, y), and its direction.
TC_INLINE real direction_of(real x, real y, real *cosine, real *sine) {
    real squares = x * x + y * y, unit = 1;
    if (RARELY(squares < 0x1p-900)) {
        unit = 0x1p-600, x *= 0x1p600, y *= 0x1p600, squares = x * x + y * y;
        if (squares == 0) return *cosine = 1, *sine = 0;
    }
    const real length = __builtin_sqrt(squares);
    *cosine = x / length, *sine = y / length;
    return length * unit;
}

// Inlined so deep in loops, it would have its registers spilled.
TC_OUTLINE void turn_rows(real *first, real *second, int count, real cosine, real sine) {
    const nf c = n_splat(cosine), s = n_splat(sine);
    nf *xs = (nf *)first, *ys = (nf *)second;
    _Pragma("GCC unroll 2") for (int left = count; left > 0; left -= NATIVE_LANES, xs++, ys++) {
        const nf x = *xs, y = *ys;
        *ys = n_muladd(c, y, s * x), *xs = n_muladd(-s, y, c * x);
    }
}

// One step with Wilkinson's shift, on the `length` + 1 rows from `near` on in `direction`. It chases a
// bulge from the far end, and the entry that joins row `near` to the others shrinks cubically.
static void take_step(const problem *p, int near, int direction, int length, int has_vectors) {
    real *const diagonal = p->diagonal + near, *const beside = p->beside + near - (direction < 0);
    const real gap = (diagonal[direction] - diagonal[0]) * 0.5, square = beside[0] * beside[0];
    const real shift = diagonal[0] - square / (gap + __builtin_copysign(__builtin_sqrt(gap * gap + square), gap));
    const int order = p->order, pitch = p->pitch;
    real lead = diagonal[length * direction] - shift, cosine = 1, sine = 1, owed = 0;
    for (int left = length; left--;) {
        const int i = left * direction, next = i + direction;
        const real entry = cosine * beside[i], joined = direction_of(lead, sine * beside[i], &cosine, &sine);
        if (left < length - 1) beside[next] = joined;
        const real far = diagonal[next] - owed, turned = (diagonal[i] - far) * sine + 2 * entry * cosine;
        owed = sine * turned;
        diagonal[next] = far + owed;
        lead = cosine * turned - entry;
        if (has_vectors) turn_rows(p->vectors + (near + i) * pitch, p->vectors + (near + next) * pitch, order, cosine, sine);
    }
    diagonal[0] -= owed;
    beside[0] = lead;
}

// Returns whether it converged.
static int make_diagonal(const problem *p, int has_vectors) {
    int steps_left = MOST_STEPS_FOR_EACH_VALUE * p->order;
    for (int first = 0, last; first < p->order; first = last + 1) {
        for (last = first; last < p->order - 1 && !splits_at(p, last);) last++;
        // Steps that start at the larger end keep the small eigenvalues of a graded matrix.
        const int backward = __builtin_fabs(p->diagonal[last]) < __builtin_fabs(p->diagonal[first]);
        const int direction = backward ? -1 : 1, far = backward ? first : last;
        for (int near = backward ? last : first; near != far;) {
            int end = near;
            while (end != far && !splits_at(p, end - backward)) end += direction;
            if (end != far) p->beside[end - backward] = 0;
            if (end == near) near += direction;
            else if (steps_left--) take_step(p, near, direction, (end - near) * direction, has_vectors);
            else return 0;
        }
    }
    return 1;
}

static void store_ascending(const problem *p, real unit, int upper, real *values, real *vectors) {
    const int n = p->order;
    for (int j = 0; j < n; j++) {
        int rank = 0;  // equal ones keep the order that they have in the source
        for (int k = 0; k < n; k++) rank += p->diagonal[k] < p->diagonal[j];
        for (int k = upper ? 0 : j + 1; k < (upper ? j : n); k++) rank += p->diagonal[k] == p->diagonal[j];
        values[rank] = p->diagonal[j] * unit + 0;
        for (int k = 0; vectors && k < n; k++) vectors[source_of(k, n, upper) * n + rank] = p->vectors[j * p->pitch + k] + 0;
    }
}

static int ql(const tc_stack *stack, void *scratch) {
    // The extra cache line keeps the rows from sharing a few sets.
    const int n = stack->order, pitch = (n + LANES - 1) / LANES * LANES + 8;
    real *const squares = scratch, *const rows = squares + 2 * n * pitch;
    const problem p = {n, pitch, squares, squares + n * pitch, rows, rows + pitch, rows + 2 * pitch, rows + 3 * pitch};
    for (ptrdiff_t i = 0; i < stack->count; i++) {
        real *const vectors = stack->vectors ? (real *)stack->vectors + i * n * n : NULL;
        const real unit = load_levelled(&p, stack->matrices + i * n * n * sizeof(real), stack->upper);
        if (unit != unit) return 0;
        make_tridiagonal(&p);
        if (vectors) multiply_reflectors(&p);
        if (!make_diagonal(&p, vectors != NULL)) return 0;
        store_ascending(&p, unit, stack->upper, (real *)stack->values + i * n, vectors);
    }
    return 1;
}
