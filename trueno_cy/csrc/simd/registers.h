// Register types for the SIMD targets. gcc and clang give them C's operators.
typedef real nf __attribute__((vector_size(NATIVE_BYTES)));
typedef word ni __attribute__((vector_size(NATIVE_BYTES)));
typedef signed_word ns __attribute__((vector_size(NATIVE_BYTES)));

// Subtracting zero, unlike adding it, keeps the sign of -0.
TC_INLINE nf n_splat(real x) { return x - (nf){0}; }
TC_INLINE ni n_splat_int(word x) { return x - (ni){0}; }
TC_INLINE ni n_bits(nf x) { return (ni)x; }
TC_INLINE nf n_from_bits(ni bits) { return (nf)bits; }
