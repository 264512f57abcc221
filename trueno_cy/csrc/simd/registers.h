// Register types for the SIMD targets. gcc and clang give them C's operators.
typedef real nf __attribute__((vector_size(NATIVE_BYTES)));
typedef word ni __attribute__((vector_size(NATIVE_BYTES)));
typedef signed_word ns __attribute__((vector_size(NATIVE_BYTES)));

// Subtracting zero, unlike adding it, keeps the sign of -0.
TC_INLINE nf n_splat(real x) { return x - (nf){0}; }
TC_INLINE ni n_splat_int(word x) { return x - (ni){0}; }

// Lane i takes lane i ^ distance. For a constant distance, compilers make this one shuffle.
TC_INLINE nf n_exchange(nf x, int distance) {
#define AT(i) x[(i) ^ distance]
#define PAIR(i) AT(i), AT(i + 1)
#define OCTET(i) PAIR(i), PAIR(i + 2), PAIR(i + 4), PAIR(i + 6)
#if NATIVE_BYTES * 8 / TC_BITS == 2
    return (nf){PAIR(0)};
#elif NATIVE_BYTES * 8 / TC_BITS == 4
    return (nf){PAIR(0), PAIR(2)};
#elif NATIVE_BYTES * 8 / TC_BITS == 8
    return (nf){OCTET(0)};
#else
    return (nf){OCTET(0), OCTET(8)};
#endif
#undef AT
#undef PAIR
#undef OCTET
}

TC_INLINE ni n_bits(nf x) { return (ni)x; }
TC_INLINE nf n_from_bits(ni bits) { return (nf)bits; }
