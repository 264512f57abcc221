// The reductions of one dtype: each traversal for each stage, and the kernels.
#include "reduce.h"

#include "down.h"
#include "along.h"
#include TC_KERNELS_HEADER

#define STAGE(name, ...) ((stage){name##_start, name##_step, name##_merge, __VA_ARGS__})

#define DEFINE_LOOPS(name, ...)                                                                    \
    static void name##_down(const tc_stage_operands *operands) { fold_down(STAGE(name, __VA_ARGS__), operands); }   \
    static void name##_along(const tc_stage_operands *operands) { fold_along(STAGE(name, __VA_ARGS__), operands); } \
    static void name##_subtree(const tc_stage_operands *operands) { fold_subtree(STAGE(name, __VA_ARGS__), operands); } \
    static void name##_join(char *into, const char *later, ptrdiff_t spacing, ptrdiff_t count,     \
                            ptrdiff_t offset) {                                                    \
        merge_states(STAGE(name, __VA_ARGS__), into, later, spacing, count, offset);                \
    }
#define LIST_STAGE(name, fields, parameters, second) \
    [TC_STAGE_##name] = {name##_down, IS_LIGHT(fields, parameters) ? name##_subtree : NULL, name##_along, name##_join, \
                         fields, parameters, second},
#define LIST_KERNEL(name) {#name, name##_kernel},

EACH_STAGE(DEFINE_LOOPS)

static const tc_named_kernel reduction_kernels[] = {EACH_KERNEL(LIST_KERNEL) {NULL, NULL}};
const struct tc_reduce TC_FOR_DTYPE(tc_reduce) = {reduction_kernels, VECTOR_BYTES, {EACH_STAGE(LIST_STAGE)}};

// Dtypes: bool int32 uint32 int64 uint64 float32 float64 int8 uint8 int16 uint16
// Vectorised: int8 uint8 int16 uint16
