from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint64_t

from trueno_cy._runtime.kernels cimport tc_copy_kernels

cdef extern from "order/order.h" nogil:
    enum:
        TC_SIGNED_VALUES, TC_UNSIGNED_VALUES, TC_REAL_VALUES, TC_HAS_NAN, TC_HAS_NEGATIVE_ZERO, TC_WIDEST_COUNTED

    ctypedef struct tc_coding:
        int kind
        bint merges_zeros, descends

    ctypedef struct tc_blend:
        int kind
        bint is_mean, never_decreases
        int gap_bits, fraction_bits, result_bits
        uint64_t widest_gap

    ctypedef struct tc_sorted:
        const char* values
        ptrdiff_t length
        int kind

    struct tc_order:
        int lanes
        int64_t nan_key
        int (*encode)(const tc_coding* coding, char* keys, ptrdiff_t key_stride, const char* values, ptrdiff_t stride,
                      ptrdiff_t rows, ptrdiff_t columns) noexcept nogil
        void (*decode)(int kind, char* values, const char* keys, ptrdiff_t count) noexcept nogil
        void (*bound)(int64_t* ends, const char* keys, ptrdiff_t count) noexcept nogil
        void (*sort_columns)(char* keys, ptrdiff_t stride, ptrdiff_t rows, ptrdiff_t columns) noexcept nogil
        void (*count_nans)(char* counts, const char* keys, ptrdiff_t stride, ptrdiff_t rows, ptrdiff_t columns) noexcept nogil
        ptrdiff_t (*partition)(char* keys, ptrdiff_t count, int64_t pivot) noexcept nogil
        ptrdiff_t (*sift)(char* inside, int64_t* tallies, const char* keys, ptrdiff_t count, const int64_t* ends) noexcept nogil
        ptrdiff_t (*find)(int64_t* places, ptrdiff_t most, const char* keys, ptrdiff_t count, const int64_t* ends) noexcept nogil
        void (*column_minima)(char* minima, const char* keys, ptrdiff_t count, ptrdiff_t columns) noexcept nogil
        void (*counting_sort)(char* keys, ptrdiff_t count, const int64_t* ends) noexcept nogil
        void (*counting_argsort)(int64_t* indices, const char* keys, ptrdiff_t count, const int64_t* ends) noexcept nogil
        bint (*tag)(char* tags, const char* keys, ptrdiff_t first, ptrdiff_t count, int64_t least, int dropped,
                    int index_bits) noexcept nogil
        ptrdiff_t (*first_tie)(const char* tags, ptrdiff_t count, int index_bits) noexcept nogil
        void (*untag)(int64_t* indices, const char* tags, ptrdiff_t count, int index_bits) noexcept nogil
        bint (*blend)(const tc_blend* rule, char* results, const char* lower, const char* upper, const double* fractions,
                      ptrdiff_t count) noexcept nogil
        bint (*ascends)(const tc_sorted* values) noexcept nogil
        void (*search)(int64_t* places, const tc_sorted* table, const char* values, ptrdiff_t count, bint after_equals) noexcept nogil
        void (*interpolate)(double* results, const tc_sorted* table, const double* heights, const double* outside,
                            const char* values, ptrdiff_t count) noexcept nogil

cdef extern from *:
    """
    static inline int64_t tc_fetch_add(int64_t *shared, int64_t more) { return __atomic_fetch_add(shared, more, __ATOMIC_RELAXED); }
    static inline int tc_bit_length(uint64_t x) { return x ? 64 - __builtin_clzll(x) : 0; }
    """
    int64_t fetch_add "tc_fetch_add"(int64_t* shared, int64_t more) nogil
    int bit_length "tc_bit_length"(uint64_t x) nogil

cdef enum:
    ALL_RANKS = -1
    SELECTED_WHOLE = 64  # keys that a selection simply sorts

# NumPy's own, which need neither the GIL nor the array for the dtypes that have keys.
ctypedef int (*Sort)(void* values, Py_ssize_t count, void* array) noexcept nogil
ctypedef int (*Argsort)(void* values, Py_ssize_t* indices, Py_ssize_t count, void* array) noexcept nogil


# How the elements of one dtype become keys: they are converted to `dtype`, and then encoded.
cdef struct KeyType:
    const tc_order* kernels
    const tc_copy_kernels* copiers
    tc_coding coding
    int dtype, size
    int64_t least, greatest  # of all keys
    Sort sort_keys, sort_values


cdef int set_key_type(KeyType* kind, int dtype, int least_size=*) except -1
cdef Argsort argsort_of(int dtype) noexcept nogil
cdef void sort_ranks(int64_t* ranks, Py_ssize_t count) noexcept nogil
cdef void arrange(const KeyType* kind, char* keys, Py_ssize_t count, const int64_t* ranks, Py_ssize_t rank_count) noexcept nogil
cdef int arrange_long(const KeyType* kind, char* keys, Py_ssize_t count, const int64_t* ranks, Py_ssize_t rank_count) except -1


cdef inline int64_t key_at(const KeyType* kind, const char* keys, Py_ssize_t index) noexcept nogil:
    return (<const int64_t*>keys)[index] if kind.size == 8 else (<const int32_t*>keys)[index]


cdef inline void set_key(const KeyType* kind, char* keys, Py_ssize_t index, int64_t key) noexcept nogil:
    if kind.size == 8:
        (<int64_t*>keys)[index] = key
    else:
        (<int32_t*>keys)[index] = <int32_t>key


cdef inline Py_ssize_t sample_place(Py_ssize_t index, Py_ssize_t spacing) noexcept nogil:
    """Pick an element from each stretch of `spacing`, in no pattern that data would follow."""
    cdef uint64_t mixed = (<uint64_t>index + 1) * 0x9E3779B97F4A7C15ULL
    mixed = (mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9ULL
    return index * spacing + <Py_ssize_t>((mixed >> 40) * <uint64_t>spacing >> 24)


cdef inline Py_ssize_t ranks_below(const int64_t* ranks, Py_ssize_t count, int64_t limit) noexcept nogil:
    cdef Py_ssize_t low = 0, middle
    while low < count:
        middle = (low + count) // 2
        if ranks[middle] < limit:
            low = middle + 1
        else:
            count = middle
    return low


cdef inline double sorting_ns(const KeyType* kind, Py_ssize_t count) noexcept nogil:
    return 20 + 0.04 * kind.size * count * bit_length(count)


cdef inline bint are_in_order(const KeyType* kind, const char* keys, Py_ssize_t count) noexcept nogil:
    """Whether a sort can be skipped. Few keys take less time to sort than to check."""
    cdef tc_sorted run = tc_sorted(keys, count, TC_SIGNED_VALUES)
    return count > 64 and kind.kernels.ascends(&run)


cdef inline void find_bounds(const KeyType* kind, int64_t* ends, const char* keys, Py_ssize_t count) noexcept nogil:
    ends[0], ends[1] = kind.greatest, kind.least
    kind.kernels.bound(ends, keys, count)


cdef inline bint spans_under(const int64_t* ends, Py_ssize_t limit) noexcept nogil:
    return <uint64_t>ends[1] - <uint64_t>ends[0] < <uint64_t>limit


cdef inline bint suits_counting(const int64_t* ends, Py_ssize_t count) noexcept nogil:
    return spans_under(ends, min(count // 2, <Py_ssize_t>TC_WIDEST_COUNTED))


cdef inline KeyType as_integers(const KeyType* kind) noexcept nogil:
    """Return a type whose keys are their own values."""
    cdef KeyType integers = kind[0]
    integers.coding.kind, integers.sort_values = TC_SIGNED_VALUES, kind.sort_keys
    return integers
