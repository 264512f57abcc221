// Comparisons for the targets whose mask is a register of all-ones or all-zeros lanes.
typedef ns nm;

TC_INLINE nm n_lt(nf a, nf b) { return (nm)(a < b); }
TC_INLINE nm n_le(nf a, nf b) { return (nm)(a <= b); }
TC_INLINE nm n_eq(nf a, nf b) { return (nm)(a == b); }
TC_INLINE nm n_ne(nf a, nf b) { return (nm)(a != b); }
TC_INLINE nm n_lt_signed(ni a, ni b) { return (nm)((ns)a < (ns)b); }
TC_INLINE nm n_eq_int(ni a, ni b) { return (nm)(a == b); }

TC_INLINE nm n_not(nm m) { return ~m; }
TC_INLINE ni n_select_int(nm m, ni yes, ni no) { return ((ni)m & yes) | (~(ni)m & no); }
