// What every program is written with: the tile's fields and parameters, a vector at a time.
#define EACH_OUTPUT(at) for (ptrdiff_t at = 0; at < tile->count * ELEMENT_SIZE; at += VECTOR_BYTES)
#define FIELD(f) (tile->state + (f) * tile->spacing + at)
#define PARAMETER(i) (tile->parameters + (i) * tile->spacing + at)

// Whether the mask is set for some real output; the last vector has lanes beyond them.
TC_INLINE int holds_for_some(const tc_tile *tile, ptrdiff_t at, vm mask) {
    ptrdiff_t left = tile->count - at / ELEMENT_SIZE;
    if (left >= ELEMENTS) return m_any(mask);
    return m_any(m_and(mask, v_eq(splice(left, K(1), K(0)), K(1))));
}

// For a search whose answer is often plain early on: asks for ever longer prefixes.
TC_INLINE tc_pass_name on_longer_prefix(tc_tile *tile, tc_pass_name name) {
    ptrdiff_t prefix = tile->stage ? 64 * tile->prefix : 1 + 4096 / tile->count;
    tile->prefix = prefix < tile->length / 16 ? prefix : tile->length;
    return name;
}

#define ONE_PASS(program, name) \
    TC_INLINE tc_pass_name program##_program(tc_tile *tile) { return tile->stage ? TC_DONE : TC_PASS_##name; }
