// The reductions of bools.
#pragma once
#include "kernel_base.h"

#define EACH_KERNEL(X) X(any) X(all)

TC_INLINE tc_stage_name until_decided(tc_strip *strip, tc_stage_name name, char undecided) {
    if (strip->stage) {
        EACH_OUTPUT(at) i_store(FIELD(0), truth(i_load(FIELD(0))));
        if (strip->prefix == strip->length || !memchr(strip->state, undecided, (size_t)strip->count)) return TC_DONE;
    }
    return on_longer_prefix(strip, name);
}

TC_INLINE tc_stage_name any_kernel(tc_strip *strip) { return until_decided(strip, TC_STAGE_any, 0); }
TC_INLINE tc_stage_name all_kernel(tc_strip *strip) { return until_decided(strip, TC_STAGE_all, 1); }
