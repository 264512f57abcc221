// Register types for the SIMD targets. gcc and clang give them C's operators.
typedef real nf __attribute__((vector_size(NATIVE_BYTES)));
typedef word ni __attribute__((vector_size(NATIVE_BYTES)));
typedef signed_word ns __attribute__((vector_size(NATIVE_BYTES)));

// Subtracting zero, unlike adding it, keeps the sign of -0.
TC_INLINE nf n_splat(real x) { return x - (nf){0}; }
TC_INLINE ni n_splat_int(word x) { return x - (ni){0}; }

// The list AT(0), AT(1), ..., for each lane.
#define LANE_PAIR(i) AT((i)), AT((i + 1))
#define LANE_OCTET(i) LANE_PAIR(i), LANE_PAIR(i + 2), LANE_PAIR(i + 4), LANE_PAIR(i + 6)
#if NATIVE_BYTES * 8 / TC_BITS == 2
#define EACH_LANE_AT LANE_PAIR(0)
#elif NATIVE_BYTES * 8 / TC_BITS == 4
#define EACH_LANE_AT LANE_PAIR(0), LANE_PAIR(2)
#elif NATIVE_BYTES * 8 / TC_BITS == 8
#define EACH_LANE_AT LANE_OCTET(0)
#else
#define EACH_LANE_AT LANE_OCTET(0), LANE_OCTET(8)
#endif

// Lane i takes lane i ^ distance. For a constant distance, compilers make this one shuffle.
#define AT(i) x[i ^ distance]
TC_INLINE nf n_exchange(nf x, int distance) { return (nf){EACH_LANE_AT}; }
#undef AT

TC_INLINE nf n_mingle(nf a, nf b, int distance, int upper) {
#ifdef __clang__
#define AT(i) (i & distance ? b : a)[(i & ~distance) + upper * distance]
    return (nf){EACH_LANE_AT};
#else  // gcc would load lanes that come from memory one by one
#define AT(i) (i & distance ? sizeof a / sizeof(real) : 0) + (i & ~distance) + upper * distance
    return __builtin_shuffle(a, b, (ni){EACH_LANE_AT});
#endif
#undef AT
}

TC_INLINE ni n_bits(nf x) { return (ni)x; }
TC_INLINE nf n_from_bits(ni bits) { return (nf)bits; }
