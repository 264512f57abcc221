// Each product is rounded before it is added, as in NumPy, so equal and opposite terms cancel exactly.
#include "einsum.h"

#include "common/registers.h"

#if TC_REAL
typedef nf lanes;
#else
typedef ni lanes;
#endif

enum { RUN = 32 };  // terms in one chain of additions

// The bits of `count` elements that are `step` apart. The spare lanes repeat the last.
TC_INLINE nf gathered(const char *from, ptrdiff_t step, int count) {
#if NATIVE_LANES > 1
    if (step == 0) return n_from_bits(n_splat_int(*(const word __attribute__((aligned(1), may_alias)) *)from));
    if (step != SIZE || count < NATIVE_LANES) {
#define AT(lane) *(const loose *)(from + lesser(lane, count - 1) * step)
        return (nf){EACH_LANE_AT};
#undef AT
    }
#endif
    return load(from);
}

TC_INLINE void scatter(char *to, ptrdiff_t step, int count, lanes x) {
    if (step == SIZE && count == NATIVE_LANES) memcpy(to, &x, sizeof x);
    else EACH(lane, NATIVE_LANES) if (lane < count) memcpy(to + lane * step, (const char *)&x + lane * SIZE, SIZE);
}

#if TC_REAL
#define AS_LANES(x) (x)
#define AS_REALS(x) (x)
#else
#define AS_LANES n_bits
#define AS_REALS n_from_bits
#endif

#if TC_COMPLEX
typedef struct { lanes re, im; } number;

TC_INLINE number plus(number a, number b) { return (number){a.re + b.re, a.im + b.im}; }
TC_INLINE number times(number a, number b) { return (number){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }

TC_INLINE number read(const char *from, ptrdiff_t step, int count) {
    return (number){gathered(from, step, count), gathered(from + SIZE, step, count)};
}

TC_INLINE void write(char *to, ptrdiff_t step, int count, number x) {
    scatter(to, step, count, x.re), scatter(to + SIZE, step, count, x.im);
}
#else
typedef lanes number;

#define plus(a, b) ((a) + (b))
#define times(a, b) ((a) * (b))
#define read(from, step, count) AS_LANES(gathered(from, step, count))
#define write scatter
#endif

TC_INLINE void sum_lanes(const tc_products *p, ptrdiff_t first, int count, int operands, int terms) {
    const ptrdiff_t *offset = p->offsets;
    number total = {0};
    for (int term = 0; term < terms;) {
        number sum = {0};
        for (const int end = (int)lesser(term + RUN, terms); term < end; term++, offset += operands) {
#define FACTOR(i) read(p->data[i] + first * p->steps[i] + offset[i], p->steps[i], count)
            number product = FACTOR(0);
            for (int i = 1; i < operands; i++) product = times(product, FACTOR(i));
#undef FACTOR
            sum = plus(sum, product);
        }
        total = plus(total, sum);
    }
    write(p->data[operands] + first * p->steps[operands], p->steps[operands], count, total);
}

#if NATIVE_LANES > 1 && !TC_COMPLEX
// The same sums for two operands with adjacent terms. A square of products is transposed, in place of gathers.
TC_INLINE void sum_rows(const tc_products *p, ptrdiff_t first) {
    const char *const a = p->data[0] + first * p->steps[0], *const b = p->data[1] + first * p->steps[1];
    lanes total = {0}, sum = {0};
    for (int term = 0; term < p->terms; term += NATIVE_LANES) {
        nf rows[NATIVE_LANES];
        // The last square overlaps the one before. Short rows run on into the next ones.
        const int start = p->terms < NATIVE_LANES ? 0 : (int)lesser(term, p->terms - NATIVE_LANES);
        EACH(lane, NATIVE_LANES) rows[lane] = AS_REALS(AS_LANES(load(a + lane * p->steps[0] + start * SIZE))
                                                       * AS_LANES(load(b + lane * p->steps[1] + start * SIZE)));
        transpose(rows);
        if (term && term % RUN == 0) total += sum, sum = (lanes){0};
        EACH(i, NATIVE_LANES) if (start + i >= term && i < p->terms) sum += AS_LANES(rows[i]);
    }
    scatter(p->data[2] + first * p->steps[2], p->steps[2], NATIVE_LANES, total + sum);
}

// Return how many outputs `sum_rows` has done.
TC_INLINE ptrdiff_t sum_all_rows(const tc_products *p) {
    if (p->operands != 2 || !p->are_adjacent || p->terms < 3 || 4 * p->terms < NATIVE_LANES) return 0;
    ptrdiff_t first = 0, end = p->count;
    if (p->terms < NATIVE_LANES) {
        // What lies between rows is readable if it is less than a page.
        const ptrdiff_t step = lesser(p->steps[0], p->steps[1]);
        if (step <= 0 || p->steps[0] + p->steps[1] > 4096) return 0;
        end = lesser(end, end + p->following - (NATIVE_BYTES + step - 1) / step);
    }
    for (; first + NATIVE_LANES <= end; first += NATIVE_LANES) sum_rows(p, first);
    return first;
}
#else
#define sum_all_rows(p) 0
#endif

static void sum(const tc_products *given) {
    const tc_products own = *given, *const p = &own;
    ptrdiff_t first = sum_all_rows(p);
#define WHOLE_REGISTERS(operands, terms) \
    for (; first + NATIVE_LANES <= p->count; first += NATIVE_LANES) sum_lanes(p, first, NATIVE_LANES, operands, terms)
    if (p->operands == 2 && p->terms == 1) WHOLE_REGISTERS(2, 1);
    else if (p->operands == 2) WHOLE_REGISTERS(2, p->terms);
    else WHOLE_REGISTERS(p->operands, p->terms);
    if (first < p->count) sum_lanes(p, first, (int)(p->count - first), p->operands, p->terms);
}

#if TC_COMPLEX
#define cross NULL
#else
TC_INLINE void cross_lanes(const tc_products *p, ptrdiff_t first, int count) {
    lanes x[2][3];
    EACH(i, 2) for (int k = 0; k < 3; k++) x[i][k] = read(p->data[i] + first * p->steps[i] + k * p->offsets[i], p->steps[i], count);
    for (int k = 0, next = 1, last = 2; k < 3; next = last, last = k++)
        write(p->data[2] + first * p->steps[2] + k * p->offsets[2], p->steps[2], count,
              x[0][next] * x[1][last] - x[0][last] * x[1][next]);
}

static void cross(const tc_products *given) {
    const tc_products own = *given, *const p = &own;
    ptrdiff_t first = 0;
    for (; first + NATIVE_LANES <= p->count; first += NATIVE_LANES) cross_lanes(p, first, NATIVE_LANES);
    if (first < p->count) cross_lanes(p, first, (int)(p->count - first));
}
#endif

const struct tc_einsum TC_FOR_DTYPE(tc_einsum) = {sum, cross};

// Dtypes: float32 float64 int32 int64 complex64 complex128
