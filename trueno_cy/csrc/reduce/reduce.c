// The reductions of one dtype: each traversal for each pass, and the programs.
#include "common/kernels.h"
#include TC_MATH_HEADER

#include "state.h"
#include TC_PASSES_HEADER
#include "traversals.h"
#include "down.h"
#include "along.h"
#include "kernel_base.h"
#include TC_PROGRAMS_HEADER

#define PASS(name, ...) ((pass){name##_start, name##_step, name##_merge, __VA_ARGS__})

#define DEFINE_LOOPS(name, ...)                                                                    \
    static void name##_down(const tc_panel *panel) { fold_down(PASS(name, __VA_ARGS__), panel); }   \
    static void name##_along(const tc_panel *panel) { fold_along(PASS(name, __VA_ARGS__), panel); } \
    static void name##_join(char *into, const char *later, ptrdiff_t spacing, ptrdiff_t count,     \
                            ptrdiff_t offset) {                                                    \
        merge_states(PASS(name, __VA_ARGS__), into, later, spacing, count, offset);                \
    }
#define LIST_PASS(name, ...) [TC_PASS_##name] = {name##_down, name##_along, name##_join, __VA_ARGS__},
#define LIST_PROGRAM(name) {#name, name##_program},

EACH_PASS(DEFINE_LOOPS)

static const tc_named_program programs[] = {EACH_PROGRAM(LIST_PROGRAM) {NULL, NULL}};
const tc_reducers TC_FOR_DTYPE(tc_reducers) = {programs, VECTOR_BYTES, {EACH_PASS(LIST_PASS)}};
