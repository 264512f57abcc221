// The loop that gives each column a lane.
#pragma once
#include "traversals.h"

// More rows at once would be more streams than the prefetchers follow.
#define ROWS_AT_ONCE 8

// Takes `vectors` adjacent vectors down some rows; with none, the part of one at the rows' ends.
TC_INLINE void down_vectors(stage p, const tc_stage_operands *operands, ptrdiff_t column, ptrdiff_t row, ptrdiff_t end,
                            int vectors) {
    const int width = vectors ? vectors : 1;
    const ptrdiff_t first = column * ELEMENT_SIZE, left = operands->count - column;
    item it[VECTORS_PER_STEP];
    state before, s[VECTORS_PER_STEP];
    FOR_EACH_VECTOR(v, width) {
        ptrdiff_t at = first + v * VECTOR_BYTES;
        TC_UNROLL
        for (int i = 0; i < p.parameters; i++) it[v].parameter[i] = v_load(operands->parameters + i * operands->spacing + at);
        before = s[v] = operands->fresh && row == 0 ? p.start() : load_state(p, operands->state + at, operands->spacing);
    }
    TC_KEEP_LOOP
    for (; row < end; row++) {
        FOR_EACH_VECTOR(v, width) {
            ptrdiff_t at = first + v * VECTOR_BYTES;
            const char *x = operands->x + row * operands->x_stride + at;
            char *second = p.second ? operands->second + row * operands->second_stride + at : NULL;
            it[v].ahead = x + ROWS_AT_ONCE * operands->x_stride;
            it[v].index = KI(operands->first_index + row * operands->index_step);
            s[v] = step_vector(p, s[v], &it[v], x, second, vectors ? ELEMENTS : left);
        }
    }
    if (!vectors) s[0] = splice_state(left, s[0], before);
    FOR_EACH_VECTOR(v, width) store_state(p, operands->state + first + v * VECTOR_BYTES, operands->spacing, s[v]);
}

TC_INLINE void fold_down(stage p, const tc_stage_operands *given) {
    const tc_stage_operands operands = *given;
    // Whole steps read memory in order.
    if (VECTORS_PER_STEP <= 4 && is_light(p) && operands.count == STEP_ELEMENTS) {
        down_vectors(p, &operands, 0, 0, operands.rows, VECTORS_PER_STEP);
        return;
    }
    const ptrdiff_t at_once = operands.count <= ELEMENTS ? TC_RUN : ROWS_AT_ONCE;
    ptrdiff_t row = 0;
    do {
        ptrdiff_t column = 0, end = row + at_once < operands.rows ? row + at_once : operands.rows;
        for (; column + ELEMENTS <= operands.count; column += ELEMENTS) down_vectors(p, &operands, column, row, end, 1);
        if (column < operands.count) down_vectors(p, &operands, column, row, end, 0);
        row = end;
    } while (row < operands.rows);
}
