// The step over the end of a row, which may fill only part of a vector.
#pragma once
#include "simd/native.h"
#include "traversals.h"

#define PREFETCH_DISTANCE 2048

// Elsewhere the gain would not repay the time that four forms of each step take to compile.
#if TC_REAL && UNROLL == 4 && NATIVE_BYTES >= 32
// In pieces, since a masked store holds up the loads of the next row.
TC_INLINE void store_first_lanes(char *to, nf x, ptrdiff_t count) {
    if (count >= NATIVE_LANES) {
        n_store(to, x);
        return;
    }
    EACH_HALF(if (count & half) {
        memcpy(to, &x, half * ELEMENT_SIZE);
        to += half * ELEMENT_SIZE, x = n_exchange(x, half);
    })
}

TC_INLINE vf load_registers(const char *from, int used) {
    vf x;
    EACH_PART(x.part[p] = n_load(from + (p < used ? p : 0) * NATIVE_BYTES))
    return x;
}

TC_INLINE vf splice_registers(ptrdiff_t count, int used, vf yes, vf no) {
    const vf spliced = splice(count, yes, no);
    EACH_PART(no.part[p] = p < used - 1 ? yes.part[p] : p < used ? spliced.part[p] : no.part[p])
    return no;
}

// The elements end in register `used`, a constant. The registers after it repeat the first, so the
// compiler drops their arithmetic.
TC_INLINE state step_registers(stage kind, state s, item *it, const char *x, char *second, ptrdiff_t count, int used) {
    if (!kind.second) EACH_PART(if (p < used && p * NATIVE_BYTES % 64 == 0) __builtin_prefetch(x + PREFETCH_DISTANCE + p * NATIVE_BYTES))
    it->x = load_registers(x, used);
    if (kind.second & TC_READS_SECOND) it->second = load_registers(second, used);
    const state stepped = kind.step(s, it);
    if (kind.second & TC_WRITES_SECOND) {
        const int last = used - 1;
        EACH_PART(if (p < last) n_store(second + p * NATIVE_BYTES, it->second.part[p]))
        store_first_lanes(second + last * NATIVE_BYTES, it->second.part[last], count - last * NATIVE_LANES);
    }
    return state_of(splice_registers(count, used, stepped.a, s.a), splice_registers(count, used, stepped.b, s.b),
                    splice_registers(count, used, stepped.c, s.c));
}

TC_INLINE state step_tail(stage p, state s, item *it, const char *x, char *second, ptrdiff_t count) {
    if (count <= NATIVE_LANES) return step_registers(p, s, it, x, second, count, 1);
    if (count <= 2 * NATIVE_LANES) return step_registers(p, s, it, x, second, count, 2);
    if (count <= 3 * NATIVE_LANES) return step_registers(p, s, it, x, second, count, 3);
    return step_registers(p, s, it, x, second, count < ELEMENTS ? count : ELEMENTS, 4);
}
#else
TC_INLINE state step_tail(stage p, state s, item *it, const char *x, char *second, ptrdiff_t count) {
    const state stepped = step_vector(p, s, it, x, second, count);
    return count >= ELEMENTS ? stepped : splice_state(count, stepped, s);
}
#endif
