"""The table of elementwise operations.

Kernel lists, public functions, stubs, tests and docs all derive from these rows. The build
loads this file on its own, so it imports nothing from the package.
"""

from typing import Literal, NamedTuple

REAL = ("float32", "float64")
FLOAT = (*REAL, "float16")
WORD = ("int32", "uint32")
INTEGER = (*WORD, "int64", "uint64", "int8", "uint8", "int16", "uint16")
NUMBER = (*FLOAT, *INTEGER)
COMPLEX = ("complex64", "complex128")
BOOL = ("bool",)

# Floating-point errors, numbered as NumPy's are.
DIVIDE, OVER, UNDER, INVALID = 1, 2, 4, 8
RANGE = OVER | UNDER

# How the arguments' dtypes choose a kernel; `_ops/elementwise/promotion.py` has one function for each.
Promotion = Literal[
    "numpy", "scipy", "real", "tuned", "common", "logical", "select", "word", "shift", "angle"
]


class OnComplex(NamedTuple):
    """What differs for complex numbers, whose kernel body is `complex_<name>` in `math/complex.h`."""

    ulp: float = 0  # in each part; 0 is exact, or rounded at the same steps as NumPy's
    cost: float = 0.1
    errors: int = 0
    by_parts: bool = False  # it does the same to both parts
    selects: bool = False  # it chooses special results, so its flags are not exactly its errors


_EXACT = OnComplex()
_SUM = OnComplex(errors=OVER | INVALID, by_parts=True)
_PRODUCT = OnComplex(cost=0.15, errors=RANGE | INVALID)


def _selecting(cost: float, ulp: float = 0) -> OnComplex:
    return OnComplex(ulp, cost, DIVIDE | RANGE | INVALID, selects=True)


class Op(NamedTuple):
    """One elementwise operation. Its kernel body is `op_<name>` in `csrc/math`."""

    name: str
    arguments: str  # separated by spaces
    doc: str
    real_dtypes: tuple[str, ...] = FLOAT  # one kernel for each
    promotion: Promotion = "numpy"
    ulp: float = 0  # the documented error bound; 0 is exact or correctly rounded
    cost: float = 0.1  # rough ns per 4 bytes on one AVX2 core; decides when threads pay
    domain: tuple[float, float] = (-100.0, 100.0)  # where dense test samples are drawn
    result: Literal["same", "bool", "unsigned", "real"] = "same"
    home: Literal["tc", "integer", "private"] = "tc"  # a private one has a wrapper or a parent
    aliases: tuple[str, ...] = ()
    uniform: str | None = None  # the row that takes over when the last argument is a scalar
    errors: int = DIVIDE | RANGE | INVALID  # those that floating-point arguments can cause
    integer_errors: int = 0
    flops: tuple[int, int] = (1, 1)  # in 32 and 64 bits, counted in its body on ordinary arguments
    exact_flags: bool = False  # it is one IEEE operation, so the hardware's flags are its errors
    on_complex: OnComplex | None = None  # if it has kernels for complex numbers
    chooses: bool = False  # it returns one of its two arguments
    has_exponent: bool = False  # its last argument is one, and may not be a negative integer
    operator: Literal["arithmetic", "division", "comparison", "bitwise"] | None = None  # in pandas

    @property
    def dtypes(self) -> tuple[str, ...]:
        return self.real_dtypes + COMPLEX * (self.on_complex is not None)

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
        if dtype in COMPLEX and self.on_complex:
            return self.on_complex.errors
        if dtype not in FLOAT:
            return self.integer_errors
        if self.result == "bool" or not self.errors:
            return 0
        return self.errors | RANGE * (dtype == "float16")

    def has_exact_flags(self, dtype: str) -> bool:
        """Whether the flags that the kernel sets, among its possible errors, are its errors."""
        if dtype in COMPLEX and self.on_complex:
            return self.exact_flags and not self.on_complex.selects
        return dtype not in FLOAT or (self.exact_flags and dtype in REAL)

    def cost_in(self, dtype: str) -> float:
        if dtype in COMPLEX and self.on_complex:
            return self.on_complex.cost
        return 2 * (self.cost + 0.1) if dtype == "float16" else self.cost

    def reverses(self, dtype: str) -> bool:
        """Whether the body gets its arguments in reverse: of equal zeros, float16 keeps the first."""
        return self.chooses and dtype == "float16"

    def signature(self, dtype: str) -> tuple[str, ...]:
        """Return the dtypes of the arguments, then of the result, of the kernel for `dtype`."""
        inputs = [dtype] * self.arity
        if self.promotion == "select":
            inputs[0] = "bool"
        real = dict(zip(COMPLEX, REAL, strict=True)).get(dtype, dtype)
        results = {"same": dtype, "bool": "bool", "unsigned": "uint32", "real": real}
        return (*inputs, results[self.result])


_UNIT = (-1.0, 1.0)
_NEAR = (-10.0, 10.0)
_POSITIVE = (0.0, 100.0)

# fmt: off
SECTIONS: dict[str, tuple[Op, ...]] = {
    "Arithmetic": (
        Op("add", "x1 x2", "Add the arguments.", NUMBER + BOOL, exact_flags=True, on_complex=_SUM, operator="arithmetic"),
        Op("subtract", "x1 x2", "Subtract `x2` from `x1`.", NUMBER, exact_flags=True, on_complex=_SUM, operator="arithmetic"),
        Op("multiply", "x1 x2", "Multiply the arguments.", NUMBER + BOOL, exact_flags=True, on_complex=_PRODUCT, operator="arithmetic"),
        Op("divide", "x1 x2", "Divide `x1` by `x2`.", cost=0.15, aliases=("true_divide",), exact_flags=True, on_complex=_selecting(0.25), operator="arithmetic"),
        Op("floor_divide", "x1 x2", "Divide and round toward minus infinity.", NUMBER, cost=1, integer_errors=DIVIDE | OVER, flops=(10, 10), operator="division"),
        Op("remainder", "x1 x2", "The remainder of `floor_divide`, with the sign of `x2`.", NUMBER, cost=1, aliases=("mod",), errors=UNDER | INVALID, integer_errors=DIVIDE, flops=(4, 4), operator="division"),
        Op("negative", "x", "Flip the sign.", NUMBER, errors=0, on_complex=OnComplex(by_parts=True), operator="arithmetic"),
        Op("abs", "x", "The absolute value.", NUMBER + BOOL, aliases=("absolute",), errors=0, result="real", on_complex=OnComplex(2, 0.15, RANGE), operator="arithmetic"),
        Op("sign", "x", "-1, 0 or 1, by the sign; NaN for NaN.", NUMBER, errors=0),
        Op("copysign", "x1 x2", "The magnitude of `x1` with the sign of `x2`.", errors=0),
        Op("square", "x", "Multiply each element by itself.", NUMBER, exact_flags=True, on_complex=_PRODUCT),
        Op("sqrt", "x", "The square root.", cost=0.2, domain=_POSITIVE, exact_flags=True, on_complex=_selecting(0.4, ulp=3)),
        Op("cbrt", "x", "The cube root.", ulp=1, cost=0.6, errors=UNDER, flops=(36, 42)),
        Op("reciprocal", "x", "One divided by `x`.", cost=0.15, exact_flags=True, on_complex=_selecting(0.25)),
        Op("power", "x1 x2", "Raise `x1` to the power `x2`.", NUMBER, ulp=2, cost=1.5, domain=(0.0, 12.0), uniform="power_uniform", flops=(103, 121), has_exponent=True, operator="arithmetic"),
        Op("power_uniform", "x1 x2", "`power` with one exponent for all elements.", REAL, "real", ulp=2, cost=0.2, home="private", flops=(2, 2)),
        Op("minimum", "x1 x2", "The smaller argument; NaN if either is NaN.", NUMBER + BOOL, errors=0, chooses=True),
        Op("maximum", "x1 x2", "The larger argument; NaN if either is NaN.", NUMBER + BOOL, errors=0, chooses=True),
        Op("fmin", "x1 x2", "The smaller argument, ignoring a NaN.", NUMBER, errors=0, chooses=True),
        Op("fmax", "x1 x2", "The larger argument, ignoring a NaN.", NUMBER, errors=0, chooses=True),
        Op("clip", "a a_min a_max", "Limit `a` to an interval.", NUMBER + BOOL, home="private", errors=0, flops=(2, 2)),
        Op("where", "condition x y", "`x` where `condition` holds, else `y`.", NUMBER + BOOL, "select", home="private", errors=0, on_complex=_EXACT),
        Op("floor", "x", "Round toward minus infinity.", errors=0),
        Op("ceil", "x", "Round toward plus infinity.", errors=0),
        Op("rint", "x", "Round to the nearest integer, ties to even.", errors=0),
        Op("round_scaled", "a scale", "Round to a multiple of ``1 / scale``, or of ``-scale`` if that is positive.", REAL, "tuned", cost=0.2, home="private", errors=RANGE, flops=(3, 3)),
        Op("trunc", "x", "Round toward zero.", errors=0),
        Op("radians", "x", "Convert degrees to radians.", ulp=2, aliases=("deg2rad",), exact_flags=True),
        Op("degrees", "x", "Convert radians to degrees.", ulp=2, aliases=("rad2deg",), exact_flags=True),
        Op("fma", "a b c", "``a * b + c`` with a single rounding.", (*REAL, *INTEGER), "common", exact_flags=True, flops=(2, 2)),
        Op("lerp", "a b t", "``a + t * (b - a)``, exactly `a` at 0 and `b` at 1.", REAL, "real", ulp=2, cost=0.2, flops=(4, 4)),
    ),
    "Complex numbers": (
        Op("conjugate", "x", "Flip the sign of the imaginary part.", NUMBER, aliases=("conj",), errors=0, on_complex=_EXACT),
        Op("angle", "z", "The angle from the positive real axis, in radians.", FLOAT, "angle", ulp=2, cost=0.8, result="real", home="private", errors=0, flops=(32, 54), on_complex=OnComplex(2, 0.4)),
    ),
    "Exponentials and logarithms": (
        Op("exp", "x", "The exponential.", ulp=1, cost=0.25, errors=RANGE, flops=(20, 30), on_complex=_selecting(0.6, ulp=3)),
        Op("exp2", "x", "Two to the power `x`.", ulp=2, cost=0.25, errors=RANGE, flops=(27, 37)),
        Op("expm1", "x", "``exp(x) - 1``, accurate near zero.", ulp=2, cost=0.4, domain=_NEAR, errors=RANGE, flops=(45, 55)),
        Op("log", "x", "The natural logarithm.", ulp=1, cost=0.3, domain=_POSITIVE, errors=DIVIDE | UNDER | INVALID, flops=(18, 26), on_complex=_selecting(0.7, ulp=3)),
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
        Op("relu", "x", "``maximum(x, 0)``.", NUMBER, "common", errors=0),
        Op("leaky_relu", "x negative_slope", "`x` where positive, else a multiple of it.", REAL, "tuned", ulp=2, home="private", flops=(2, 2)),
        Op("elu", "x alpha", "`x` where positive, else ``alpha * expm1(x)``.", REAL, "tuned", ulp=4, cost=0.4, domain=_NEAR, home="private", flops=(23, 33)),
        Op("selu", "x", "The self-normalising `elu`, with scale 1.0507 and alpha 1.6733.", FLOAT, "real", ulp=4, cost=0.4, domain=_NEAR, errors=RANGE, flops=(24, 34)),
        Op("sigmoid", "x", "The logistic function, ``1 / (1 + exp(-x))``.", FLOAT, "real", ulp=2, cost=0.3, domain=(-40.0, 40.0), errors=UNDER, flops=(25, 35)),
        Op("swish", "x", "``x * sigmoid(x)``.", FLOAT, "real", ulp=4, cost=0.3, domain=(-40.0, 40.0), aliases=("silu",), errors=UNDER, flops=(25, 35)),
        Op("hardswish", "x", "``x * clip(x + 3, 0, 6) / 6``.", FLOAT, "real", ulp=4, cost=0.15, domain=(-4.0, 4.0), errors=UNDER, flops=(5, 5)),
        Op("mish", "x", "``x * tanh(softplus(x))``.", FLOAT, "real", ulp=8, cost=0.5, domain=(-20.0, 20.0), errors=UNDER, flops=(27, 37)),
        Op("softplus", "x", "``log(1 + exp(x))``.", FLOAT, "real", ulp=4, cost=0.7, domain=(-40.0, 40.0), errors=UNDER, flops=(44, 62)),
        Op("gelu", "x", "``x * ndtr(x)``.", FLOAT, "real", ulp=4, cost=0.6, domain=(-15.0, 8.0), home="private", errors=UNDER, flops=(52, 96)),
        Op("gelu_tanh", "x", "The tanh approximation of `gelu`.", FLOAT, "real", ulp=4, cost=0.4, domain=_NEAR, home="private", errors=UNDER, flops=(29, 39)),
        Op("swiglu", "gate up", "``swish(gate) * up``, the gated unit of a feed-forward block.", REAL, "real", ulp=4, cost=0.35, domain=(-40.0, 40.0), home="private", flops=(26, 36)),
    ),
    "Comparisons and logic": (
        Op("equal", "x1 x2", "Test ``x1 == x2``.", NUMBER + BOOL, result="bool", on_complex=_EXACT, operator="comparison"),
        Op("not_equal", "x1 x2", "Test ``x1 != x2``.", NUMBER + BOOL, result="bool", on_complex=_EXACT, operator="comparison"),
        Op("less", "x1 x2", "Test ``x1 < x2``.", NUMBER + BOOL, result="bool", operator="comparison"),
        Op("less_equal", "x1 x2", "Test ``x1 <= x2``.", NUMBER + BOOL, result="bool", operator="comparison"),
        Op("greater", "x1 x2", "Test ``x1 > x2``.", NUMBER + BOOL, result="bool", operator="comparison"),
        Op("greater_equal", "x1 x2", "Test ``x1 >= x2``.", NUMBER + BOOL, result="bool", operator="comparison"),
        Op("isnan", "x", "Test for NaN.", result="bool", on_complex=_EXACT),
        Op("isinf", "x", "Test for an infinity of either sign.", result="bool", on_complex=_EXACT),
        Op("isfinite", "x", "Test for neither an infinity nor NaN.", result="bool", on_complex=_EXACT),
        Op("logical_and", "x1 x2", "True where both arguments are nonzero.", BOOL, "logical"),
        Op("logical_or", "x1 x2", "True where either argument is nonzero.", BOOL, "logical"),
        Op("logical_not", "x", "True where `x` is zero.", BOOL, "logical"),
    ),
    "Bits": (
        Op("bitwise_and", "x1 x2", "The bits set in both arguments.", INTEGER + BOOL, operator="bitwise"),
        Op("bitwise_or", "x1 x2", "The bits set in either argument.", INTEGER + BOOL, operator="bitwise"),
        Op("bitwise_xor", "x1 x2", "The bits set in exactly one argument.", INTEGER + BOOL, operator="bitwise"),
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
