// Rotary position embedding of one dtype. The plain loops are for the compiler to vectorise.
#include <math.h>

#include "rope.h"
#include TC_MATH_HEADER

#include "math/rotation.h"
#include "common/registers.h"

#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

// The doubled tables have an entry for each element of an interleaved head: (cos, cos) and (-sin, sin).
enum { COSINES, SINES, DOUBLED_COSINES, DOUBLED_SINES = DOUBLED_COSINES + 2 };

TC_INLINE real *table_of(const tc_turns *turns, int table) { return (real *)(turns->tables + table * turns->table_bytes); }

// The angles of all rows come first, in the places of their cosines and sines, so that short heads fill vectors too.
static void tabulate(const tc_turns *turns, const uint64_t *steps, const uint32_t *positions, ptrdiff_t rows) {
    const ptrdiff_t pairs = turns->pairs, count = rows * pairs;
    real *cosines = table_of(turns, COSINES), *sines = table_of(turns, SINES);
    v_store(sines + (count - 1) / LANES * LANES, K(0));
    for (ptrdiff_t row = 0; row < rows; row++) {
        const uint64_t position = positions[row];
        INDEPENDENT
        for (ptrdiff_t i = 0; i < pairs; i++) {
            const uint64_t phase = position * steps[i];
            ((word *)cosines)[row * pairs + i] = quarters_of(phase), sines[row * pairs + i] = radians_past_quarters(phase);
        }
    }
    for (ptrdiff_t i = 0; i < count; i += LANES) {
        const rotation turn = rotation_by(i_load(cosines + i), v_load(sines + i));
        v_store(cosines + i, turn.cosine), v_store(sines + i, turn.sine);
    }
    if (turns->halves) return;
    real *doubled_cosines = table_of(turns, DOUBLED_COSINES), *doubled_sines = table_of(turns, DOUBLED_SINES);
    INDEPENDENT
    for (ptrdiff_t i = 0; i < count; i++) {
        doubled_cosines[2 * i] = doubled_cosines[2 * i + 1] = cosines[i];
        doubled_sines[2 * i] = -sines[i], doubled_sines[2 * i + 1] = sines[i];
    }
}

TC_INLINE void rotate_halves(loose *out, const loose *x, const real *cosines, const real *sines, ptrdiff_t pairs) {
    ptrdiff_t i = 0;
    for (; i + NATIVE_LANES <= pairs; i += NATIVE_LANES) {
        const nf a = load_for(2, x + i), b = load_for(2, x + pairs + i), cosine = load_for(2, cosines + i), sine = load_for(2, sines + i);
        store(out + i, n_muladd(a, cosine, b * -sine)), store(out + pairs + i, n_muladd(b, cosine, a * sine));
    }
    INDEPENDENT
    for (; i < pairs; i++) {
        real first, second;
        rotate_pair(&first, &second, x[i], x[pairs + i], cosines[i], sines[i]);
        out[i] = first, out[pairs + i] = second;
    }
}

TC_INLINE void rotate_neighbours(loose *out, const loose *x, const real *cosines, const real *sines, ptrdiff_t length) {
    ptrdiff_t i = 0;
    if (NATIVE_LANES > 1) for (; i + NATIVE_LANES <= length; i += NATIVE_LANES) {
        const nf elements = load_for(2, x + i);
        store(out + i, n_muladd(elements, load(cosines + i), n_exchange(elements, 1 % NATIVE_LANES) * load(sines + i)));
    }
    TC_KEEP_LOOP
    for (; i < length; i += 2) {
        real first, second;
        rotate_pair(&first, &second, x[i], x[i + 1], cosines[i], sines[i + 1]);
        out[i] = first, out[i + 1] = second;
    }
}

TC_INLINE void rotate_heads(const tc_turns *turns, loose *out, const loose *x, ptrdiff_t first, ptrdiff_t count, int halves) {
    const ptrdiff_t heads = turns->heads, pairs = turns->pairs, entries = halves ? pairs : 2 * pairs;
    const real *cosines = table_of(turns, halves ? COSINES : DOUBLED_COSINES), *sines = table_of(turns, halves ? SINES : DOUBLED_SINES);
    for (ptrdiff_t at = first / heads * entries, head = first % heads; count; count--, x += 2 * pairs, out += 2 * pairs) {
        if (halves) rotate_halves(out, x, cosines + at, sines + at, pairs);
        else rotate_neighbours(out, x, cosines + at, sines + at, 2 * pairs);
        if (++head == heads) head = 0, at += entries;
    }
}

static void rotate(const tc_turns *turns, char *out, const char *x, ptrdiff_t first, ptrdiff_t count) {
    if (turns->halves) rotate_heads(turns, (loose *)out, (const loose *)x, first, count, 1);
    else rotate_heads(turns, (loose *)out, (const loose *)x, first, count, 0);
}

const struct tc_rope TC_FOR_DTYPE(tc_rope) = {tabulate, rotate};

// Dtypes: float32 float64
// Vectorised: float32 float64
