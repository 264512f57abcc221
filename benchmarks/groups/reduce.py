"""Reductions down the columns and along the rows of a wide matrix and of a tall, thin one."""

from collections.abc import Iterator
from itertools import product

from benchmarks.cases import OURS, REALS, Case, Group, Operand, with_gaps

SHAPES = ((2048, 1024), (250_000, 8))
SPAN = 8  # values lie between 0 and this, so a sum is also the sum of magnitudes
TOLERANCES = {
    "sum": 32,
    "std": 32,
    "argmax": 0,
    "softmax": 32 + SPAN,
    "logsumexp": 32,
    "nanstd": 32,
}


def _peer_spellings(axis: int) -> dict[str, dict[str, str | tuple[str, ...]]]:
    """Each peer gets its own function, and the idioms that are known to be faster."""
    axes = f"axes = Constant<value_ints = [{axis}]>()"
    kept = f"{axis}, keepdims=True"
    return {
        "sum": {
            "numpy": (f"x.sum({axis})", f"np.einsum('ij->{'ji'[axis]}', x)"),
            "torch": f"x.sum({axis})",
            "bottleneck": f"bn.nansum(x, {axis})",
            "onnxruntime": f"{axes} result = ReduceSum<keepdims = 0>(x, axes)",
        },
        "std": {
            "numpy": f"x.std({axis})",
            "torch": (
                f"x.std({axis}, correction=0)",
                f"(x - x.mean({axis}, True)).square_().mean({axis}).sqrt_()",
            ),
            "bottleneck": f"bn.nanstd(x, {axis})",
            "onnxruntime": f"{axes} mean = ReduceMean(x, axes) d = Sub(x, mean) square = Mul(d, d) "
            "var = ReduceMean<keepdims = 0>(square, axes) result = Sqrt(var)",
        },
        "argmax": {
            "numpy": f"x.argmax({axis})",
            "torch": (f"x.argmax({axis})", f"x.max({axis}).indices"),
            "bottleneck": f"bn.nanargmax(x, {axis})",
            "onnxruntime": f"result = ArgMax<axis = {axis}, keepdims = 0>(x)",
        },
        "softmax": {
            "numpy": f"special.softmax(x, {axis})",
            "torch": f"x.softmax({axis})",
            "onnxruntime": f"result = Softmax<axis = {axis}>(x)",
        },
        "logsumexp": {
            "numpy": (
                f"special.logsumexp(x, {axis})",
                f"np.log(np.exp(x - (top := x.max({kept}))).sum({axis})) + top.ravel()",
            ),
            "torch": f"x.logsumexp({axis})",
            "onnxruntime": f"{axes} result = ReduceLogSumExp<keepdims = 0>(x, axes)",
        },
        "nanstd": {
            "numpy": f"np.nanstd(x, {axis})",
            "torch": f"(x - x.nanmean({axis}, True)).square_().nanmean({axis}).sqrt_()",
            "bottleneck": f"bn.nanstd(x, {axis})",
        },
    }


def _cases() -> Iterator[Case]:
    for dtype, shape, function, axis in product(REALS, SHAPES, TOLERANCES, (0, 1)):
        x = Operand(shape, dtype, 0, SPAN, with_gaps if function == "nanstd" else None)
        yield Case(
            f"{function} {dtype} {shape[0]}x{shape[1]} axis {axis}",
            {"x": x},
            {OURS: f"tc.{function}(x, {axis})", **_peer_spellings(axis)[function]},
            TOLERANCES[function],
        )


PEERS = ("numpy", "torch", "bottleneck", "onnxruntime")
GROUP = Group("reduce", PEERS, tuple(_cases()), goal=5.0, floor=0.95)
