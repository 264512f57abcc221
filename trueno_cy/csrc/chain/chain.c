// The chain kernel of one dtype. Two vectors at a time halve the cost of choosing each operation.
#include "chain.h"
#include TC_MATH_HEADER

#define EACH(...) { { enum { v = 0 }; __VA_ARGS__; } if (vectors == 2) { enum { v = 1 }; __VA_ARGS__; } }
#define AT(slot) (slots[link->slot] + offset + v * VECTOR_BYTES)
#define WITH_X(name, expression)                                                        \
    case name: EACH(vf x = v_load(AT(x)); value[v] = (expression)) break;               \
    case name + TC_UNIFORM: {                                                           \
        real number;                                                                    \
        memcpy(&number, slots[link->x], sizeof number);                                 \
        vf x = v_splat(number);                                                         \
        EACH(value[v] = (expression))                                                   \
    } break;

TC_INLINE void run_links(const tc_link *link, char *const slots[], ptrdiff_t offset, int vectors) {
    vf value[2] = {K(0), K(0)};
    for (;; link++) switch (link->code) {
        WITH_X(TC_LOAD, x)
        WITH_X(TC_ADD, op_add(value[v], x))
        WITH_X(TC_SUBTRACT, op_subtract(value[v], x))
        WITH_X(TC_MULTIPLY, op_multiply(value[v], x))
        WITH_X(TC_DIVIDE_BY, op_divide(value[v], x))
        WITH_X(TC_SUBTRACT_FROM, op_subtract(x, value[v]))
        WITH_X(TC_DIVIDE_INTO, op_divide(x, value[v]))
        WITH_X(TC_ADD_PRODUCT, op_add(value[v], op_multiply(x, v_load(AT(y)))))
        WITH_X(TC_SUBTRACT_PRODUCT, op_subtract(value[v], op_multiply(x, v_load(AT(y)))))
    case TC_STORE: {
        char *place = slots[link->x] + offset;
        EACH(v_store(place + v * VECTOR_BYTES, value[v]))
    } break;
    case TC_NEGATE: EACH(value[v] = op_negative(value[v])) break;
    case TC_ABSOLUTE: EACH(value[v] = op_abs(value[v])) break;
    case TC_SQUARE: EACH(value[v] = op_square(value[v])) break;
    case TC_ROOT: EACH(value[v] = op_sqrt(value[v])) break;
    case TC_END: return;
    default: __builtin_unreachable();
    }
}

static void run(const tc_link *links, char *const slots[], ptrdiff_t count) {
    ptrdiff_t offset = 0, bytes = count * (ptrdiff_t)sizeof(real);
    for (; bytes - offset > VECTOR_BYTES; offset += 2 * VECTOR_BYTES) run_links(links, slots, offset, 2);
    if (offset < bytes) run_links(links, slots, offset, 1);
}

const struct tc_chain TC_FOR_DTYPE(tc_chain) = {run};
