"""Write `math/constants.h`: every constant and polynomial of the vector math.

Run `make constants` after a change here. Changed coefficients change the library's bits.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import mpmath as mp
from minimax import Real, fit, round_to  # type: ignore[import-not-found]

mp.mp.prec = 300
HEADER = Path(__file__).parents[1] / "math" / "constants.h"


class Polynomial(NamedTuple):
    name: str
    counts: tuple[int, int]  # coefficients in float32 and in float64
    interval: tuple[Real, Real]
    function: Callable[[Real], Real]
    weight: Callable[[Real], Real]  # turns its error into the relative error of the result
    wide_constant: bool = False  # the table starts with the rounding error of the constant term


def odd_series(
    name: str, counts: tuple[int, int], limit: Real, function: Callable[[Real], Real]
) -> Polynomial:
    """Describe P in ``function(x) = x + x**3 * P(x**2)``, for x up to `limit`."""
    return Polynomial(
        name,
        counts,
        (0, limit**2),
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
    )


def scaled_tail(a: Real) -> Real:
    return mp.ncdf(-a) * mp.exp(a * a / 2)


def polynomials(c: dict[str, Real]) -> Iterator[Polynomial]:
    r = mp.ln2 / 2 * 1.001
    yield Polynomial(
        "EXP_POLY", (5, 10), (-r, r), lambda x: (mp.expm1(x) - x) / x**2, lambda x: x**2 / mp.exp(x)
    )
    yield Polynomial(
        "TANH_POLY",
        (5, 10),
        (-r / 2, r / 2),
        lambda x: (mp.expm1(2 * x) / 2 - x) / x**2,
        lambda x: 2 * x**2 / abs(mp.expm1(2 * x)),
    )

    def atanh_series(z: Real) -> Real:
        return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z

    squares = (0, (3 - 2 * mp.sqrt(2)) ** 2)
    yield Polynomial("LOG_POLY", (3, 7), squares, atanh_series, lambda z: z / 2)
    yield Polynomial(
        "WIDE_LOG_POLY",
        (3, 7),
        squares,
        lambda z: (atanh_series(z) - mp.mpf(2) / 3) / z,
        lambda z: z * z / 2,
    )
    cube_range = (mp.sqrt(2) / 4, mp.sqrt(8))
    yield Polynomial("CBRT_POLY", (4, 7), cube_range, mp.cbrt, lambda m: 1 / mp.cbrt(m))

    # The multiple of pi is picked with a rounded 1 / pi, so the rest may overshoot.
    yield odd_series("SIN_POLY", (4, 8), mp.pi / 2 + c["overshoot"], mp.sin)
    yield odd_series("TAN_POLY", (7, 15), mp.pi / 4 + c["overshoot"], mp.tan)
    eighth = mp.pi / 4 + c["overshoot"]
    yield odd_series("NEAR_SIN_POLY", (4, 7), eighth, mp.sin)
    yield Polynomial(
        "NEAR_COS_POLY",
        (3, 6),
        (0, eighth**2),
        lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2,
        lambda z: z**2 / mp.cos(mp.sqrt(z)),
    )
    yield odd_series("ASIN_POLY", (5, 12), mp.mpf(0.5), mp.asin)
    yield odd_series("ATAN_POLY", (9, 20), mp.mpf(1), mp.atan)

    yield Polynomial(
        "ERF_NEAR_POLY",
        (7, 12),
        (0, 1),
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
        lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
    )
    centre = c["ERF_FAR_CENTRE"]
    yield Polynomial(
        "ERF_FAR_POLY",
        (9, 20),
        (1 - centre, c["ERF_SATURATED"] - centre),
        lambda t: mp.erfc(t + centre) ** 0.25,
        lambda t: 4 * mp.erfc(t + centre) ** 0.75,
    )

    end, pole = c["TAIL_SATURATED"], c["TAIL_POLE"]

    def tail(t: Real) -> Real:
        return scaled_tail(pole / (t + 0.5) - pole) / (t + 0.5)

    interval = (pole / (end + pole) - 0.5, 0.5)
    yield Polynomial("TAIL_POLY", (11, 24), interval, tail, lambda t: 1 / tail(t), True)

    def gelu_slope(t: Real) -> Real:
        q = t + 0.5
        a = c["GELU_POLE"] * q / (1 - q)
        return mp.log(a * scaled_tail(a) / q) / q

    interval = (-0.5, end / (end + c["GELU_POLE"]) - 0.5)
    yield Polynomial("GELU_POLY", (10, 27), interval, gelu_slope, lambda t: t + 0.5)


def constants(bits: int) -> dict[str, Real]:
    """Return the constants for a type with `bits` significant bits; lower case ones stay here."""
    single = bits == 24

    def pieces(value: Real, names: str, first_bits: int = bits) -> dict[str, Real]:
        split = {}
        for index, name in enumerate(names.split()):
            split[name] = round_to(value, bits if index else first_bits)
            value -= split[name]
        return split

    short = 15 if single else 42  # leaves room for an exact product with any exponent
    selu_scale = mp.mpf("1.0507009873554804934193349852946")
    selu_alpha = mp.mpf("1.6732632423543772848170429916717")
    return {
        **pieces(+mp.ln2, "LN2 LN2_REST"),
        **pieces(+mp.ln2, "LN2_HI LN2_LO", short),
        **pieces(mp.log10(2), "LOG10_2_HI LOG10_2_LO", short),
        **pieces(1 / mp.ln2, "LOG2_E LOG2_E_LO"),
        **pieces(1 / mp.ln10, "LOG10_E LOG10_E_LO"),
        **pieces(mp.sqrt(0.5), "SQRT_HALF SQRT_HALF_LO"),
        **pieces(mp.mpf(2) / 3, "TWO_THIRDS TWO_THIRDS_LO"),
        **pieces(+mp.pi, "PI_1 PI_2 PI_3"),
        "INVERSE_PI": 1 / mp.pi,
        "RADIANS_PER_DEGREE": mp.pi / 180,
        "DEGREES_PER_RADIAN": 180 / mp.pi,
        "SELU_SCALE": selu_scale,
        "SELU_SCALE_ALPHA": selu_scale * selu_alpha,
        "GELU_TANH_LINEAR": mp.sqrt(8 / mp.pi),
        "GELU_TANH_CUBIC": mp.sqrt(8 / mp.pi) * mp.mpf("0.044715"),
        "ERF_FAR_CENTRE": mp.mpf(1),
        "ERF_SATURATED": mp.mpf(4 if single else 6),
        "TAIL_SATURATED": mp.mpf(14.75 if single else 39),
        "TAIL_POLE": mp.mpf(4),
        "GELU_POLE": mp.mpf(2),
        "overshoot": mp.mpf(0.008 if single else 1e-8),
    }


def literal(value: Real) -> str:
    mantissa, exponent = float(value).hex().split("p")
    return f"{mantissa.rstrip('0').rstrip('.')}p{exponent}"


def table(declaration: str, entries: list[str]) -> Iterator[str]:
    yield f"TC_TABLE {declaration}[] = {{"
    for start in range(0, len(entries), 4):
        yield "    " + ", ".join(entries[start : start + 4]) + ","
    yield "};"


def fitted_tables(bits: int) -> Iterator[str]:
    for p in polynomials(constants(bits)):
        count = p.counts[bits != 24]
        coefficients, error = fit(p.function, p.weight, p.interval, count, bits, p.wide_constant)
        if p.wide_constant:
            rounded = round_to(coefficients[0], bits)
            coefficients[:1] = [round_to(coefficients[0] - rounded, bits), rounded]
        yield f"// Adds a relative error of 2**{float(mp.log(error, 2)):.1f}."
        yield from table(f"real {p.name}", [literal(value) for value in coefficients])


def binary_expansion(value: Real, words: int) -> list[str]:
    digits = f"{int(mp.ldexp(value, 64 * words)):0{16 * words}x}"
    return [f"0x{digits[start : start + 16]}" for start in range(0, len(digits), 16)]


def header_lines() -> Iterator[str]:
    yield "// Written by tools/fit_constants.py; change that, not this."
    single, double = constants(24), constants(53)
    for name in filter(str.isupper, single):
        values = literal(round_to(single[name], 24)), literal(round_to(double[name], 53))
        yield f"#define {name} BY_WIDTH({values[0]}, {values[1]})"
    yield "\n#if TC_BITS == 32"
    yield from fitted_tables(24)
    yield "#else"
    yield from fitted_tables(53)
    yield "#endif\n"
    with mp.workprec(1500):
        yield "// The bits of 1 / (2 pi), after one word of zeros, and of pi / 4."
        yield from table("uint64_t TURN_BITS", binary_expansion(mp.ldexp(1 / mp.pi, -65), 20))
        yield from table("uint64_t QUARTER_PI_BITS", binary_expansion(mp.pi / 4, 2))


if __name__ == "__main__":
    HEADER.write_text("\n".join(header_lines()) + "\n")
