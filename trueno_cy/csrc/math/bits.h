// Integer operations on bits.
TC_INLINE vi op_bitwise_and(vi a, vi b) { return i_and(a, b); }
TC_INLINE vi op_bitwise_or(vi a, vi b) { return i_or(a, b); }
TC_INLINE vi op_bitwise_xor(vi a, vi b) { return i_xor(a, b); }
TC_INLINE vi op_invert(vi x) { return i_not(x); }

TC_INLINE vi masked_count(vi count) { return i_and(count, KI(TC_BITS - 1)); }
TC_INLINE vm count_fits(vi count) { return i_eq(count, masked_count(count)); }

TC_INLINE vi op_shl_masked(vi x, vi count) { return i_shl_each(x, masked_count(count)); }

TC_INLINE vi op_shr_masked(vi x, vi count) {
    return TC_SIGNED ? i_shr_each_signed(x, masked_count(count)) : i_shr_each(x, masked_count(count));
}

TC_INLINE vi op_left_shift(vi x, vi count) {
    return i_select(count_fits(count), op_shl_masked(x, count), KI(0));
}

TC_INLINE vi op_right_shift(vi x, vi count) {
    return i_select(count_fits(count), op_shr_masked(x, count), i_select(is_negative(x), ALL_ONES, KI(0)));
}

TC_INLINE vi op_rotate_left(vi x, vi count) {
    return i_or(op_shl_masked(x, count), i_shr_each(x, masked_count(op_negative(count))));
}

TC_INLINE vi op_rotate_right(vi x, vi count) { return op_rotate_left(x, op_negative(count)); }

// The rest is for 32 bits.

// Counts in fields of 2, 4 and 8 bits; the product adds the four bytes into the top one.
TC_INLINE vi op_popcount(vi x) {
    x = i_sub(x, i_and(i_shr(x, 1), KI(0x55555555)));
    x = i_add(i_and(x, KI(0x33333333)), i_and(i_shr(x, 2), KI(0x33333333)));
    x = i_and(i_add(x, i_shr(x, 4)), KI(0x0F0F0F0F));
    return i_shr(i_mul(x, KI(0x01010101)), 24);
}

TC_INLINE vi op_clz(vi x) {
    TC_UNROLL
    for (int step = 0; step < 5; step++) x = i_or(x, i_shr(x, 1 << step));
    return op_popcount(i_not(x));
}

TC_INLINE vi op_ctz(vi x) { return op_popcount(i_and(i_not(x), i_sub(x, KI(1)))); }

TC_INLINE vi swap_fields(vi x, word lower, int width) {
    return i_or(i_shl(i_and(x, KI(lower)), width), i_and(i_shr(x, width), KI(lower)));
}

TC_INLINE vi op_reverse_bits(vi x) {
    x = swap_fields(swap_fields(swap_fields(x, 0x55555555, 1), 0x33333333, 2), 0x0F0F0F0F, 4);
    return swap_fields(swap_fields(x, 0x00FF00FF, 8), 0x0000FFFF, 16);
}
