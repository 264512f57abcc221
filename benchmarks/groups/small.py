"""Sixteen elements: the cost of a call."""

from collections.abc import Iterator

from benchmarks.cases import OURS, REALS, Case, Group, Operand

# At this size an operator, a method and a function differ, so the peers get to try each.
SPELLINGS: dict[str, dict[str, str | tuple[str, ...]]] = {
    "add": {
        OURS: "tc.add(x, y)",
        "numpy": ("np.add(x, y)", "x + y"),
        "torch": ("x.add(y)", "x + y"),
    },
    "exp": {OURS: "tc.exp(x)", "numpy": "np.exp(x)", "torch": ("torch.exp(x)", "x.exp()")},
    "sum": {OURS: "tc.sum(x)", "numpy": ("x.sum()", "np.add.reduce(x)"), "torch": "x.sum()"},
    "std": {OURS: "tc.std(x)", "numpy": "x.std()", "torch": "x.std(correction=0)"},
    "dot": {OURS: "tc.dot(x, y)", "numpy": ("x.dot(y)", "x @ y"), "torch": ("x.dot(y)", "x @ y")},
    "softmax": {
        OURS: "tc.softmax(x)",
        "numpy": ("special.softmax(x)", "(e := np.exp(x - x.max())) / e.sum()"),
        "torch": ("x.softmax(0)", "torch.softmax(x, 0)"),
    },
}
TOLERANCES = {"add": 0.51, "exp": 1, "sum": 32, "std": 32, "dot": 32, "softmax": 33}


def _cases() -> Iterator[Case]:
    for dtype in REALS:
        positive = Operand(16, dtype, 0, 1)  # so a sum is also the sum of magnitudes
        for function, spellings in SPELLINGS.items():
            operands = {"x": positive, "y": positive}
            yield Case(f"{function} {dtype} 16", operands, spellings, TOLERANCES[function])


GROUP = Group(
    "small", ("numpy", "torch"), tuple(_cases()), goal=4.0, floor=2.0, bandwidth_limit=False
)
