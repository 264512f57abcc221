// The reductions of bools.
#define EACH_PROGRAM(X) X(any) X(all)

TC_INLINE tc_pass_name until_decided(tc_tile *tile, tc_pass_name name, char undecided) {
    if (tile->stage) {
        EACH_OUTPUT(at) i_store(FIELD(0), truth(i_load(FIELD(0))));
        if (tile->prefix == tile->length || !memchr(tile->state, undecided, (size_t)tile->count)) return TC_DONE;
    }
    return on_longer_prefix(tile, name);
}

TC_INLINE tc_pass_name any_program(tc_tile *tile) { return until_decided(tile, TC_PASS_any, 0); }
TC_INLINE tc_pass_name all_program(tc_tile *tile) { return until_decided(tile, TC_PASS_all, 1); }
