"""The other functions, and awkward shapes and layouts, against NumPy, with the results checked."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.cases import OURS, REALS, Case, Group, K, Operand
from benchmarks.groups._other_reductions import reduction_cases

SIZE = 64 * K
ROUNDED = 0.51

# Functions that NumPy has under the same name: (names, arguments, tolerance).
IN_NUMPY = (
    ("negative abs sign square sqrt reciprocal floor ceil rint trunc", "x", ROUNDED),
    ("isnan isinf isfinite", "x", 0),
    ("add subtract multiply divide floor_divide remainder copysign", "x, y", ROUNDED),
    ("minimum maximum fmin fmax", "x, y", 0),
    ("equal not_equal less less_equal greater greater_equal", "x, y", 0),
    ("clip", "x, -1, 1", 0),
    ("where", "mask, x, y", 0),
    ("cbrt radians degrees exp2 expm1 log2 log10 log1p cos tan", "x", 2),
    ("arcsin arccos arctan sinh cosh arcsinh arccosh arctanh", "x", 2),
    ("power arctan2 hypot logaddexp", "x, y", 2),
)

# The rest: (our call, the same in NumPy and SciPy, tolerance).
FORMULAS = (
    ("fma(x, y, z)", "x * y + z", ROUNDED),
    ("lerp(x, y, z)", "x + z * (y - x)", 4),
    ("erfc(x)", "special.erfc(x)", 4),
    ("ndtr(x)", "special.ndtr(x)", 2),
    ("expit(x)", "special.expit(x)", 2),
    ("relu(x)", "np.maximum(x, 0)", 0),
    ("leaky_relu(x)", "np.maximum(x, 0.01 * x)", 4),
    ("elu(x)", "np.where(x > 0, x, np.expm1(x))", 4),
    ("selu(x)", "1.0507009873554805 * np.where(x > 0, x, 1.6732632423543772 * np.expm1(x))", 4),
    ("hardswish(x)", "x * np.clip(x + 3, 0, 6) / 6", 4),
    ("mish(x)", "x * np.tanh(np.log1p(np.exp(x)))", 8),
    ("softplus(x)", "np.log1p(np.exp(x))", 4),
)
GELU_TANH = "0.5 * x * (1 + np.tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)))"

DOMAINS = {
    **dict.fromkeys(("sqrt", "log2", "log10", "log1p", "power", "fma", "logaddexp"), (0.01, 8.0)),
    **dict.fromkeys(("arcsin", "arccos", "arctanh"), (-0.999, 0.999)),
    "arccosh": (1.0, 10.0),
    "lerp": (0.25, 0.75),
}


def _against_numpy(name: str, call: str, tolerance: float = ROUNDED, **operands: Operand) -> Case:
    return Case(name, operands, {OURS: f"tc.{call}", "numpy": f"np.{call}"}, tolerance)


def _real_functions(dtype: str) -> Iterator[Case]:
    in_numpy = (
        (f"{name}({arguments})", f"np.{name}({arguments})", tolerance)
        for names, arguments, tolerance in IN_NUMPY
        for name in names.split()
    )
    for call, formula, tolerance in (*in_numpy, *FORMULAS):
        function, arguments = call.removesuffix(")").split("(")
        operands = {
            name: Operand(
                SIZE, "bool" if name == "mask" else dtype, *DOMAINS.get(function, (-4, 4))
            )
            for name in arguments.split(", ")
            if name.isidentifier()
        }
        spellings = {OURS: f"tc.{call}", "numpy": formula}
        yield Case(f"{function} {dtype}", operands, spellings, tolerance)
    yield Case(
        f"gelu tanh {dtype}",
        {"x": Operand(SIZE, dtype)},
        {OURS: "tc.gelu(x, approximate='tanh')", "numpy": GELU_TANH},
        tolerance=4,
        magnitude="x",
    )


def _integer_functions(dtype: str) -> Iterator[Case]:
    x, count = Operand(SIZE, dtype, 0, 2**31), Operand(SIZE, dtype, 1, 32)
    for name in ("bitwise_and", "bitwise_or", "bitwise_xor"):
        yield _against_numpy(f"{name} {dtype}", f"{name}(x, y)", x=x, y=x)
    for name in ("left_shift", "right_shift", "floor_divide", "remainder"):
        yield _against_numpy(f"{name} {dtype}", f"{name}(x, y)", x=x, y=count)
    yield _against_numpy(f"invert {dtype}", "invert(x)", x=x)


def _mask_functions() -> Iterator[Case]:
    mask = Operand(SIZE, "bool")
    yield _against_numpy("logical_and bool", "logical_and(x, y)", x=mask, y=mask)
    yield _against_numpy("logical_or bool", "logical_or(x, y)", x=mask, y=mask)
    yield _against_numpy("logical_not bool", "logical_not(x)", x=mask)


def _layouts(dtype: str) -> Iterator[Case]:
    plain, square = Operand(SIZE, dtype), Operand((256, 256), dtype)
    awkward = {
        "strided": Operand(2 * SIZE, dtype, layout=lambda x: x[::2]),
        "reversed": replace(plain, layout=lambda x: x[::-1]),
        "byte-swapped": replace(plain, layout=lambda x: x.astype(x.dtype.newbyteorder())),
    }
    for label, x in awkward.items():
        yield _against_numpy(f"layout {label} add {dtype}", "add(x, y)", x=x, y=plain)
        yield _against_numpy(f"layout {label} exp {dtype}", "exp(x)", 1, x=x)
    transposed = replace(square, layout=lambda x: x.T)
    yield _against_numpy(f"layout transposed add {dtype}", "add(x, y)", x=square, y=transposed)
    integers = Operand(SIZE, "int32", -1000, 1000)
    yield _against_numpy(f"layout int32 * {dtype}", "multiply(x, y)", x=integers, y=plain)
    points, weights = Operand((SIZE // 3, 3), dtype), Operand((SIZE // 3, 1), dtype)
    yield _against_numpy(f"layout Nx3 * Nx1 {dtype}", "multiply(x, y)", x=points, y=weights)
    yield _against_numpy(f"layout scalar * {dtype}", "multiply(x, 2.5)", x=plain)
    for exponent in (2, 3, 0.5, -2, 1.5):
        base = Operand(SIZE, dtype, 0.01, 8)
        yield _against_numpy(f"power {exponent} {dtype}", f"power(x, {exponent})", 2, x=base)


def _cases() -> Iterator[Case]:
    for dtype in REALS:
        yield from _real_functions(dtype)
    for dtype in ("int32", "uint32", "int64"):
        yield from _integer_functions(dtype)
    yield from _mask_functions()
    for dtype in REALS:
        yield from _layouts(dtype)
    for case in reduction_cases():
        yield replace(case, name=f"reduce {case.name}")  # for `--only reduce`


GROUP = Group("others", ("numpy",), tuple(_cases()), bandwidth_limit=False)
