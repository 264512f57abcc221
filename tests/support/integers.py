"""The oracle of every integer and bool kernel, in Python's unbounded integers."""

import operator

import numpy as np

_ONES = 2**32 - 1


def _truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _binary(x):
    return f"{x & _ONES:032b}"


def _rotated_left(x, count):
    digits, count = _binary(x), count & 31
    return int(digits[count:] + digits[:count], 2)


def _formulas(low, high):
    """Return the formulas for a dtype with the given limits, before wrapping."""
    width = (high - low).bit_length()
    return {
        "add": operator.add,
        "subtract": operator.sub,
        "multiply": operator.mul,
        "floor_divide": lambda a, b: a // b if b else 0,
        "remainder": lambda a, b: a % b if b else 0,
        "negative": operator.neg,
        "conjugate": lambda x: x,
        "abs": abs,
        "sign": lambda x: (x > 0) - (x < 0),
        "square": lambda x: x * x,
        "power": lambda a, b: pow(a, b, 2**width),
        "minimum": min,
        "maximum": max,
        "fmin": min,
        "fmax": max,
        "clip": lambda a, a_min, a_max: min(max(a, a_min), a_max),
        "where": lambda condition, x, y: x if condition else y,
        "fma": lambda a, b, c: a * b + c,
        "relu": lambda x: max(x, 0),
        "equal": operator.eq,
        "not_equal": operator.ne,
        "less": operator.lt,
        "less_equal": operator.le,
        "greater": operator.gt,
        "greater_equal": operator.ge,
        "logical_and": lambda a, b: bool(a and b),
        "logical_or": lambda a, b: bool(a or b),
        "logical_not": operator.not_,
        "bitwise_and": operator.and_,
        "bitwise_or": operator.or_,
        "bitwise_xor": operator.xor,
        "invert": lambda x: -1 - x,
        "left_shift": lambda x, n: x << n if 0 <= n < width else 0,
        "right_shift": lambda x, n: x >> (n if 0 <= n < width else width),
        "div_total": lambda a, b: _truncated(a, b) if b else (0 if low else _ONES),
        "rem_total": lambda a, b: a - b * _truncated(a, b) if b else 0,
        "shl_masked": lambda x, n: x << (n & 31),
        "shr_masked": lambda x, n: x >> (n & 31),
        "rotate_left": _rotated_left,
        "rotate_right": lambda x, n: _rotated_left(x, -n),
        "popcount": lambda x: _binary(x).count("1"),
        "clz": lambda x: 32 - len(_binary(x).lstrip("0")),
        "ctz": lambda x: 32 - len(_binary(x).rstrip("0")),
        "reverse_bits": lambda x: int(_binary(x)[::-1], 2),
        "mulhi": lambda a, b: (a * b) >> 32,
        "abs_diff": lambda a, b: abs(a - b),
        "saturating_add": lambda a, b: max(low, min(high, a + b)),
        "saturating_sub": lambda a, b: max(low, min(high, a - b)),
    }


def limits(dtype):
    if dtype == np.bool_:
        return 0, 1
    return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)


def oracle(op, dtype, *arrays):
    """Return the results of the row's kernel for `dtype`, on arrays of one shape."""
    evaluate = _formulas(*limits(dtype))[op.name]
    result = np.dtype(op.signature(np.dtype(dtype).name)[-1])
    low, high = limits(result)
    rows = zip(*(a.ravel().tolist() for a in arrays), strict=True)
    if result.kind == "b" and op.name == "add":
        evaluate = max
    wrapped = [(evaluate(*row) - low) % (high - low + 1) + low for row in rows]
    return np.array(wrapped, result).reshape(arrays[0].shape)
