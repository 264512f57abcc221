// Saved traces hold these hashes: any change to the result needs a new version of their format.
#include "hash.h"

#include "../simd/simd.h"

enum { PAGE = 4096 };  // stays in the first-level cache while each group of lanes passes over it

// Constants that find the NaNs among the floats packed in a word, with no comparison.
typedef struct { vi signs, magnitudes, fractions; int to_lowest; } nan_finder;

TC_INLINE nan_finder nan_finder_of(int bits) {
    word lowest = ~(word)0 / (~(word)0 >> (64 - bits)), signs = lowest << (bits - 1);
    word fractions = (lowest << (bits == 16 ? 10 : bits == 32 ? 23 : 52)) - lowest;
    return (nan_finder){KI(signs), KI(~signs), KI(fractions), bits - 1};
}

TC_INLINE vi with_nans_alike(vi x, nan_finder finder) {
    // Only a magnitude above infinity's carries into the sign.
    vi nans = i_and(i_add(i_and(x, finder.magnitudes), finder.fractions), finder.signs);
    return i_or(i_or(x, nans), i_sub(nans, i_shr(nans, finder.to_lowest)));
}

// A step of a chain is invertible in its state and in the word, so one changed word always shows.
// Shifts and adds are quick on every target but mix slowly: a few changed bits in later words could
// undo a change in one chain, which is why there are two unlike ones.
TC_INLINE void absorb_steps(tc_hash_state *state, const char *bytes, ptrdiff_t count, int float_bits) {
    for (int lane = 0; lane < TC_HASH_LANES; lane += LANES) {
        vi first = i_load(state->first + lane), second = i_load(state->second + lane);
        for (ptrdiff_t at = 8 * lane; at < count; at += TC_HASH_STEP) {
            for (int line = 0; line < VECTOR_BYTES; line += 64) __builtin_prefetch(bytes + at + line + PAGE);
            vi x = i_load(bytes + at);
            if (float_bits) x = with_nans_alike(x, nan_finder_of(float_bits));
            first = i_xor(first, x);
            first = i_add(first, i_shl(first, 13));
            first = i_xor(first, i_shr(first, 29));
            second = i_add(second, x);
            second = i_xor(second, i_shr(second, 37));
            second = i_add(second, i_shl(second, 21));
        }
        i_store(state->first + lane, first), i_store(state->second + lane, second);
    }
}

static void absorb(tc_hash_state *state, const char *bytes, ptrdiff_t count, int float_bits) {
    char padded[TC_HASH_STEP];
    for (ptrdiff_t taken; count > 0; bytes += taken, count -= taken) {
        taken = count < PAGE ? count - count % TC_HASH_STEP : PAGE;
        if (!taken) {
            bytes = memcpy(memset(padded, 0, sizeof padded), bytes, (size_t)count);
            taken = TC_HASH_STEP;
        }
        switch (float_bits) {
        case 16: absorb_steps(state, bytes, taken, 16); break;
        case 32: absorb_steps(state, bytes, taken, 32); break;
        case 64: absorb_steps(state, bytes, taken, 64); break;
        default: absorb_steps(state, bytes, taken, 0);
        }
    }
}

// SplitMix64's output function, of a word at a place.
static uint64_t scramble(uint64_t x, uint64_t place) {
    x += (place + 1) * UINT64_C(0x9E3779B97F4A7C15);
    x = (x ^ x >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    x = (x ^ x >> 27) * UINT64_C(0x94D049BB133111EB);
    return x ^ x >> 31;
}

static uint64_t finish(const tc_hash_state *state, uint64_t salt) {
    uint64_t total = 0;
    for (int lane = 0; lane < TC_HASH_LANES; lane++)
        total += scramble(state->first[lane], lane) + scramble(state->second[lane], TC_HASH_LANES + lane);
    return scramble(total, salt);
}

// Enough independent registers to fill every pipeline, and few enough not to spill.
#ifdef TC_TARGET_neon
enum { CHAINS = 24 / UNROLL };
#else
enum { CHAINS = 12 / UNROLL };
#endif

static int64_t multiply_add(int64_t rounds) {
    static const volatile real unknown = 0.5;  // to the compiler
    real values[CHAINS * LANES];
    vf chains[CHAINS], factor = K(unknown);
    for (int i = 0; i < CHAINS * LANES; i++) values[i] = unknown;
    TC_UNROLL for (int i = 0; i < CHAINS; i++) chains[i] = v_load(values + i * LANES);
    for (int64_t round = 0; round < rounds; round++) {
        TC_UNROLL for (int i = 0; i < CHAINS; i++) chains[i] = v_muladd(chains[i], factor, factor);
    }
    TC_UNROLL for (int i = 0; i < CHAINS; i++) v_store(values + i * LANES, chains[i]);
    __asm__ volatile("" : : "r"(values) : "memory");
    return 2 * CHAINS * LANES * rounds;
}

static void sweep(char *bytes, ptrdiff_t count, int writes) {
    char seen[VECTOR_BYTES];
    vi total = KI(0);
    if (writes) {
        for (char *at = bytes; at < bytes + count; at += VECTOR_BYTES) i_store(at, i_not(i_load(at)));
    } else {
        for (char *at = bytes; at < bytes + count; at += VECTOR_BYTES) total = i_xor(total, i_load(at));
    }
    i_store(seen, total);
    __asm__ volatile("" : : "r"(seen) : "memory");
}

const struct tc_hash TC_FOR_DTYPE(tc_hash) = {absorb, finish, multiply_add, sweep};

// Dtypes: uint64
