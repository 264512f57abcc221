// The loop that spreads a row over the lanes, and folds them into one.
#pragma once
#include "down.h"
#include "tails.h"

#define REGISTER_ELEMENTS (NATIVE_BYTES / ELEMENT_SIZE)
#define SQUARE_VECTORS ((NATIVE_LANES + UNROLL - 1) / UNROLL)
#define SQUARE_BYTES (SQUARE_VECTORS * VECTOR_BYTES)
#define STATE_BYTES (TC_FIELDS * TC_STEP_BYTES)

// Brings element i + distance to element i, for each i below the distance.
TC_INLINE vf from_further(vf x, int distance) {
    int bits = distance * ELEMENT_SIZE * 8;
    return bits < TC_BITS ? v_from_bits(i_shr(v_bits(x), bits)) : v_exchange(x, bits / TC_BITS);
}

TC_INLINE state state_further(state s, int distance) {
    return state_of(from_further(s.a, distance), from_further(s.b, distance), from_further(s.c, distance));
}

// Joins the upper half of some elements into the lower half, until `left` of them are left.
TC_INLINE state fold_elements(stage p, state s, int count, int left) {
    TC_UNROLL
    FOR_EACH_HALVING(half, count / left) s = p.merge(s, state_further(s, half * left), KI(half * left));
    return s;
}

TC_INLINE state fold_to_register(stage p, state lanes[VECTORS_PER_STEP]) {
    IF_IN_REGISTERS
    FOR_EACH_HALVING(half, VECTORS_PER_STEP) {
        FOR_EACH_VECTOR(v, half) lanes[v] = p.merge(lanes[v], lanes[v + half], KI(half * ELEMENTS));
    }
    return fold_elements(p, lanes[0], ELEMENTS, REGISTER_ELEMENTS);
}

TC_INLINE state mingled(state a, state b, int distance, int upper) {
    return state_of(v_mingle(a.a, b.a, distance, upper), v_mingle(a.b, b.b, distance, upper),
                    v_mingle(a.c, b.c, distance, upper));
}

// A square has a register from each of as many rows as a register has lanes. This folds register i
// into lane i, and wastes no lane of a merge.
TC_INLINE state fold_square(stage p, const char *square) {
    state rows[SQUARE_VECTORS];
    TC_UNROLL
    for (int v = 0; v < SQUARE_VECTORS; v++) rows[v] = load_state(p, square + v * VECTOR_BYTES, SQUARE_BYTES);
    TC_UNROLL
    FOR_EACH_HALVING(half, NATIVE_LANES) {
        TC_UNROLL
        for (int v = 0; v < (SQUARE_VECTORS + 1) / 2; v++) {
            if (v * UNROLL >= half) continue;
            const state other = half >= UNROLL ? rows[v + half / UNROLL] : state_further(rows[v], half * NATIVE_LANES);
            rows[v] = p.merge(mingled(rows[v], other, half, 0), mingled(rows[v], other, half, 1), KI(half));
        }
    }
    return rows[0];
}

// Stores the first `bytes` of each field, which are at most a register.
TC_INLINE void store_start(stage p, char *at, ptrdiff_t spacing, state s, size_t bytes) {
    if (p.fields > 0) memcpy(at, &s.a.part[0], bytes);
    if (p.fields > 1) memcpy(at + spacing, &s.b.part[0], bytes);
    if (p.fields > 2) memcpy(at + 2 * spacing, &s.c.part[0], bytes);
}

// A place in a row, at the start of a step.
typedef struct {
    const char *x;
    char *second;
    ptrdiff_t index, ahead;  // the latter leads from x to the next strip
} place;

TC_INLINE place steps_on(place from, ptrdiff_t steps) {
    const ptrdiff_t bytes = steps * TC_STEP_BYTES;
    return (place){from.x + bytes, from.second + bytes, from.index + steps * STEP_ELEMENTS, from.ahead};
}

// Starts the lanes, and takes them through some steps. `it` has the row's parameters.
TC_INLINE void take_steps(stage p, state lanes[VECTORS_PER_STEP], item *it, place from, ptrdiff_t steps, int fetches) {
    FOR_EACH_VECTOR(v, VECTORS_PER_STEP) lanes[v] = p.start();
    TC_KEEP_LOOP
    for (; steps; steps--, from = steps_on(from, 1)) {
        it->index = KI(from.index);
        FOR_EACH_VECTOR(v, VECTORS_PER_STEP) {
            const char *x = from.x + v * VECTOR_BYTES;
            if (fetches) prefetch_vector(x + PREFETCH_DISTANCE);
            if (fetches && p.second) prefetch_vector(from.second + v * VECTOR_BYTES + PREFETCH_DISTANCE);
            it->ahead = x + from.ahead;
            lanes[v] = step_vector(p, lanes[v], it, x, from.second + v * VECTOR_BYTES, ELEMENTS);
        }
    }
}

TC_INLINE void take_tail(stage p, state lanes[VECTORS_PER_STEP], item *it, place from, ptrdiff_t count) {
    it->index = KI(from.index);
    FOR_EACH_VECTOR(v, VECTORS_PER_STEP) {
        const ptrdiff_t at = v * VECTOR_BYTES, left = count - v * ELEMENTS;
        if (left <= 0) continue;
        it->ahead = from.x + at + from.ahead;
        lanes[v] = step_tail(p, lanes[v], it, from.x + at, from.second + at, left);
    }
}

// Joins the lanes to the top states of a stack, and returns its new top.
TC_INLINE char *join_earlier(stage p, state lanes[VECTORS_PER_STEP], char *top, int states) {
    TC_KEEP_LOOP
    for (; states; states--) {
        top -= STATE_BYTES;
        FOR_EACH_VECTOR(v, VECTORS_PER_STEP)
            lanes[v] = p.merge(load_state(p, top + v * VECTOR_BYTES, TC_STEP_BYTES), lanes[v], KI(0));
    }
    return top;
}

// Leaves the tree of some whole runs on a stack, with a state for each bit that is set in their count.
TC_INLINE void stack_runs(stage p, char *top, item *it, place from, ptrdiff_t runs, int fetches) {
    for (int done = 1; done <= runs; done++, from = steps_on(from, TC_RUN), top += STATE_BYTES) {
        state lanes[VECTORS_PER_STEP];
        take_steps(p, lanes, it, from, TC_RUN, fetches);
        top = join_earlier(p, lanes, top, __builtin_ctz((unsigned)done));
        FOR_EACH_VECTOR(v, VECTORS_PER_STEP) store_state(p, top + v * VECTOR_BYTES, TC_STEP_BYTES, lanes[v]);
    }
}

// A call for each run would leave the loads idle for up to a third of the time.
TC_INLINE void fold_subtree(stage p, const tc_stage_operands *operands) {
    _Alignas(64) char stack[TC_ROW_LEVELS * STATE_BYTES];
    item it = {.ahead = operands->x};
    const place from = {operands->x, p.second ? operands->second : (char *)operands->x, 0, 0};
    // Loads of whole cache lines come a tenth faster from the last-level cache if fetched. Narrower ones do not.
    stack_runs(p, stack, &it, from, operands->rows / TC_RUN, NATIVE_BYTES == 64);
    memcpy(operands->state, stack, TC_STEP_BYTES);
}

TC_INLINE void fold_along(stage p, const tc_stage_operands *given) {
    const tc_stage_operands operands = *given;
    const ptrdiff_t runs = (operands.count - 1) / (TC_RUN * STEP_ELEMENTS);  // before the last
    const ptrdiff_t steps = operands.count / STEP_ELEMENTS - runs * TC_RUN, tail = operands.count % STEP_ELEMENTS;
    const int stacked = runs ? __builtin_popcount((unsigned)runs) : 0;
    // Elements that share a lane are folded a row at a time, like the rows that fill no square.
    const ptrdiff_t in_squares = REGISTER_ELEMENTS == NATIVE_LANES && NATIVE_LANES > 1 ? operands.rows & -NATIVE_LANES : 0;
    _Alignas(64) char stack[TC_ROW_LEVELS * STATE_BYTES], square[TC_FIELDS * SQUARE_BYTES];
    for (ptrdiff_t row = 0; row < operands.rows; row++) {
        const char *x = operands.x + row * operands.x_stride;
        place from = {x, p.second ? operands.second + row * operands.second_stride : (char *)x, 0, operands.rows * operands.x_stride};
        item it = {.ahead = x};
        TC_UNROLL
        for (int i = 0; i < p.parameters; i++)
            it.parameter[i] = v_splat(((const real *)(operands.parameters + i * operands.spacing))[row]);
        if (RARELY(runs)) stack_runs(p, stack, &it, from, runs, !p.second && !is_light(p));

        state lanes[VECTORS_PER_STEP];
        from = steps_on(from, runs * TC_RUN);
        take_steps(p, lanes, &it, from, steps, !p.second);  // keeps memory busy while the lanes are folded
        if (tail) {
            from = steps_on(from, steps);
            if (operands.x_tail) from.x = operands.x_tail, from.second = operands.second_tail;
            take_tail(p, lanes, &it, from, tail);
        }
        if (RARELY(runs)) join_earlier(p, lanes, stack + stacked * STATE_BYTES, stacked);

        const state s = fold_to_register(p, lanes);
        const ptrdiff_t in_square = row & (NATIVE_LANES - 1);
        char *const result = operands.state + row * ELEMENT_SIZE;
        if (row >= in_squares) {
            store_start(p, result, operands.spacing, fold_elements(p, s, REGISTER_ELEMENTS, 1), ELEMENT_SIZE);
            continue;
        }
        store_start(p, square + in_square * NATIVE_BYTES, SQUARE_BYTES, s, NATIVE_BYTES);
        if (in_square == NATIVE_LANES - 1)
            store_start(p, result - in_square * ELEMENT_SIZE, operands.spacing, fold_square(p, square), NATIVE_BYTES);
    }
}
