// What the loops of a stage are made of. Each loop is written once, and inlined for every stage with
// its functions known.
#pragma once
#include TC_STAGES_HEADER

#define ELEMENTS (VECTOR_BYTES / ELEMENT_SIZE)
#define VECTORS_PER_STEP (TC_STEP_BYTES / VECTOR_BYTES)
#define STEP_ELEMENTS (TC_STEP_BYTES / ELEMENT_SIZE)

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
} stage;

// Such a stage keeps every lane in registers, and mostly waits for its loads.
#define IS_LIGHT(fields, parameters) ((fields) == 1 && !(parameters))
TC_INLINE int is_light(stage p) { return IS_LIGHT(p.fields, p.parameters); }

TC_INLINE state load_state(stage p, const char *at, ptrdiff_t spacing) {
    return state_of(p.fields > 0 ? v_load(at) : K(0), p.fields > 1 ? v_load(at + spacing) : K(0),
                    p.fields > 2 ? v_load(at + 2 * spacing) : K(0));
}

TC_INLINE void store_state(stage p, char *at, ptrdiff_t spacing, state s) {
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

// In pieces of constant sizes: a call to memcpy would cost the caller all its vector registers.
TC_INLINE void store_part(char *to, vf x, ptrdiff_t count) {
    char bytes[VECTOR_BYTES];
    v_store(bytes, x);
    TC_UNROLL
    FOR_EACH_HALVING(half, ELEMENTS) {
        const ptrdiff_t at = (count & -2 * half) * ELEMENT_SIZE;
        if (count & half) memcpy(to + at, bytes + at, (size_t)half * ELEMENT_SIZE);
    }
}

TC_INLINE state splice_state(ptrdiff_t count, state yes, state no) {
    return state_of(splice(count, yes.a, no.a), splice(count, yes.b, no.b), splice(count, yes.c, no.c));
}

// Writes at most `count` elements. The caller splices away what this makes of the other lanes.
TC_INLINE state step_vector(stage p, state s, item *it, const char *x, char *second, ptrdiff_t count) {
    it->x = v_load(x);
    if (p.second & TC_READS_SECOND) it->second = v_load(second);
    s = p.step(s, it);
    if (p.second & TC_WRITES_SECOND) {
        if (count >= ELEMENTS) v_store(second, it->second);
        else if (count == 1) store_first(second, it->second);
        else store_part(second, it->second, count);
    }
    return s;
}

// `later` may be the upper half of `into`: what the last vector spoils of it has been read.
TC_INLINE void merge_states(stage p, char *into, const char *later, ptrdiff_t spacing, ptrdiff_t count,
                            ptrdiff_t offset) {
    for (ptrdiff_t at = 0; at < count * ELEMENT_SIZE; at += VECTOR_BYTES) {
        state s = p.merge(load_state(p, into + at, spacing), load_state(p, later + at, spacing), KI(offset));
        store_state(p, into + at, spacing, s);
    }
}
