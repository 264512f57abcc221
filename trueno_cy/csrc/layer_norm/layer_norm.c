// `rms_norm` and `layer_norm` of one dtype.
#include <math.h>

#include "layer_norm.h"

#include "common/registers.h"
#include "norm_plan.h"

enum { PARTS = STEP_LANES / NATIVE_LANES, LEAD = 2, BYTES_AHEAD = 1024 };

// The last elements of a row, and zeros after them.
TC_INLINE nf load_last(const loose *x, ptrdiff_t count) {
    real lanes[NATIVE_LANES] = {0};
    real *to = lanes;
    EACH_HALF(if (count & half) memcpy(to, x, half * SIZE), to += half, x += half;)
    return load(lanes);
}

// Puts the last lanes first. This is quicker, where a whole register can be read.
TC_INLINE nf moved_down(nf x, ptrdiff_t count) {
#if NATIVE_LANES > 1
    ni sources;
    EACH(i, NATIVE_LANES) sources[i] = (word)i;
    sources = (sources - (word)count) & (NATIVE_LANES - 1);
#ifdef __clang__
    const nf before = x;
    EACH(i, NATIVE_LANES) x[i] = before[sources[i]];
#else
    x = __builtin_shuffle(x, sources);
#endif
#endif
    return x;
}

// A weight of 1 and a bias of -0 change no bits, and stand in for those that are missing.
static const real ONES[SECTION] = {[0 ... SECTION - 1] = 1}, ZEROS[SECTION] = {[0 ... SECTION - 1] = -0.0};

enum { MEASURES = 1, WRITES = 2, CENTRES = 4, MOVED = 8 };  // unless it is moved, the scale is 1 and the centre 0

// Goes through a section: it measures `later`, or writes the result of `x`, or both. Together they
// keep memory busy in both directions. The section starts at the element `first` of its row.
TC_INLINE tc_norm_moments pass(const tc_norm_rule *rule, const tc_norm_plan *plan, loose *out, const loose *x, const loose *later,
                               ptrdiff_t first, ptrdiff_t count, int work) {
    const nf scale = n_splat((real)plan->scale), centre = n_splat((real)plan->centre), zero = n_splat(0);
    const nf offset = n_splat((real)plan->offset), inverse = n_splat((real)plan->inverse);
    const loose *weight = rule->weight ? (const loose *)rule->weight + first : ONES;
    const loose *bias = rule->bias ? (const loose *)rule->bias + first : ZEROS;
    const int fetches = rule->fetches;
    nf sums[PARTS], squares[PARTS];
    EACH(part, PARTS) sums[part] = squares[part] = zero;
#define DEVIATION(elements) (work & MOVED ? (elements) * scale - centre : (elements))
#define TAKE(deviations) { const nf d = deviations; sums[part] += d, squares[part] = n_muladd(d, d, squares[part]); }
#define RESULT(read) (work & CENTRES ? n_muladd((DEVIATION(read(x + at)) - offset) * inverse, read(weight + at), read(bias + at)) \
                                     : DEVIATION(read(x + at)) * inverse * read(weight + at))
#define WHOLE_REGISTER { \
        if (work & MEASURES) TAKE(DEVIATION(load(later + at))) \
        if (work & WRITES) store(out + at, RESULT(load)); \
        at += NATIVE_LANES; \
    }
#define LOAD_ONE(from) n_splat(*(from))
    // A ragged end is written with the register that it ends, which is read first since `out` may be `x`.
    const ptrdiff_t left = count % NATIVE_LANES, has_register = count >= NATIVE_LANES;
    ptrdiff_t at = count - NATIVE_LANES;
    const nf ending = work & WRITES && left && has_register ? RESULT(load) : zero;
    at = 0;
    for (size_t steps = (size_t)count / STEP_LANES; steps; steps--) {
        if (work & MEASURES && work & WRITES && fetches) EACH(line, TC_NORM_STEP_BYTES / LINE) {
            __builtin_prefetch((const char *)(later + at) + BYTES_AHEAD + line * LINE);
            __builtin_prefetch((const char *)(out + at) + BYTES_AHEAD + line * LINE, 1);
        }
        EACH(part, PARTS) WHOLE_REGISTER
    }
    if (at < count) {
        const ptrdiff_t whole = (count - at) / NATIVE_LANES;
        nf last = zero;
        if (left && work & MEASURES) {
            last = has_register ? moved_down(load(later + count - NATIVE_LANES), left) : load_last(later, left);
            last = n_select(n_lt(lane_numbers(), n_splat((real)left)), DEVIATION(last), zero);
        }
        EACH(part, PARTS) {
            if (part < whole) WHOLE_REGISTER
            else if (part == whole && NATIVE_LANES > 1) TAKE(last)
        }
        if (work & WRITES && left && has_register) store(out + count - NATIVE_LANES, ending);
        else if (work & WRITES) for (; at < count; at++) out[at] = first_lane(RESULT(LOAD_ONE));
    }
#undef DEVIATION
#undef TAKE
#undef RESULT
#undef WHOLE_REGISTER
#undef LOAD_ONE
    tc_norm_moments section = {work & CENTRES ? fold_lanes(fold_parts(sums, PARTS)) : 0, fold_lanes(fold_parts(squares, PARTS))};
    return section;
}

TC_OUTLINE tc_norm_moments measure_section(const tc_norm_rule *rule, const tc_norm_plan *plan, const loose *x, ptrdiff_t count) {
    if (plan->attempt == 0 && !rule->centres) return pass(rule, plan, NULL, NULL, x, 0, count, MEASURES);
    tc_norm_moments section = pass(rule, plan, NULL, NULL, x, 0, count, MEASURES | CENTRES | MOVED);
    if (!rule->centres) section.sum = 0;
    return section;
}

#define EACH_SECTION(length) for (ptrdiff_t at = 0, size; (size = lesser(SECTION, (length) - at)) > 0; at += SECTION)

TC_OUTLINE tc_norm_moments measure_row(const tc_norm_rule *rule, const tc_norm_plan *plan, const loose *x) {
    if (rule->width <= SECTION) return measure_section(rule, plan, x, rule->width);
    row_moments row = {{0, 0}, {0, 0}};
    EACH_SECTION(rule->width) add_section(&row, measure_section(rule, plan, x + at, size));
    return moments_of_row(row);
}

TC_OUTLINE void write_part(const tc_norm_rule *rule, const tc_norm_plan *plan, char *out, const char *x, ptrdiff_t first, ptrdiff_t count) {
    EACH_SECTION(count) {
        if (rule->centres) pass(rule, plan, (loose *)out + at, (const loose *)x + at, NULL, first + at, size, WRITES | CENTRES | MOVED);
        else pass(rule, plan, (loose *)out + at, (const loose *)x + at, NULL, first + at, size, WRITES | MOVED);
    }
}

// A row is measured while one of those before it is written, and so its root is ready in time.
TC_INLINE void normalise_rows(const tc_norm_rule *rule, char *out, const char *x, ptrdiff_t x_stride, ptrdiff_t rows, int centres) {
    const ptrdiff_t width = rule->width, lead = width <= SECTION ? LEAD : 1;
    tc_norm_plan plans[LEAD];
    for (ptrdiff_t row = -lead; row < rows; row++) {
        tc_norm_plan *plan = &plans[row & (lead - 1)];
        const loose *written = (const loose *)(x + row * x_stride), *later = (const loose *)(x + (row + lead) * x_stride);
        loose *to = (loose *)out + row * width;
        const int measures = row + lead < rows, together = row >= 0 && measures && plan->attempt == 0;
        tc_norm_moments moments = {0, 0};
        if (together) {
            row_moments sections = {{0, 0}, {0, 0}};
            EACH_SECTION(width) {
                moments = pass(rule, plan, to + at, written + at, later + at, at, size, MEASURES | WRITES | centres);
                if (width > SECTION) add_section(&sections, moments);
            }
            if (width > SECTION) moments = moments_of_row(sections);
        } else if (row >= 0) {
            write_part(rule, plan, (char *)to, (const char *)written, 0, width);
        }
        if (!measures) continue;
        *plan = first_plan();
        if (!together) moments = measure_row(rule, plan, later);
        while (!settle_plan(plan, moments, rule)) moments = measure_row(rule, plan, later);
    }
}

static void rows(const tc_norm_rule *rule, char *out, const char *x, ptrdiff_t x_stride, ptrdiff_t count) {
    if (rule->centres) normalise_rows(rule, out, x, x_stride, count, CENTRES);
    else normalise_rows(rule, out, x, x_stride, count, 0);
}

static void measure(const tc_norm_rule *rule, const tc_norm_plan *plan, tc_norm_moments *sections, const char *x, ptrdiff_t count) {
    EACH_SECTION(count) *sections++ = measure_section(rule, plan, (const loose *)x + at, size);
}

static int settle(const tc_norm_rule *rule, tc_norm_plan *plan, const tc_norm_moments *sections) {
    row_moments row = {{0, 0}, {0, 0}};
    EACH_SECTION(rule->width) add_section(&row, *sections++);
    return settle_plan(plan, moments_of_row(row), rule);
}

const struct tc_layer_norm TC_FOR_DTYPE(tc_layer_norm) = {rows, measure, settle, write_part};

// Dtypes: float32 float64
