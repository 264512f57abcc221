// The methods of solve.h. No sum crosses lanes, so a matrix has the same bits in any stack.
#include "solve.h"

#include "math/real.h"
#include "lu.h"

// The scratch memory of a register of matrices.
typedef struct { entry *a, *inverses, *origins, *x; } group;

TC_INLINE group group_in(void *scratch, int n) {
    entry *const a = scratch;
    return (group){a, a + n * n, a + n * n + n, a + n * n + 2 * n};
}

#define EACH_GROUP(s) \
    for (ptrdiff_t first = 0, lanes; (lanes = lesser(s->count - first, NATIVE_LANES)) > 0; first += NATIVE_LANES)

TC_INLINE void load_group(entry *to, const char *stack, ptrdiff_t first, int entries, int lanes) {
    load_lanes((nf *)to, stack + first * entries * ENTRY_BYTES, entries * ENTRY_BYTES, entries * PARTS, lanes);
}

// Store the results, with NaN first in the doubtful ones, and return whether there are none of those.
TC_INLINE int store_group(const tc_systems *s, char *stack, entry *x, ptrdiff_t first, int entries, int lanes, nm sound) {
    for (int i = 0; i < entries; i++) sound &= n_le(magnitude(x[i]), n_splat(s->largest));
    x[0] = choose(sound, x[0], from_real(n_splat(__builtin_nan(""))));
    store_lanes(stack + first * entries * ENTRY_BYTES, entries * ENTRY_BYTES, (const nf *)x, entries * PARTS, lanes);
    return n_all(sound);
}

// Also note the row of `a` that each row of L and U came from.
TC_INLINE nm decompose_with_origins(group g, int n) {
    nf parity;
    for (int i = 0; i < n; i++) g.origins[i] = from_real(n_splat(i));
    return decompose(g.a, n, g.inverses, g.origins, 1, &parity);
}

static int solve(const tc_systems *s, void *scratch) {
    const int n = s->order, columns = s->columns;
    const group g = group_in(scratch, n);
    int all_sound = 1;
    EACH_GROUP(s) {
        nf parity;
        load_group(g.a, s->a, first, n * n, lanes);
        load_group(g.x, s->b, first, n * columns, lanes);
        const nm sound = decompose(g.a, n, g.inverses, g.x, columns, &parity);
        substitute(g.a, n, g.inverses, g.x, columns, columns == 1);
        all_sound &= store_group(s, s->out, g.x, first, n * columns, lanes, sound);
    }
    return all_sound;
}

static int solve_wide(const tc_systems *s, void *scratch) {
    enum { ABREAST = 4 };
    const int n = s->order;
    const group g = group_in(scratch, n);
    load_group(g.a, s->a, 0, n * n, 1);
    nm sound = decompose_with_origins(g, n);
    for (int column = 0; column < s->columns; column += ABREAST * NATIVE_LANES) {
        const int width = (int)lesser(ABREAST, (s->columns - column) / NATIVE_LANES);
        for (int i = 0; i < n; i++) {
            const char *row = s->b + ((int)first_lane(real_part(g.origins[i])) * s->columns + column) * ENTRY_BYTES;
            for (int c = 0; c < width; c++) g.x[i * width + c] = load_adjacent(row + c * sizeof(entry));
        }
        substitute(g.a, n, g.inverses, g.x, width, 0);
        for (int i = 0; i < n; i++) {
            for (int c = 0; c < width; c++) {
                sound &= n_le(magnitude(g.x[i * width + c]), n_splat(s->largest));
                store_adjacent(s->out + (i * s->columns + column) * ENTRY_BYTES + c * sizeof(entry), g.x[i * width + c]);
            }
        }
    }
    if (!n_all(sound)) *(loose *)s->out = __builtin_nan("");
    return n_all(sound);
}

static int invert(const tc_systems *s, void *scratch) {
    const int n = s->order;
    const group g = group_in(scratch, n);
    int all_sound = 1;
    EACH_GROUP(s) {
        load_group(g.a, s->a, first, n * n, lanes);
        const nm sound = decompose_with_origins(g, n);
        for (int j = 0; j < n; j++)
            for (int i = 0; i < n; i++)
                g.x[i * n + j] = from_real(n_select(n_eq(real_part(g.origins[i]), n_splat(j)), n_splat(1), n_splat(0)));
        substitute(g.a, n, g.inverses, g.x, n, 0);
        all_sound &= store_group(s, s->out, g.x, first, n * n, lanes, sound);
    }
    return all_sound;
}

// The elementary functions take whole vectors. The compiler drops the work on all parts but the first.
TC_INLINE vf in_every_part(nf x) { vf v; EACH_PART(v.part[p] = x) return v; }

// The determinant is mantissa * 2**exponent, so that no partial product overflows.
TC_INLINE nm determinant_of(group g, int n, entry *mantissa, nf *exponent) {
    nf parity;
    const nm sound = decompose(g.a, n, g.inverses, g.x, 0, &parity);
    *mantissa = from_real(parity), *exponent = n_splat(0);
    for (int k = 0; k < n; k++) {
        const entry pivot = choose(sound, g.a[k * n + k], from_real(n_splat(1)));
        const vf power = factor_normal(in_every_part(magnitude(pivot))).exponent;
        *mantissa = times(*mantissa, scaled(pivot, two_to_real(v_neg(power)).part[0]));
        *exponent += power.part[0];
    }
    return sound;
}

static int det(const tc_systems *s, void *scratch) {
    const group g = group_in(scratch, s->order);
    int all_sound = 1;
    EACH_GROUP(s) {
        entry mantissa;
        nf exponent;
        load_group(g.a, s->a, first, s->order * s->order, lanes);
        nm sound = determinant_of(g, s->order, &mantissa, &exponent);
        sound &= n_lt(n_abs(exponent), n_splat(EXPONENT_BIAS - 2 * TC_SOLVE_ORDER));
        g.x[0] = scaled(mantissa, two_to_real(in_every_part(exponent)).part[0]);
        all_sound &= store_group(s, s->out, g.x, first, 1, lanes, sound);
    }
    return all_sound;
}

static int slogdet(const tc_systems *s, void *scratch) {
    const group g = group_in(scratch, s->order);
    int all_sound = 1;
    EACH_GROUP(s) {
        entry mantissa;
        nf exponent;
        load_group(g.a, s->a, first, s->order * s->order, lanes);
        const nm sound = determinant_of(g, s->order, &mantissa, &exponent);
        factored size = factor_normal(in_every_part(modulus(mantissa)));
        size.exponent = v_add(size.exponent, in_every_part(exponent));
        const nf logarithm = natural_log(size).part[0];
        store_lanes(s->logs + first * SIZE, SIZE, &logarithm, 1, lanes);
        g.x[0] = shrunk(mantissa, modulus(mantissa));
        all_sound &= store_group(s, s->out, g.x, first, 1, lanes, sound);
    }
    return all_sound;
}

// The upper factor is the lower one of the transposed matrix, transposed.
static int cholesky(const tc_systems *s, void *scratch) {
    const int n = s->order, down = s->upper ? 1 : n, across = s->upper ? n : 1;
    entry *const a = scratch;
    int all_sound = 1;
    EACH_GROUP(s) {
        nm sound = n_eq(n_splat(0), n_splat(0));
        load_group(a, s->a, first, n * n, lanes);
        for (int j = 0; j < n; j++) {
            entry *const top = a + j * down;
            const nf given = real_part(top[j * across]);
            for (entry *row = top; row < a + n * down; row += down) {
                entry sum = row[j * across];
                for (int k = 0; k < j * across; k += across) sum = minus_product(sum, row[k], conjugate(top[k]));
                row[j * across] = sum;
            }
            const nf pivot = real_part(top[j * across]), root = n_sqrt(pivot);
            sound &= is_sound(pivot, given);
            top[j * across] = from_real(root);
            for (int i = j + 1; i < n; i++) {
                a[i * down + j * across] = shrunk(a[i * down + j * across], root);
                top[i * across] = from_real(n_splat(0));
            }
        }
        all_sound &= store_group(s, s->out, a, first, n * n, lanes, sound);
    }
    return all_sound;
}

const struct tc_solve TC_FOR_DTYPE(tc_solve) = {{
    [TC_SOLVE] = solve, [TC_SOLVE_WIDE] = solve_wide, [TC_INVERT] = invert, [TC_DET] = det, [TC_SLOGDET] = slogdet,
    [TC_CHOLESKY] = cholesky,
}};

// Dtypes: float64 complex128
