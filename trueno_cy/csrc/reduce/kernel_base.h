// What every kernel is written with: the strip's fields and parameters, a vector at a time.
#pragma once
#ifndef TC_TARGET_cuda  // reduce.cu has its own ELEMENTS and splice
#include "traversals.h"
#endif

#define EACH_OUTPUT(at) for (ptrdiff_t at = 0; at < strip->count * ELEMENT_SIZE; at += VECTOR_BYTES)
#define FIELD(f) (strip->state + (f) * strip->spacing + at)
#define PARAMETER(i) (strip->parameters + (i) * strip->spacing + at)

// Whether the mask is set for some real output; the last vector has lanes beyond them.
TC_INLINE int holds_for_some(const tc_strip *strip, ptrdiff_t at, vm mask) {
    ptrdiff_t left = strip->count - at / ELEMENT_SIZE;
    if (left >= ELEMENTS) return m_any(mask);
    return m_any(m_and(mask, v_eq(splice(left, K(1), K(0)), K(1))));
}

// For a search whose answer is often plain early on: asks for ever longer prefixes.
TC_INLINE tc_stage_name on_longer_prefix(tc_strip *strip, tc_stage_name name) {
    ptrdiff_t prefix = strip->stage ? 64 * strip->prefix : 1 + 4096 / strip->count;
    strip->prefix = prefix < strip->length / 16 ? prefix : strip->length;
    return name;
}

#define ONE_STAGE(reduction_kernel, name) \
    TC_INLINE tc_stage_name reduction_kernel##_kernel(tc_strip *strip) { return strip->stage ? TC_DONE : TC_STAGE_##name; }
