// The loops of a pass. Each is written once, and inlined for every pass with its functions known.
#define ELEMENTS (VECTOR_BYTES / ELEMENT_SIZE)
#define VECTORS_PER_STEP (TC_STEP_BYTES / VECTOR_BYTES)
#define STEP_ELEMENTS (TC_STEP_BYTES / ELEMENT_SIZE)
// More rows at once would be more streams than the prefetchers follow.
#define ROWS_AT_ONCE 8
#define PREFETCH_DISTANCE 1024

// Unrolled, a step's lanes stay in registers; narrow targets have too few for that anyway.
#if VECTOR_BYTES >= 64
#define IF_IN_REGISTERS TC_UNROLL
#else
#define IF_IN_REGISTERS TC_KEEP_LOOP
#endif
#define FOR_EACH_VECTOR(v, count) IF_IN_REGISTERS for (int v = 0; v < (count); v++)
#define FOR_EACH_HALVING(half, count) \
    for (int level = 1, half = (count) / 2; level <= __builtin_ctz(count); half = (count) >> ++level)

typedef struct {
    state (*start)(void);
    state (*step)(state, item *);
    state (*merge)(state, state, vi);
    int fields, parameters, second;
} pass;

TC_INLINE state load_state(pass p, const char *at, ptrdiff_t spacing) {
    return state_of(p.fields > 0 ? v_load(at) : K(0), p.fields > 1 ? v_load(at + spacing) : K(0),
                    p.fields > 2 ? v_load(at + 2 * spacing) : K(0));
}

TC_INLINE void store_state(pass p, char *at, ptrdiff_t spacing, state s) {
    if (p.fields > 0) v_store(at, s.a);
    if (p.fields > 1) v_store(at + spacing, s.b);
    if (p.fields > 2) v_store(at + 2 * spacing, s.c);
}

#define SIXTEEN_ONES UINT64_MAX, UINT64_MAX
#define SIXTY_FOUR_ONES SIXTEEN_ONES, SIXTEEN_ONES, SIXTEEN_ONES, SIXTEEN_ONES
static const uint64_t ONES_THEN_ZEROS[2 * TC_STEP_BYTES / 8] = {
    SIXTY_FOUR_ONES, SIXTY_FOUR_ONES, SIXTY_FOUR_ONES, SIXTY_FOUR_ONES};

// The first `count` elements of `yes` and the rest of `no`. Bytes, not lanes: bools share a lane.
TC_INLINE vf splice(ptrdiff_t count, vf yes, vf no) {
    vi ones = i_load((const char *)ONES_THEN_ZEROS + TC_STEP_BYTES - count * ELEMENT_SIZE);
    return v_from_bits(i_xor(v_bits(no), i_and(ones, i_xor(v_bits(yes), v_bits(no)))));
}

TC_INLINE void store_first(char *to, vf x) {
    real first = v_first(x);
    memcpy(to, &first, ELEMENT_SIZE);
}

TC_INLINE state step_vector(pass p, state s, item *it, const char *x, char *second) {
    it->x = v_load(x);
    if (p.second & TC_READS_SECOND) it->second = v_load(second);
    s = p.step(s, it);
    if (p.second & TC_WRITES_SECOND) v_store(second, it->second);
    return s;
}

// The caller splices away what this makes of the lanes beyond `count`.
TC_INLINE state step_part(pass p, state s, item *it, const char *x, char *second, ptrdiff_t count) {
    it->x = v_load(x);
    if (p.second & TC_READS_SECOND) it->second = v_load(second);
    s = p.step(s, it);
    if (p.second & TC_WRITES_SECOND) {
        char written[VECTOR_BYTES];
        v_store(written, it->second);
        if (count == 1) store_first(second, it->second);
        else memcpy(second, written, (size_t)count * ELEMENT_SIZE);
    }
    return s;
}

TC_INLINE state splice_state(ptrdiff_t count, state yes, state no) {
    return state_of(splice(count, yes.a, no.a), splice(count, yes.b, no.b), splice(count, yes.c, no.c));
}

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
            s[v] = vectors ? step_vector(p, s[v], &it[v], x, second) : step_part(p, s[v], &it[v], x, second, left);
        }
    }
    if (!vectors) s[0] = splice_state(left, s[0], before);
    FOR_EACH_VECTOR(v, width) store_state(p, panel->state + first + v * VECTOR_BYTES, panel->spacing, s[v]);
}

TC_INLINE void fold_down(pass p, const tc_panel *given) {
    const tc_panel panel = *given;
    // A light pass over a long row keeps every lane in registers, and reads memory in order.
    if (VECTORS_PER_STEP <= 4 && p.fields == 1 && !p.parameters && panel.count == STEP_ELEMENTS) {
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

// Brings element i + distance to element i, for each i below the distance.
TC_INLINE vf from_further(vf x, int distance) {
    int bits = distance * ELEMENT_SIZE * 8;
    return bits < TC_BITS ? v_from_bits(i_shr(v_bits(x), bits)) : v_exchange(x, bits / TC_BITS);
}

// Joins the upper half of the lanes into the lower half until one is left.
TC_INLINE state fold_lanes(pass p, state lanes[VECTORS_PER_STEP]) {
    IF_IN_REGISTERS
    FOR_EACH_HALVING(half, VECTORS_PER_STEP) {
        FOR_EACH_VECTOR(v, half) lanes[v] = p.merge(lanes[v], lanes[v + half], KI(half * ELEMENTS));
    }
    state s = lanes[0];
    TC_UNROLL
    FOR_EACH_HALVING(half, ELEMENTS) {
        state upper = state_of(from_further(s.a, half), from_further(s.b, half), from_further(s.c, half));
        s = p.merge(s, upper, KI(half));
    }
    return s;
}

TC_INLINE void fold_along(pass p, const tc_panel *given) {
    const tc_panel panel = *given;
    for (ptrdiff_t row = 0; row < panel.rows; row++) {
        const char *x = panel.x + row * panel.x_stride;
        char *second = p.second ? panel.second + row * panel.second_stride : (char *)x;
        item it = {.ahead = x};
        TC_UNROLL
        for (int i = 0; i < p.parameters; i++)
            it.parameter[i] = v_splat(((const real *)(panel.parameters + i * panel.spacing))[row]);
        state lanes[VECTORS_PER_STEP];
        FOR_EACH_VECTOR(v, VECTORS_PER_STEP) lanes[v] = p.start();

        ptrdiff_t done = 0;
        for (; done + STEP_ELEMENTS <= panel.count; done += STEP_ELEMENTS) {
            it.index = KI(done);
            FOR_EACH_VECTOR(v, VECTORS_PER_STEP) {
                ptrdiff_t at = done * ELEMENT_SIZE + v * VECTOR_BYTES;
                // Keeps memory busy while the row's lanes are folded.
                if (!p.second) prefetch_vector(x + at + PREFETCH_DISTANCE);
                it.ahead = x + at + panel.rows * panel.x_stride;
                lanes[v] = step_vector(p, lanes[v], &it, x + at, second + at);
            }
        }
        it.index = KI(done);
        FOR_EACH_VECTOR(v, VECTORS_PER_STEP) {
            ptrdiff_t at = done * ELEMENT_SIZE + v * VECTOR_BYTES, left = panel.count - done - v * ELEMENTS;
            if (left <= 0) continue;
            left = left < ELEMENTS ? left : ELEMENTS;
            lanes[v] = splice_state(left, step_part(p, lanes[v], &it, x + at, second + at, left), lanes[v]);
        }

        state s = fold_lanes(p, lanes);
        char *result = panel.state + row * ELEMENT_SIZE;
        if (p.fields > 0) store_first(result, s.a);
        if (p.fields > 1) store_first(result + panel.spacing, s.b);
        if (p.fields > 2) store_first(result + 2 * panel.spacing, s.c);
    }
}

// `later` may be the upper half of `into`: what the last vector spoils of it has been read.
TC_INLINE void merge_states(pass p, char *into, const char *later, ptrdiff_t spacing, ptrdiff_t count,
                            ptrdiff_t offset) {
    for (ptrdiff_t at = 0; at < count * ELEMENT_SIZE; at += VECTOR_BYTES) {
        state s = p.merge(load_state(p, into + at, spacing), load_state(p, later + at, spacing), KI(offset));
        store_state(p, into + at, spacing, s);
    }
}
