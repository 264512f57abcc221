// Payne and Hanek's reduction of angles too large for a few terms of pi, in integer arithmetic.
typedef unsigned __int128 fixed;

// 64 bits of 1 / (2 pi), the first of which has weight 2**-(position + 1).
TC_INLINE uint64_t turn_bits(int position) {
    int index = (position + 64) / 64, shift = (position + 64) % 64;
    return (uint64_t)(((fixed)TURN_BITS[index] << 64 | TURN_BITS[index + 1]) >> (64 - shift));
}

// The fractional part of angle / (2 pi), in units of 2**-128. The angle is finite and above 1.
TC_INLINE fixed fraction_of_turn(double angle) {
    uint64_t bits;
    memcpy(&bits, &angle, sizeof bits);
    uint64_t mantissa = (bits << 12 >> 12) | (uint64_t)1 << 52;
    int exponent = (int)(bits >> 52) - 1075;
    return ((fixed)(mantissa * turn_bits(exponent)) << 64) + (fixed)mantissa * turn_bits(exponent + 64)
           + ((fixed)mantissa * turn_bits(exponent + 128) >> 64);
}

typedef struct { real hi, lo; word count; } lane_angle;

// angle + quarters * pi/2 = count * period + hi + lo, where the period is 2 pi / 2**halvings.
TC_OUTLINE lane_angle reduce_lane(real angle, int quarters, int halvings) {
    fixed turn = fraction_of_turn((double)angle) + ((fixed)quarters << 126), rest = turn << halvings;
    int negative = (int)(rest >> 127);
    if (negative) rest = -rest;
    uint64_t upper = (uint64_t)(rest >> 64), lower = (uint64_t)rest;
    fixed radians = (fixed)upper * QUARTER_PI_BITS[0] + ((fixed)upper * QUARTER_PI_BITS[1] >> 64)
                    + ((fixed)lower * QUARTER_PI_BITS[0] >> 64);

    // Three pieces that doubles hold exactly.
    const uint64_t piece = ((uint64_t)1 << 43) - 1;
    double unit = (negative ? -0x1p-125 : 0x1p-125) / (1 << halvings);
    double a = (double)(int64_t)(radians >> 86) * 0x1p86 * unit;
    double b = (double)(int64_t)((uint64_t)(radians >> 43) & piece) * 0x1p43 * unit;
    double c = (double)(int64_t)((uint64_t)radians & piece) * unit;
    double sum = a + b, error = ((a - sum) + b) + c;
    real hi = (real)(sum + error);
    lane_angle reduced = {hi, (real)((sum - (double)hi) + error),
                          (word)(turn >> (128 - halvings)) + (word)negative};
    return reduced;
}

// Up to here, three terms of pi leave the reduced angle accurate.
#define ANGLE_ORDINARY BY_WIDTH(0x1p16, 0x1p24)

// Only as many low bits of `count` are meaningful as count the periods of one turn.
typedef struct { wide rest; vi count; } reduced_angle;

#if TC_BITS == 32 && LANES > 1 && !defined(NATIVE_LACKS_FMA)
// Up to here, two doubles of pi give what `reduce_lane` does, in a loop that the compiler vectorises.
#define ANGLE_MIDDLING 0x1p40
// Above this the first count may be off by one, which the rest then shows.
#define COUNT_CERTAIN 0x1p24

TC_INLINE reduced_angle reduce_in_doubles(vf angle, reduced_angle reduced, int quarters, int halvings, int checks_count) {
    const double unit = 0x1p-50 / (1 << halvings), rounder = 0x1.8p52, offset = quarters * 0.25 * (1 << halvings);
    const double period = (double)(QUARTER_PI_BITS[0] >> 11) * unit, inverse = 1 / period;
    const double period_lo = (double)(QUARTER_PI_BITS[0] << 53 | QUARTER_PI_BITS[1] >> 11) * 0x1p-64 * unit;
    real angles[LANES], hi[LANES], lo[LANES];
    word counts[LANES];
    v_store(angles, angle);
    TC_KEEP_LOOP
    for (int lane = 0; lane < LANES; lane++) {
        double x = angles[lane], rounded = __builtin_fma(x, inverse, offset) + rounder, n = offset - (rounded - rounder);
        if (checks_count) rounded += __builtin_fma(n, period_lo, __builtin_fma(n, period, x)) * inverse;
        n = offset - (rounded - rounder);
        double rest = __builtin_fma(n, period, x);
        uint64_t bits;
        memcpy(&bits, &rounded, sizeof bits);
        hi[lane] = (real)__builtin_fma(n, period_lo, rest), counts[lane] = (word)bits;
        lo[lane] = (real)__builtin_fma(n, period_lo, rest - hi[lane]);
    }
    vm large = v_gt(angle, K(ANGLE_ORDINARY));
    reduced_angle result = {wide_select(large, wide_of(v_load(hi), v_load(lo)), reduced.rest), i_select(large, i_load(counts), reduced.count)};
    return result;
}
#else
#define ANGLE_MIDDLING ANGLE_ORDINARY
#endif

TC_OUTLINE reduced_angle reduce_huge_lanes(vf angle, reduced_angle reduced, int quarters, int halvings) {
    real angles[LANES], hi[LANES], lo[LANES];
    word counts[LANES];
    v_store(angles, angle), v_store(hi, reduced.rest.hi), v_store(lo, reduced.rest.lo);
    i_store(counts, reduced.count);
    for (int lane = 0; lane < LANES; lane++) {
        if (!(angles[lane] > (real)ANGLE_MIDDLING && angles[lane] <= (real)REAL_MAX)) continue;
        lane_angle exact = reduce_lane(angles[lane], quarters, halvings);
        hi[lane] = exact.hi, lo[lane] = exact.lo, counts[lane] = exact.count;
    }
    reduced_angle result = {wide_of(v_load(hi), v_load(lo)), i_load(counts)};
    return result;
}

// Redoes the lanes of `reduced` whose angle is large. An infinite one gives NaN.
TC_INLINE reduced_angle reduce_large_lanes(vf angle, reduced_angle reduced, int quarters, int halvings) {
#ifdef COUNT_CERTAIN
    if (!m_any(v_gt(angle, K(COUNT_CERTAIN)))) return reduce_in_doubles(angle, reduced, quarters, halvings, 0);
    reduced = reduce_in_doubles(angle, reduced, quarters, halvings, 1);
#endif
    return m_any(v_gt(angle, K(ANGLE_MIDDLING))) ? reduce_huge_lanes(angle, reduced, quarters, halvings) : reduced;
}
