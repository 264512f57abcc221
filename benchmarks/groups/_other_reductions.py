"""The other reductions: every function, then awkward shapes, layouts and dtypes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from benchmarks.cases import OURS, REALS, Case, K, Operand, with_gaps

SIZE = 512 * K
MATRIX = (512, K)
ROW_LENGTHS = (3, 50, 300, 5000)
CUBE = (60, 70, 120)

IN_NUMPY = ("sum", "prod", "mean", "var", "std", "min", "max", "argmin", "argmax", "cumsum")
NAN_FORMS = [f"nan{name}" for name in IN_NUMPY if name not in ("prod", "cumsum")]
ONE_OF_EACH_KIND = ("sum", "std", "max", "argmax", "softmax", "cumsum")

# Our call and its formula, where NumPy has no function of the same name.
FORMULAS = {
    "minmax": ("minmax(x, {0})", "(x.min({0}), x.max({0}))"),
    "logsumexp": ("logsumexp(x, {0})", "special.logsumexp(x, {0})"),
    "softmax": ("softmax(x, {0})", "special.softmax(x, {0})"),
    "log_softmax": ("log_softmax(x, {0})", "special.log_softmax(x, {0})"),
    "zscore": ("zscore(x, {0})", "(x - x.mean({0}, keepdims=True)) / x.std({0}, keepdims=True)"),
    "normalize": ("normalize(x, {0})", "x / np.linalg.norm(x, None, {0}, True)"),
    "minmax_normalize": (
        "minmax_normalize(x, {0})",
        "(x - x.min({0}, keepdims=True)) / np.ptp(x, {0}, keepdims=True)",
    ),
    "norm 1": ("linalg.norm(x, 1, {0})", "np.linalg.norm(x, 1, {0})"),
    "norm 2": ("linalg.norm(x, 2, {0})", "np.linalg.norm(x, 2, {0})"),
    "norm inf": ("linalg.norm(x, float('inf'), {0})", "np.linalg.norm(x, np.inf, {0})"),
}


def _case(function: str, label: str, x: Operand, axis: int | tuple[int, ...] | None) -> Case:
    ours, theirs = FORMULAS.get(function, (f"{function}(x, {{0}})", f"np.{function}(x, {{0}})"))
    return Case(
        f"{function} {x.dtype} {label} axis {str(axis).replace(' ', '')}",
        {"x": x},
        {OURS: f"tc.{ours.format(axis)}", "numpy": theirs.format(axis)},
        # A product rounds once for each factor. Values span 1, which the softmax family may add.
        tolerance=max(MATRIX) / 2 if function == "prod" else 33 if "softmax" in function else 32,
        magnitude="1" if function == "zscore" else None,
    )


def _every_function(dtype: str) -> Iterator[Case]:
    x = Operand(MATRIX, dtype, 0, 1)  # positive, so a sum is also the sum of magnitudes
    operands = dict.fromkeys(NAN_FORMS, replace(x, layout=with_gaps))
    operands["prod"] = replace(x, low=0.99, high=1.01)
    for function, axis in product((*IN_NUMPY, *NAN_FORMS, *FORMULAS), (0, 1)):
        yield _case(function, "512x1K", operands.get(function, x), axis)
    for function in ONE_OF_EACH_KIND:
        yield _case(function, "512x1K", x, None)
    vector = replace(x, shape=SIZE)
    spellings = {OURS: "tc.dot(x, y)", "numpy": "np.dot(x, y)"}
    yield Case(f"dot {dtype} 512K", {"x": vector, "y": vector}, spellings, tolerance=32)


def _shapes(dtype: str) -> Iterator[Case]:
    for function, length, axis in product(ONE_OF_EACH_KIND, ROW_LENGTHS, (0, 1)):
        yield _case(function, f"Nx{length}", Operand((SIZE // length, length), dtype, 0, 1), axis)
    cube = Operand(CUBE, dtype, 0, 1)
    for function, axes in product(("sum", "std", "max"), ((1,), (0, 1), (0, 2), (1, 2))):
        yield _case(function, "3-D", cube, axes)
    awkward = {
        "transposed": Operand(MATRIX, dtype, 0, 1, lambda x: x.T),
        "strided": Operand((MATRIX[0], 2 * MATRIX[1]), dtype, 0, 1, lambda x: x[:, ::2]),
    }
    for function, (label, x), axis in product(("sum", "std"), awkward.items(), (0, 1)):
        yield _case(function, label, x, axis)


def _integers_and_masks() -> Iterator[Case]:
    functions = ("sum", "mean", "std", "max", "argmax", "cumsum")
    for dtype, function, axis in product(("int32", "uint32", "int64"), functions, (0, 1)):
        case = _case(function, "512x1K", Operand(MATRIX, dtype, 0, 1000), axis)
        widened = f"np.{function}(x.astype(np.longdouble), {axis})"
        yield replace(case, reference=widened) if function in ("mean", "std") else case
    for (label, shape), axis in product({"512x1K": MATRIX, "Nx3": (SIZE // 3, 3)}.items(), (0, 1)):
        # All false or all true, so that nobody can stop early.
        never, always = Operand(shape, "bool", -2, -1), Operand(shape, "bool", 1, 2)
        yield _case("any", label, never, axis)
        yield _case("all", label, always, axis)
        yield _case("argmax", label, never, axis)
        for function in ("sum", "mean", "cumsum"):
            yield _case(function, label, Operand(shape, "bool"), axis)


def reduction_cases() -> Iterator[Case]:
    for dtype in REALS:
        yield from _every_function(dtype)
        yield from _shapes(dtype)
    yield from _integers_and_masks()
