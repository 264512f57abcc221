// The digests of the searches along packed rows.
#include "../digest.h"
#include "reduce/arg_reduce.h"
#include "reduce/real_search.h"

void digest_arg_reduce(const struct tc_arg_reduce *kernels, int dtype) {
    const unsigned ones = dtype == TC_uint8 ? 0xFF : 0xFFFF;
    const tc_ranking rankings[] = {{0, 0, ones}, {ones / 2, 0, ones}, {0, 0, 1}, {ones, ones - 1, ones}};
    for (int count = TC_SHORTEST_SEARCH; count < 900; count += 37) {
        fill(inputs[0], dtype, count, count % 2 ? count - 9 : count / 2);
        for (int i = 0; i < 4; i++) absorb_int((int)kernels->find_highest(inputs[0], count * SIZES[dtype], &rankings[i]));
    }
    report("arg_reduce", "all", dtype);
}

void digest_real_search(const struct tc_real_search *kernels, int dtype) {
    for (int count = 64; count < COUNT; count += 211) {
        fill(inputs[0], dtype, count, count % 2 ? count : count / 2);
        for (int greatest = 0; greatest < 2; greatest++) absorb_int((int)kernels->find(inputs[0], count * SIZES[dtype], greatest));
    }
    report("real_search", "find", dtype);
}
