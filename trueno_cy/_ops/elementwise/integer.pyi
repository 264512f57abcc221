# Written from the operation table by `make stubs`.
from trueno_cy._ops.protocols import Binary, Unary

__all__ = [  # noqa: RUF022
    "div_total",
    "rem_total",
    "shl_masked",
    "shr_masked",
    "rotate_left",
    "rotate_right",
    "popcount",
    "clz",
    "ctz",
    "reverse_bits",
    "mulhi",
    "abs_diff",
    "saturating_add",
    "saturating_sub",
]

div_total: Binary
rem_total: Binary
shl_masked: Binary
shr_masked: Binary
rotate_left: Binary
rotate_right: Binary
popcount: Unary
clz: Unary
ctz: Unary
reverse_bits: Unary
mulhi: Binary
abs_diff: Binary
saturating_add: Binary
saturating_sub: Binary
