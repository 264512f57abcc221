"""How many floating-point operations each function does."""

import math
from collections.abc import Callable

from trueno_cy._dispatch.validation import Shape

# Per element, in 32 and in 64 bits, as counted in the kernels' bodies on ordinary arguments. A
# multiply-add is two. Whatever is not here counts one.
# fmt: off
_FLOPS_OF_WIDTHS = {
    "cbrt": (36, 42), "power": (103, 121), "exp": (20, 30), "exp2": (27, 37), "expm1": (45, 55),
    "log": (18, 26), "log2": (21, 29), "log10": (23, 31), "log1p": (26, 34),
    "logaddexp": (131, 149), "sin": (21, 29), "cos": (23, 31), "tan": (50, 66),
    "arcsin": (31, 45), "arccos": (31, 45), "arctan": (32, 54), "arctan2": (32, 54),
    "sinh": (60, 70), "cosh": (60, 70), "tanh": (29, 41), "arcsinh": (48, 56),
    "arccosh": (48, 56), "arctanh": (35, 43), "erf": (36, 68), "erfc": (138, 174),
    "ndtr": (133, 169), "expit": (25, 35), "elu": (23, 33), "selu": (24, 34), "sigmoid": (25, 35),
    "swish": (25, 35), "mish": (27, 37), "softplus": (44, 62), "gelu": (52, 96),
    "gelu_tanh": (29, 39), "logsumexp": (23, 33), "softmax": (24, 34), "log_softmax": (25, 35),
    "swiglu": (26, 36),
}
_FLOPS = {
    "floor_divide": 10, "remainder": 4, "clip": 2, "fma": 2, "lerp": 4, "hypot": 6,
    "power_uniform": 2, "leaky_relu": 2, "hardswish": 5, "minmax": 2, "norm": 2, "var": 4, "std": 4,
    "nanvar": 4, "nanstd": 4, "zscore": 6, "normalize": 3, "minmax_normalize": 4, "rope": 3,
    "rms_norm": 4, "layer_norm": 8, "ascontiguousarray": 0,
}
# fmt: on


def flops_per_element(name: str) -> tuple[int, int]:
    return _FLOPS_OF_WIDTHS.get(name) or (_FLOPS.get(name, 1),) * 2


def _product(a: Shape, b: Shape, out: int) -> int:
    return 2 * out * a[-1] if a and b else out


def _covariance(a: Shape, b: Shape, out: int) -> int:
    return 2 * math.isqrt(out) * (math.prod(a) + math.prod(b) * (len(b) > 0))


def _convolution(a: Shape, b: Shape, out: int) -> int:
    return 2 * out * min(math.prod(a), math.prod(b))


# From the shapes of the first two inputs and the size of the first result. These are the textbook
# counts, whatever the kernel saves or adds.
FLOPS_OF_SHAPES: dict[str, Callable[[Shape, Shape, int], int]] = {
    "matmul": _product,
    "dot": _product,
    "linear": _product,
    "outer": lambda a, b, out: out,
    "cov": _covariance,
    "corrcoef": _covariance,
    "convolve2d": _convolution,
    "correlate2d": _convolution,
    "cdist": lambda a, b, out: 3 * out * math.prod(a[-1:]),
    "eigh": lambda a, b, out: 9 * math.prod(a + a[-1:]),
    "eigvalsh": lambda a, b, out: 4 * math.prod(a + a[-1:]) // 3,
    "attention": lambda q, k, out: 2 * (math.prod(q) + out) * math.prod(k[-2:-1]),
}
