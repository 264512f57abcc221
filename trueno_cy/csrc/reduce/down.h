// The loop that gives each column a lane.

// More rows at once would be more streams than the prefetchers follow.
#define ROWS_AT_ONCE 8

// Takes `vectors` adjacent vectors down some rows; with none, the part of one at the rows' ends.
TC_INLINE void down_vectors(pass p, const tc_panel *panel, ptrdiff_t column, ptrdiff_t row, ptrdiff_t end,
                            int vectors) {
    const int width = vectors ? vectors : 1;
    const ptrdiff_t first = column * ELEMENT_SIZE, left = panel->count - column;
    item it[VECTORS_PER_STEP];
    state before, s[VECTORS_PER_STEP];
    FOR_EACH_VECTOR(v, width) {
        ptrdiff_t at = first + v * VECTOR_BYTES;
        TC_UNROLL
        for (int i = 0; i < p.parameters; i++) it[v].parameter[i] = v_load(panel->parameters + i * panel->spacing + at);
        before = s[v] = panel->fresh && row == 0 ? p.start() : load_state(p, panel->state + at, panel->spacing);
    }
    TC_KEEP_LOOP
    for (; row < end; row++) {
        FOR_EACH_VECTOR(v, width) {
            ptrdiff_t at = first + v * VECTOR_BYTES;
            const char *x = panel->x + row * panel->x_stride + at;
            char *second = p.second ? panel->second + row * panel->second_stride + at : NULL;
            it[v].ahead = x + ROWS_AT_ONCE * panel->x_stride;
            it[v].index = KI(panel->first_index + row * panel->index_step);
            s[v] = step_vector(p, s[v], &it[v], x, second, vectors ? ELEMENTS : left);
        }
    }
    if (!vectors) s[0] = splice_state(left, s[0], before);
    FOR_EACH_VECTOR(v, width) store_state(p, panel->state + first + v * VECTOR_BYTES, panel->spacing, s[v]);
}

TC_INLINE void fold_down(pass p, const tc_panel *given) {
    const tc_panel panel = *given;
    // Whole steps read memory in order.
    if (VECTORS_PER_STEP <= 4 && is_light(p) && panel.count == STEP_ELEMENTS) {
        down_vectors(p, &panel, 0, 0, panel.rows, VECTORS_PER_STEP);
        return;
    }
    const ptrdiff_t at_once = panel.count <= ELEMENTS ? TC_RUN : ROWS_AT_ONCE;
    ptrdiff_t row = 0;
    do {
        ptrdiff_t column = 0, end = row + at_once < panel.rows ? row + at_once : panel.rows;
        for (; column + ELEMENTS <= panel.count; column += ELEMENTS) down_vectors(p, &panel, column, row, end, 1);
        if (column < panel.count) down_vectors(p, &panel, column, row, end, 0);
        row = end;
    } while (row < panel.rows);
}
