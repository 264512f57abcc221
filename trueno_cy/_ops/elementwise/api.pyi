# Written from the operation table by `make stubs`.
from trueno_cy._ops.protocols import Binary, Ternary, Unary

__all__ = [  # noqa: RUF022
    "add",
    "subtract",
    "multiply",
    "divide",
    "true_divide",
    "floor_divide",
    "remainder",
    "mod",
    "negative",
    "abs",
    "absolute",
    "sign",
    "copysign",
    "square",
    "sqrt",
    "cbrt",
    "reciprocal",
    "power",
    "minimum",
    "maximum",
    "fmin",
    "fmax",
    "floor",
    "ceil",
    "rint",
    "trunc",
    "radians",
    "deg2rad",
    "degrees",
    "rad2deg",
    "fma",
    "lerp",
    "conjugate",
    "conj",
    "exp",
    "exp2",
    "expm1",
    "log",
    "log2",
    "log10",
    "log1p",
    "logaddexp",
    "sin",
    "cos",
    "tan",
    "arcsin",
    "arccos",
    "arctan",
    "arctan2",
    "hypot",
    "sinh",
    "cosh",
    "tanh",
    "arcsinh",
    "arccosh",
    "arctanh",
    "erf",
    "erfc",
    "ndtr",
    "expit",
    "relu",
    "selu",
    "sigmoid",
    "swish",
    "silu",
    "hardswish",
    "mish",
    "softplus",
    "equal",
    "not_equal",
    "less",
    "less_equal",
    "greater",
    "greater_equal",
    "isnan",
    "isinf",
    "isfinite",
    "logical_and",
    "logical_or",
    "logical_not",
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
    "invert",
    "left_shift",
    "right_shift",
]

add: Binary
subtract: Binary
multiply: Binary
divide: Binary
true_divide: Binary
floor_divide: Binary
remainder: Binary
mod: Binary
negative: Unary
abs: Unary
absolute: Unary
sign: Unary
copysign: Binary
square: Unary
sqrt: Unary
cbrt: Unary
reciprocal: Unary
power: Binary
minimum: Binary
maximum: Binary
fmin: Binary
fmax: Binary
floor: Unary
ceil: Unary
rint: Unary
trunc: Unary
radians: Unary
deg2rad: Unary
degrees: Unary
rad2deg: Unary
fma: Ternary
lerp: Ternary
conjugate: Unary
conj: Unary
exp: Unary
exp2: Unary
expm1: Unary
log: Unary
log2: Unary
log10: Unary
log1p: Unary
logaddexp: Binary
sin: Unary
cos: Unary
tan: Unary
arcsin: Unary
arccos: Unary
arctan: Unary
arctan2: Binary
hypot: Binary
sinh: Unary
cosh: Unary
tanh: Unary
arcsinh: Unary
arccosh: Unary
arctanh: Unary
erf: Unary
erfc: Unary
ndtr: Unary
expit: Unary
relu: Unary
selu: Unary
sigmoid: Unary
swish: Unary
silu: Unary
hardswish: Unary
mish: Unary
softplus: Unary
equal: Binary
not_equal: Binary
less: Binary
less_equal: Binary
greater: Binary
greater_equal: Binary
isnan: Unary
isinf: Unary
isfinite: Unary
logical_and: Binary
logical_or: Binary
logical_not: Unary
bitwise_and: Binary
bitwise_or: Binary
bitwise_xor: Binary
invert: Unary
left_shift: Binary
right_shift: Binary
