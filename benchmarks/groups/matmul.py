"""Square products, and the shapes of real programs that BLAS serves less well."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from benchmarks.cases import OURS, REALS, Case, Group, Operand

SHARE_OF_FMA_LIMIT = 0.9
# Long double has no BLAS. Rounded to 13 binary places, the factors multiply exactly in float64.
EXACT = (
    "((p := np.rint((u := {a}.astype('d')) * 2**13) / 2**13)"
    " @ (q := np.rint((v := {b}.astype('d')) * 2**13) / 2**13)).astype('g')"
    " + (p @ (v - q) + (u - p) @ v)"
)


class Product(NamedTuple):
    name: str
    shapes: Mapping[str, tuple[int, ...]]
    multiply_adds: int = 0  # 0 where memory is the limit
    a: str = "a"
    b: str = "b"
    onnx: str = "MatMul(a, b)"


def _plain(kind: str, rows: int, terms: int, columns: int) -> Product:
    name = f"{kind} {rows}" if kind == "square" else f"{kind} {rows}x{terms}x{columns}"
    shapes = {"a": (rows, terms), "b": (terms, columns)}
    return Product(name, shapes, rows * terms * columns * (min(rows, terms, columns) >= 16))


def _gram(terms: int, columns: int) -> Product:
    shapes = {"x": (terms, columns)}
    needed = terms * columns * (columns + 1) // 2 * (columns >= 16)
    return Product(
        f"x.T @ x {terms}x{columns}", shapes, needed, "x.T", "x", "Gemm<transA = 1>(x, x)"
    )


PRODUCTS = (
    *(_plain("square", side, side, side) for side in (16, 64, 256, 1024, 2048)),
    _plain("tall", 200_000, 3, 3),
    _plain("tall", 50_000, 32, 16),
    _plain("rows", 1, 2048, 2048),
    _plain("rows", 16, 2048, 2048),
    Product(
        "rows 16x2048x2048, b.T",
        {"a": (16, 2048), "b": (2048, 2048)},
        16 * 2048**2,
        b="b.T",
        onnx="Gemm<transB = 1>(a, b)",
    ),
    Product("matrix-vector 2048x2048", {"a": (2048, 2048), "b": (2048,)}),
    _gram(200_000, 8),
    _gram(50_000, 64),
    Product("stack 50000x4x4", {"a": (50_000, 4, 4), "b": (50_000, 4, 4)}),
)


def _case(product: Product, dtype: str) -> Case:
    a, b, is_real = product.a, product.b, dtype in REALS
    return Case(
        f"{product.name} {dtype}",
        {name: Operand(shape, dtype) for name, shape in product.shapes.items()},
        {
            OURS: f"tc.matmul({a}, {b})",
            # The method has the least overhead, but means something else for stacks.
            "numpy": (f"{a} @ {b}", *[f"{a}.dot({b})"] * (product.name == "square 16")),
            "torch": f"{a} @ {b}",
            "onnxruntime": f"result = {product.onnx}",
        },
        tolerance=32,
        reference=EXACT.format(a=a, b=b),
        magnitude=f"abs({a}) @ abs({b})",
        multiply_adds=product.multiply_adds * is_real,
        share_goal=SHARE_OF_FMA_LIMIT if product.name == "square 2048" else None,
    )


def _cases() -> Iterator[Case]:
    for dtype in REALS:
        yield from (_case(product, dtype) for product in PRODUCTS)
    yield _case(_plain("square", 256, 256, 256), "int32")


PEERS = ("numpy", "torch", "onnxruntime")
GROUP = Group("matmul", PEERS, tuple(_cases()), goal=2.0, floor=1.0)
