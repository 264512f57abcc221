// The elementwise kernels of one dtype: a loop around each body that the operation table lists.
// The header for the kind of dtype defines that LOOP, and the WIDTH of its steps in elements.
#include "common/kernels.h"

#if defined(TC_COMPLEX)
#include "complex_loop.h"
#elif !defined(TC_ELEMENT_BITS)
#include "vector_loop.h"
#elif TC_REAL
#include "float16_loop.h"
#else
#include "packed_loop.h"
#endif

#define MAP(row, name, prefetches, ...)                                                                      \
    static void map_##name(const char *const inputs[], const ptrdiff_t advances[], char *out, size_t steps) { \
        enum { PREFETCHES = prefetches };                                                                    \
        LOOP(row, name, __VA_ARGS__)                                                                         \
    }
#include TC_MAP_LIST
#undef MAP

#define MAP(row, name, prefetches, arity, first, kind, result) \
    [row] = {map_##name, WIDTH(kind), arity, {SIZE_##first, SIZE_##kind, SIZE_##kind}, SIZE_##result},
const tc_elementwise_kernel TC_FOR_DTYPE(tc_elementwise)[] = {
#include TC_MAP_LIST
};
