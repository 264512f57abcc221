// The chain kernel of one dtype. Taking several vectors at a time spreads the cost of choosing each operation.
#include "chain.h"
#include TC_MATH_HEADER

#if defined(TC_TARGET_avx512) || defined(TC_TARGET_neon)
enum { MOST_VECTORS = 4 };  // half of the 32 registers
#elif defined(TC_TARGET_avx2)
enum { MOST_VECTORS = 3 };  // 12 of the 16
#else
enum { MOST_VECTORS = 2 };
#endif

#define VECTOR(index, ...) if (index < VECTORS) { enum { v = index }; __VA_ARGS__; }
#define EACH(...) VECTOR(0, __VA_ARGS__) VECTOR(1, __VA_ARGS__) VECTOR(2, __VA_ARGS__) VECTOR(3, __VA_ARGS__)
#define AT(place) v_load(place + offset + v * VECTOR_BYTES)
#define NEXT link++; goto *labels[link->code];

TC_INLINE vf number_at(const char *place) {
    real number;
    memcpy(&number, place, sizeof number);
    return v_splat(number);
}

#define WITH_X(name, expression)                                                                            \
    on_##name: { const char *xs = slots[link->x], *ys = slots[link->y]; (void)ys;                           \
                 EACH(vf x = AT(xs); value[v] = (expression)) } NEXT                                        \
    uniform_##name: { const char *ys = slots[link->y]; (void)ys;                                            \
                      vf x = number_at(slots[link->x]); EACH(value[v] = (expression)) } NEXT
#define ALONE(name, op) on_##name: EACH(value[v] = op(value[v])) NEXT
#define LABEL(name) [TC_##name] = &&on_##name
#define LABELS(name) LABEL(name), [TC_##name + TC_UNIFORM] = &&uniform_##name

// A jump at the end of each operation is predicted far better than one in a loop, but cannot be inlined.
#define DEFINE_RUN(vectors)                                                                                 \
    static ptrdiff_t run_##vectors(const tc_link *links, char *const slots[], ptrdiff_t offset, ptrdiff_t end) { \
        enum { VECTORS = vectors };                                                                         \
        static const void *const labels[] = {                                                               \
            LABELS(LOAD), LABELS(ADD), LABELS(SUBTRACT), LABELS(MULTIPLY), LABELS(DIVIDE_BY),               \
            LABELS(SUBTRACT_FROM), LABELS(DIVIDE_INTO), LABELS(ADD_PRODUCT), LABELS(SUBTRACT_PRODUCT),      \
            LABELS(MULTIPLY_ADD), LABELS(MULTIPLY_ADD_NUMBER),                                              \
            LABEL(STORE), LABEL(NEGATE), LABEL(ABSOLUTE), LABEL(SQUARE), LABEL(ROOT), LABEL(END)};          \
        vf value[4] = {K(0), K(0), K(0), K(0)};                                                             \
        const tc_link *link;                                                                                \
        offset -= VECTORS * VECTOR_BYTES;                                                                   \
    on_END:                                                                                                 \
        offset += VECTORS * VECTOR_BYTES;                                                                   \
        if (end - offset <= (VECTORS - 1) * VECTOR_BYTES) return offset;                                    \
        link = links;                                                                                       \
        goto *labels[link->code];                                                                           \
        WITH_X(LOAD, x)                                                                                     \
        WITH_X(ADD, op_add(value[v], x))                                                                    \
        WITH_X(SUBTRACT, op_subtract(value[v], x))                                                          \
        WITH_X(MULTIPLY, op_multiply(value[v], x))                                                          \
        WITH_X(DIVIDE_BY, op_divide(value[v], x))                                                           \
        WITH_X(SUBTRACT_FROM, op_subtract(x, value[v]))                                                     \
        WITH_X(DIVIDE_INTO, op_divide(x, value[v]))                                                         \
        WITH_X(ADD_PRODUCT, op_add(value[v], op_multiply(x, AT(ys))))                                       \
        WITH_X(SUBTRACT_PRODUCT, op_subtract(value[v], op_multiply(x, AT(ys))))                             \
        WITH_X(MULTIPLY_ADD, op_add(op_multiply(value[v], x), AT(ys)))                                      \
        WITH_X(MULTIPLY_ADD_NUMBER, op_add(op_multiply(value[v], x), number_at(ys)))                        \
        ALONE(NEGATE, op_negative)                                                                          \
        ALONE(ABSOLUTE, op_abs)                                                                             \
        ALONE(SQUARE, op_square)                                                                            \
        ALONE(ROOT, op_sqrt)                                                                                \
    on_STORE: { char *place = slots[link->x] + offset; EACH(v_store(place + v * VECTOR_BYTES, value[v])) }  \
        NEXT                                                                                                \
    }
DEFINE_RUN(1)
DEFINE_RUN(2)
DEFINE_RUN(3)
DEFINE_RUN(4)

static void run(const tc_link *links, char *const slots[], ptrdiff_t count) {
    ptrdiff_t offset = 0, end = count * (ptrdiff_t)sizeof(real);
    if (MOST_VECTORS == 4) offset = run_4(links, slots, offset, end);
    if (MOST_VECTORS == 3) offset = run_3(links, slots, offset, end);
    if (offset < end) offset = run_2(links, slots, offset, end);
    if (offset < end) run_1(links, slots, offset, end);
}

const struct tc_chain TC_FOR_DTYPE(tc_chain) = {run};

// Dtypes: float32 float64
