"""Transcendental functions and activations, in and out of cache."""

from benchmarks.cases import OURS, REALS, Case, Group, K, M, Operand, size_label

ULP_BOUNDS = {
    "exp": 1,
    "log": 1,
    "sin": 2,
    "tanh": 2,
    "erf": 2,
    "sigmoid": 4,
    "gelu": 4,
    "swish": 4,
}

PEER_SPELLINGS: dict[str, dict[str, str | tuple[str, ...]]] = {
    **{
        name: {
            "numpy": f"np.{name}(x)",
            "torch": f"torch.{name}(x)",
            "onnxruntime": f"result = {name.title()}(x)",
            "numexpr": f"{name}(x)",
        }
        for name in ("exp", "log", "sin", "tanh")
    },
    "erf": {"numpy": "special.erf(x)", "torch": "torch.erf(x)", "onnxruntime": "result = Erf(x)"},
    "sigmoid": {
        "numpy": ("special.expit(x)", "1 / (1 + np.exp(-x))"),
        "torch": "torch.sigmoid(x)",
        "onnxruntime": "result = Sigmoid(x)",
        "numexpr": "1 / (1 + exp(-x))",
    },
    "gelu": {
        "numpy": ("x * special.ndtr(x)", "0.5 * x * (1 + special.erf(x * 0.5**0.5))"),
        "torch": "F.gelu(x)",
        "onnxruntime": ("result = Gelu(x)", "result = com.microsoft.Gelu(x)"),
    },
    "swish": {
        "numpy": ("x * special.expit(x)", "x / (1 + np.exp(-x))"),
        "torch": "F.silu(x)",
        "onnxruntime": (
            "result = com.microsoft.QuickGelu<alpha = 1.0>(x)",  # its fused x * sigmoid(alpha x)
            "gate = Sigmoid(x) result = Mul(x, gate)",
        ),
        "numexpr": "x / (1 + exp(-x))",
    },
}


def _case(function: str, dtype: str, size: int) -> Case:
    x = Operand(size, dtype, 0.01, 100) if function == "log" else Operand(size, dtype)
    return Case(
        f"{function} {dtype} {size_label(size)}",
        {"x": x},
        {OURS: f"tc.{function}(x)", **PEER_SPELLINGS[function]},
        tolerance=ULP_BOUNDS[function],
    )


GROUP = Group(
    "maths",
    peers=("numpy", "torch", "onnxruntime", "numexpr"),
    cases=tuple(
        _case(function, dtype, size)
        for dtype in REALS
        for size in (64 * K, 4 * M)
        for function in ULP_BOUNDS
    ),
    goal=2.5,
    floor=1.0,
)
