"""The table of elementwise operations.

Kernel lists, public functions, stubs, tests and docs all derive from these rows. The build
loads this file on its own, so it imports nothing from the package.
"""

from typing import Literal, NamedTuple

REAL = ("float32", "float64")
WORD = ("int32", "uint32")
INTEGER = (*WORD, "int64")
NUMBER = (*REAL, *INTEGER)
BOOL = ("bool",)

# Floating-point errors, numbered as NumPy's are.
DIVIDE, OVER, UNDER, INVALID = 1, 2, 4, 8
RANGE = OVER | UNDER

# How the arguments' dtypes choose a kernel; `_ops/elementwise/promotion.py` has one function for each.
Promotion = Literal[
    "numpy", "scipy", "real", "tuned", "common", "logical", "select", "word", "shift"
]


class Op(NamedTuple):
    """One elementwise operation. Its kernel body is `op_<name>` in `csrc/math`."""

    name: str
    arguments: str  # separated by spaces
    doc: str
    dtypes: tuple[str, ...] = REAL  # one kernel for each
    promotion: Promotion = "numpy"
    ulp: float = 0  # the documented error bound; 0 is exact or correctly rounded
    cost: float = 0.1  # rough ns per 4 bytes on one AVX2 core; decides when threads pay
    domain: tuple[float, float] = (-100.0, 100.0)  # where dense test samples are drawn
    result: Literal["same", "bool", "unsigned"] = "same"
    home: Literal["tc", "integer", "private"] = "tc"  # a private one has a wrapper or a parent
    aliases: tuple[str, ...] = ()
    uniform: str | None = None  # the row that takes over when the last argument is a scalar
    errors: int = DIVIDE | RANGE | INVALID  # those that floating-point arguments can cause
    integer_errors: int = 0
    flops: tuple[int, int] = (1, 1)  # in 32 and 64 bits, counted in its body on ordinary arguments
    exact_flags: bool = False  # it is one IEEE operation, so the hardware's flags are its errors

    @property
    def arity(self) -> int:
        return len(self.arguments.split())

    @property
    def public_name(self) -> str:
        return self.name.removesuffix("_tanh").removesuffix("_uniform")

    @property
    def numpy_func(self) -> str | None:
        """The name of the NumPy ufunc whose dtype rules this follows, and its fallback."""
        return self.name if self.promotion in ("numpy", "logical") else None

    def possible_errors(self, dtype: str) -> int:
        if dtype not in REAL:
            return self.integer_errors
        return 0 if self.result == "bool" else self.errors

    def signature(self, dtype: str) -> tuple[str, ...]:
        """Return the dtypes of the arguments, then of the result, of the kernel for `dtype`."""
        inputs = [dtype] * self.arity
        if self.promotion == "select":
            inputs[0] = "bool"
        return (*inputs, {"same": dtype, "bool": "bool", "unsigned": "uint32"}[self.result])


_UNIT = (-1.0, 1.0)
_NEAR = (-10.0, 10.0)
_POSITIVE = (0.0, 100.0)

# fmt: off
SECTIONS: dict[str, tuple[Op, ...]] = {
    "Arithmetic": (
        Op("add", "x1 x2", "Add the arguments.", NUMBER, exact_flags=True),
        Op("subtract", "x1 x2", "Subtract `x2` from `x1`.", NUMBER, exact_flags=True),
        Op("multiply", "x1 x2", "Multiply the arguments.", NUMBER, exact_flags=True),
        Op("divide", "x1 x2", "Divide `x1` by `x2`.", cost=0.15, aliases=("true_divide",), exact_flags=True),
        Op("floor_divide", "x1 x2", "Divide and round toward minus infinity.", NUMBER, cost=1, integer_errors=DIVIDE | OVER, flops=(10, 10)),
        Op("remainder", "x1 x2", "The remainder of `floor_divide`, with the sign of `x2`.", NUMBER, cost=1, aliases=("mod",), errors=UNDER | INVALID, integer_errors=DIVIDE, flops=(4, 4)),
        Op("negative", "x", "Flip the sign.", NUMBER, errors=0),
        Op("abs", "x", "The absolute value.", NUMBER, aliases=("absolute",), errors=0),
        Op("sign", "x", "-1, 0 or 1, by the sign; NaN for NaN.", NUMBER, errors=0),
        Op("copysign", "x1 x2", "The magnitude of `x1` with the sign of `x2`.", errors=0),
        Op("square", "x", "Multiply each element by itself.", NUMBER, exact_flags=True),
        Op("sqrt", "x", "The square root.", cost=0.2, domain=_POSITIVE, exact_flags=True),
        Op("cbrt", "x", "The cube root.", ulp=1, cost=0.6, errors=UNDER, flops=(36, 42)),
        Op("reciprocal", "x", "One divided by `x`.", cost=0.15, exact_flags=True),
        Op("power", "x1 x2", "Raise `x1` to the power `x2`.", NUMBER, ulp=2, cost=1.5, domain=(0.0, 12.0), uniform="power_uniform", flops=(103, 121)),
        Op("power_uniform", "x1 x2", "`power` with one exponent for all elements.", REAL, "real", ulp=2, cost=0.2, home="private", flops=(2, 2)),
        Op("minimum", "x1 x2", "The smaller argument; NaN if either is NaN.", NUMBER, errors=0),
        Op("maximum", "x1 x2", "The larger argument; NaN if either is NaN.", NUMBER, errors=0),
        Op("fmin", "x1 x2", "The smaller argument, ignoring a NaN.", NUMBER, errors=0),
        Op("fmax", "x1 x2", "The larger argument, ignoring a NaN.", NUMBER, errors=0),
        Op("clip", "a a_min a_max", "Limit `a` to an interval.", NUMBER, home="private", errors=0, flops=(2, 2)),
        Op("where", "condition x y", "`x` where `condition` holds, else `y`.", NUMBER, "select", home="private", errors=0),
        Op("floor", "x", "Round toward minus infinity.", errors=0),
        Op("ceil", "x", "Round toward plus infinity.", errors=0),
        Op("rint", "x", "Round to the nearest integer, ties to even.", errors=0),
        Op("round_scaled", "a scale", "Round to a multiple of ``1 / scale``, or of ``-scale`` if that is positive.", REAL, "tuned", cost=0.2, home="private", errors=RANGE, flops=(3, 3)),
        Op("trunc", "x", "Round toward zero.", errors=0),
        Op("radians", "x", "Convert degrees to radians.", ulp=2, aliases=("deg2rad",), exact_flags=True),
        Op("degrees", "x", "Convert radians to degrees.", ulp=2, aliases=("rad2deg",), exact_flags=True),
        Op("fma", "a b c", "``a * b + c`` with a single rounding.", (*NUMBER, "uint64"), "common", exact_flags=True, flops=(2, 2)),
        Op("lerp", "a b t", "``a + t * (b - a)``, exactly `a` at 0 and `b` at 1.", REAL, "real", ulp=2, cost=0.2, flops=(4, 4)),
    ),
    "Exponentials and logarithms": (
        Op("exp", "x", "The exponential.", ulp=1, cost=0.25, errors=RANGE, flops=(20, 30)),
        Op("exp2", "x", "Two to the power `x`.", ulp=2, cost=0.25, errors=RANGE, flops=(27, 37)),
        Op("expm1", "x", "``exp(x) - 1``, accurate near zero.", ulp=2, cost=0.4, domain=_NEAR, errors=RANGE, flops=(45, 55)),
        Op("log", "x", "The natural logarithm.", ulp=1, cost=0.3, domain=_POSITIVE, errors=DIVIDE | UNDER | INVALID, flops=(18, 26)),
        Op("log2", "x", "The base-2 logarithm.", ulp=2, cost=0.35, domain=_POSITIVE, errors=DIVIDE | UNDER | INVALID, flops=(21, 29)),
        Op("log10", "x", "The base-10 logarithm.", ulp=2, cost=0.35, domain=_POSITIVE, errors=DIVIDE | UNDER | INVALID, flops=(23, 31)),
        Op("log1p", "x", "``log(1 + x)``, accurate near zero.", ulp=2, cost=0.5, domain=(-1.0, 4.0), errors=DIVIDE | UNDER | INVALID, flops=(26, 34)),
        Op("logaddexp", "x1 x2", "``log(exp(x1) + exp(x2))`` without overflow.", ulp=2, cost=1.2, domain=_NEAR, flops=(131, 149)),
    ),
    "Trigonometric and hyperbolic functions": (
        Op("sin", "x", "The sine of an angle in radians.", ulp=2, cost=0.3, errors=UNDER | INVALID, flops=(21, 29)),
        Op("cos", "x", "The cosine of an angle in radians.", ulp=2, cost=0.3, errors=UNDER | INVALID, flops=(23, 31)),
        Op("tan", "x", "The tangent of an angle in radians.", ulp=2, cost=0.7, errors=UNDER | INVALID, flops=(50, 66)),
        Op("arcsin", "x", "The inverse sine.", ulp=2, cost=0.6, domain=_UNIT, errors=UNDER | INVALID, flops=(31, 45)),
        Op("arccos", "x", "The inverse cosine.", ulp=2, cost=0.6, domain=_UNIT, errors=UNDER | INVALID, flops=(31, 45)),
        Op("arctan", "x", "The inverse tangent.", ulp=2, cost=0.6, domain=_NEAR, errors=UNDER, flops=(32, 54)),
        Op("arctan2", "x1 x2", "The angle of the point with ordinate `x1` and abscissa `x2`.", ulp=2, cost=0.8, errors=UNDER, flops=(32, 54)),
        Op("hypot", "x1 x2", "``sqrt(x1**2 + x2**2)`` without overflow or underflow.", ulp=2, cost=0.3, errors=RANGE, flops=(6, 6)),
        Op("sinh", "x", "The hyperbolic sine.", ulp=2, cost=0.5, domain=_NEAR, errors=RANGE, flops=(60, 70)),
        Op("cosh", "x", "The hyperbolic cosine.", ulp=2, cost=0.5, domain=_NEAR, errors=RANGE, flops=(60, 70)),
        Op("tanh", "x", "The hyperbolic tangent.", ulp=2, cost=0.3, domain=(-5.0, 5.0), errors=UNDER, flops=(29, 41)),
        Op("arcsinh", "x", "The inverse hyperbolic sine.", ulp=2, cost=1, domain=_NEAR, errors=UNDER, flops=(48, 56)),
        Op("arccosh", "x", "The inverse hyperbolic cosine.", ulp=2, cost=1, domain=(1.0, 10.0), errors=UNDER | INVALID, flops=(48, 56)),
        Op("arctanh", "x", "The inverse hyperbolic tangent.", ulp=2, cost=0.8, domain=_UNIT, errors=DIVIDE | UNDER | INVALID, flops=(35, 43)),
    ),
    "Special functions": (
        Op("erf", "x", "The error function.", REAL, "scipy", ulp=2, cost=0.4, domain=(-6.0, 6.0), errors=UNDER, flops=(36, 68)),
        Op("erfc", "x", "``1 - erf(x)``, accurate in the tail.", REAL, "scipy", ulp=4, cost=0.8, domain=(-6.0, 28.0), errors=UNDER, flops=(138, 174)),
        Op("ndtr", "x", "The standard normal distribution function.", REAL, "scipy", ulp=2, cost=0.8, domain=(-39.0, 9.0), errors=UNDER, flops=(133, 169)),
        Op("expit", "x", "The logistic function, ``1 / (1 + exp(-x))``.", REAL, "scipy", ulp=2, cost=0.3, domain=(-40.0, 40.0), errors=UNDER, flops=(25, 35)),
    ),
    "Activations": (
        Op("relu", "x", "``maximum(x, 0)``.", (*NUMBER, "uint64"), "common", errors=0),
        Op("leaky_relu", "x negative_slope", "`x` where positive, else a multiple of it.", REAL, "tuned", ulp=2, home="private", flops=(2, 2)),
        Op("elu", "x alpha", "`x` where positive, else ``alpha * expm1(x)``.", REAL, "tuned", ulp=4, cost=0.4, domain=_NEAR, home="private", flops=(23, 33)),
        Op("selu", "x", "The self-normalising `elu`, with scale 1.0507 and alpha 1.6733.", REAL, "real", ulp=4, cost=0.4, domain=_NEAR, errors=RANGE, flops=(24, 34)),
        Op("sigmoid", "x", "The logistic function, ``1 / (1 + exp(-x))``.", REAL, "real", ulp=2, cost=0.3, domain=(-40.0, 40.0), errors=UNDER, flops=(25, 35)),
        Op("swish", "x", "``x * sigmoid(x)``.", REAL, "real", ulp=4, cost=0.3, domain=(-40.0, 40.0), aliases=("silu",), errors=UNDER, flops=(25, 35)),
        Op("hardswish", "x", "``x * clip(x + 3, 0, 6) / 6``.", REAL, "real", ulp=4, cost=0.15, domain=(-4.0, 4.0), errors=UNDER, flops=(5, 5)),
        Op("mish", "x", "``x * tanh(softplus(x))``.", REAL, "real", ulp=8, cost=0.5, domain=(-20.0, 20.0), errors=UNDER, flops=(27, 37)),
        Op("softplus", "x", "``log(1 + exp(x))``.", REAL, "real", ulp=4, cost=0.7, domain=(-40.0, 40.0), errors=UNDER, flops=(44, 62)),
        Op("gelu", "x", "``x * ndtr(x)``.", REAL, "real", ulp=4, cost=0.6, domain=(-15.0, 8.0), home="private", errors=UNDER, flops=(52, 96)),
        Op("gelu_tanh", "x", "The tanh approximation of `gelu`.", REAL, "real", ulp=4, cost=0.4, domain=_NEAR, home="private", errors=UNDER, flops=(29, 39)),
        Op("swiglu", "gate up", "``swish(gate) * up``, the gated unit of a feed-forward block.", REAL, "real", ulp=4, cost=0.35, domain=(-40.0, 40.0), home="private", flops=(26, 36)),
    ),
    "Comparisons and logic": (
        Op("equal", "x1 x2", "Test ``x1 == x2``.", NUMBER, result="bool"),
        Op("not_equal", "x1 x2", "Test ``x1 != x2``.", NUMBER, result="bool"),
        Op("less", "x1 x2", "Test ``x1 < x2``.", NUMBER, result="bool"),
        Op("less_equal", "x1 x2", "Test ``x1 <= x2``.", NUMBER, result="bool"),
        Op("greater", "x1 x2", "Test ``x1 > x2``.", NUMBER, result="bool"),
        Op("greater_equal", "x1 x2", "Test ``x1 >= x2``.", NUMBER, result="bool"),
        Op("isnan", "x", "Test for NaN.", result="bool"),
        Op("isinf", "x", "Test for an infinity of either sign.", result="bool"),
        Op("isfinite", "x", "Test for neither an infinity nor NaN.", result="bool"),
        Op("logical_and", "x1 x2", "True where both arguments are nonzero.", BOOL, "logical"),
        Op("logical_or", "x1 x2", "True where either argument is nonzero.", BOOL, "logical"),
        Op("logical_not", "x", "True where `x` is zero.", BOOL, "logical"),
    ),
    "Bits": (
        Op("bitwise_and", "x1 x2", "The bits set in both arguments.", INTEGER + BOOL),
        Op("bitwise_or", "x1 x2", "The bits set in either argument.", INTEGER + BOOL),
        Op("bitwise_xor", "x1 x2", "The bits set in exactly one argument.", INTEGER + BOOL),
        Op("invert", "x", "Flip every bit.", INTEGER + BOOL),
        Op("left_shift", "x1 x2", "Shift left; a count outside the width gives 0.", INTEGER),
        Op("right_shift", "x1 x2", "Shift right; a count outside the width leaves only the sign.", INTEGER),
    ),
    "32-bit integers": (
        Op("div_total", "x1 x2", "Divide toward zero; ``x / 0`` is 0 for int32 and 0xFFFFFFFF for uint32.", WORD, "word", cost=0.5, home="integer"),
        Op("rem_total", "x1 x2", "The remainder of `div_total`; ``x % 0`` is 0.", WORD, "word", cost=0.5, home="integer"),
        Op("shl_masked", "x count", "Shift left by ``count & 31``.", WORD, "shift", home="integer"),
        Op("shr_masked", "x count", "Shift right by ``count & 31``, keeping the sign of an int32.", WORD, "shift", home="integer"),
        Op("rotate_left", "x count", "Rotate left by ``count & 31``.", WORD, "shift", home="integer"),
        Op("rotate_right", "x count", "Rotate right by ``count & 31``.", WORD, "shift", home="integer"),
        Op("popcount", "x", "Count the set bits.", WORD, "word", cost=0.2, home="integer"),
        Op("clz", "x", "Count the leading zero bits; 32 for zero.", WORD, "word", cost=0.2, home="integer"),
        Op("ctz", "x", "Count the trailing zero bits; 32 for zero.", WORD, "word", cost=0.2, home="integer"),
        Op("reverse_bits", "x", "Reverse the order of the 32 bits.", WORD, "word", cost=0.2, home="integer"),
        Op("mulhi", "x1 x2", "The upper half of the 64-bit product.", WORD, "word", home="integer"),
        Op("abs_diff", "x1 x2", "The distance between the arguments, as uint32.", WORD, "word", result="unsigned", home="integer"),
        Op("saturating_add", "x1 x2", "Add, stopping at the dtype's limits.", WORD, "word", home="integer"),
        Op("saturating_sub", "x1 x2", "Subtract, stopping at the dtype's limits.", WORD, "word", home="integer"),
    ),
}
# fmt: on

OPS: dict[str, Op] = {op.name: op for section in SECTIONS.values() for op in section}
ROWS = tuple(OPS.values())  # as the kernels number them
