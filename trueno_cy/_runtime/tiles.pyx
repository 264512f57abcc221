"""Adds up the tiles that kernels' drivers report, until a profiler collects them."""

from libc.stdlib cimport calloc, free

cdef extern from * nogil:
    """
    #define tc_add(place, value) __atomic_fetch_add(place, value, __ATOMIC_RELAXED)
    #define tc_take(place) __atomic_exchange_n(place, 0, __ATOMIC_RELAXED)

    static inline void tc_raise_to(int64_t *place, int64_t value) {
        int64_t seen = __atomic_load_n(place, __ATOMIC_RELAXED);
        while (seen < value && !__atomic_compare_exchange_n(place, &seen, value, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
    }

    static inline unsigned tc_thread_number(void) {
        static unsigned threads;
        static __thread unsigned number;
        return number ? number : (number = tc_add(&threads, 1) + 1);
    }
    """
    void tc_add(int64_t* place, int64_t value)
    int64_t tc_take(int64_t* place)
    void tc_raise_to(int64_t* place, int64_t value)
    unsigned tc_thread_number()
    const int64_t INT64_MAX

cdef enum:
    SLOTS = 64  # threads share a slot only beyond this many


# All zeros is empty, which is why the shortest time is kept as its distance from INT64_MAX.
cdef struct Totals:
    int64_t count, ns, brevity, longest, elements, flops


cdef struct Slot:
    Totals levels[<int>LEVELS]
    char apart[112]  # from the next slot's cache line


cdef Slot slots[SLOTS]
wanted = False


cdef void report(Level level, int64_t count, int64_t ns, int64_t elements, int64_t flops) noexcept nogil:
    cdef Totals* totals = &slots[tc_thread_number() % SLOTS].levels[<int>level]
    if count < 1:
        return
    tc_raise_to(&totals.brevity, INT64_MAX - ns // count)
    tc_raise_to(&totals.longest, (ns + count - 1) // count)
    tc_add(&totals.ns, ns)
    tc_add(&totals.elements, elements)
    tc_add(&totals.flops, flops)
    tc_add(&totals.count, count)


cdef Range* new_ranges(int workers) except NULL:
    cdef Range* ranges = <Range*>calloc(workers, sizeof(Range))
    if ranges == NULL:
        raise MemoryError
    return ranges


cdef void end_task(Range* range, int64_t began, int64_t elements, int64_t flops) noexcept nogil:
    cdef int64_t ns = tc_now_ns() - began
    report(MIDI, 1, ns, elements, flops)
    range.ns += ns
    range.elements += elements
    range.flops += flops


cdef void end_ranges(Range* ranges, int workers) noexcept:
    cdef int worker
    for worker in range(workers):
        if ranges[worker].elements:
            report(MACRO, 1, ranges[worker].ns, ranges[worker].elements, ranges[worker].flops)
    free(ranges)


def want(bint on):
    global wanted
    wanted = on


def collect():
    """Take what was reported since the last call: (count, ns, min_ns, max_ns, elements, flops) by level."""
    cdef Totals total
    cdef Totals* part
    cdef int level, slot
    collected = []
    for level in range(<int>LEVELS):
        total = Totals(0, 0, 0, 0, 0, 0)
        for slot in range(SLOTS):
            part = &slots[slot].levels[level]
            total.count += tc_take(&part.count)
            total.ns += tc_take(&part.ns)
            total.elements += tc_take(&part.elements)
            total.flops += tc_take(&part.flops)
            tc_raise_to(&total.brevity, tc_take(&part.brevity))
            tc_raise_to(&total.longest, tc_take(&part.longest))
        collected.append((total.count, total.ns, INT64_MAX - total.brevity, total.longest, total.elements, total.flops))
    return collected
