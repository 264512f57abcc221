// The state of a stage. Integers and indices travel in it as the bits of reals.
//
// A stage NAME is three functions, of which the traversals make every loop:
//   state NAME_start(void)                      the identity
//   state NAME_step(state, item *)              folds in one element
//   state NAME_merge(state, state later, vi)    joins two states; see tc_stage
#pragma once
#include "reduce.h"
#include TC_MATH_HEADER

typedef struct { vf a, b, c; } state;

typedef struct {
    vf x, second;  // a stage that writes leaves its result in `second`
    vf parameter[TC_PARAMETERS];
    vi index;
    const char *ahead;  // the same place in the next strip, perhaps
} item;

#ifdef TC_TARGET_cuda
TC_INLINE void fetch_ahead(const item *it) {}
#else
TC_INLINE void prefetch_vector(const char *from) {
    for (int at = 0; at + 64 <= VECTOR_BYTES; at += 64) __builtin_prefetch(from + at);
}

// A stage that is slow enough has time to bring in what the next strip's quick first stage reads.
TC_INLINE void fetch_ahead(const item *it) {
    for (int at = 0; at + 64 <= VECTOR_BYTES; at += 64) __builtin_prefetch(it->ahead + at, 0, 2);
}
#endif

TC_INLINE state state_of(vf a, vf b, vf c) { state s = {a, b, c}; return s; }
TC_INLINE state one_field(vf a) { return state_of(a, K(0), K(0)); }
TC_INLINE state two_fields(vf a, vf b) { return state_of(a, b, K(0)); }

// A stage with one field, which `join` combines with the `term` of each item.
#define FOLD(name, identity, join, term)                                                       \
    TC_INLINE state name##_start(void) { return one_field(identity); }                         \
    TC_INLINE state name##_step(state s, item *it) { return one_field(join(term, s.a)); }      \
    TC_INLINE state name##_merge(state s, state later, vi offset) { return one_field(join(later.a, s.a)); }

// A stage that keeps the best element and the first index at which it stands.
#define SEARCH(name, worst, beats)                                                             \
    TC_INLINE state name##_start(void) { return two_fields(worst, K(0)); }                     \
    TC_INLINE state name##_step(state s, item *it) {                                           \
        vm wins = beats(it->x, s.a);                                                           \
        return two_fields(v_select(wins, it->x, s.a), v_select(wins, v_from_bits(it->index), s.b)); \
    }                                                                                          \
    TC_INLINE state name##_merge(state s, state later, vi offset) {                            \
        vi index = i_add(v_bits(later.b), offset);                                             \
        vm first_of_equals = m_and(m_not(beats(s.a, later.a)), i_lt_signed(index, v_bits(s.b))); \
        vm wins = m_or(beats(later.a, s.a), first_of_equals);                                  \
        return two_fields(v_select(wins, later.a, s.a), v_select(wins, v_from_bits(index), s.b)); \
    }

// Two one-field stages at once.
#define BOTH(name, first, other)                                                               \
    TC_INLINE state name##_start(void) { return two_fields(first##_start().a, other##_start().a); } \
    TC_INLINE state name##_step(state s, item *it) {                                           \
        return two_fields(first##_step(s, it).a, other##_step(one_field(s.b), it).a);          \
    }                                                                                          \
    TC_INLINE state name##_merge(state s, state later, vi offset) {                            \
        return two_fields(first##_merge(s, later, offset).a,                                   \
                          other##_merge(one_field(s.b), one_field(later.b), offset).a);        \
    }
