// Native primitives shared by the targets whose register is a single lane: scalar and CUDA.
typedef real nf;
typedef word ni;
typedef signed_word ns;
typedef unsigned nm;

TC_INLINE nf n_splat(real x) { return x; }
TC_INLINE ni n_splat_int(word x) { return x; }
TC_INLINE nf n_exchange(nf x, int distance) { return x; }
TC_INLINE nf n_mingle(nf a, nf b, int distance, int upper) { return a; }
TC_INLINE ni n_bits(nf x) { ni bits; memcpy(&bits, &x, sizeof x); return bits; }
TC_INLINE nf n_from_bits(ni bits) { nf x; memcpy(&x, &bits, sizeof x); return x; }

TC_INLINE nf n_min(nf a, nf b) { return a < b ? a : b; }
TC_INLINE nf n_max(nf a, nf b) { return a > b ? a : b; }

TC_INLINE nm n_lt(nf a, nf b) { return a < b; }
TC_INLINE nm n_le(nf a, nf b) { return a <= b; }
TC_INLINE nm n_eq(nf a, nf b) { return a == b; }
TC_INLINE nm n_ne(nf a, nf b) { return a != b; }
TC_INLINE nm n_lt_signed(ni a, ni b) { return (ns)a < (ns)b; }
TC_INLINE nm n_eq_int(ni a, ni b) { return a == b; }

TC_INLINE nm n_not(nm m) { return m ^ 1; }
TC_INLINE int n_any(nm m) { return (int)m; }
TC_INLINE int n_all(nm m) { return (int)m; }
TC_INLINE nf n_select(nm m, nf yes, nf no) { return m ? yes : no; }
TC_INLINE ni n_select_int(nm m, ni yes, ni no) { return m ? yes : no; }
TC_INLINE nm n_load_mask(const char *bytes) { return *bytes != 0; }
TC_INLINE void n_store_mask(char *bytes, nm m) { *bytes = (char)m; }
