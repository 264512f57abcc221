"""Histograms, gathers, masks and scatters."""

from collections.abc import Iterator

import numpy as np

from benchmarks.cases import OURS, Array, Case, M, Operand, size_label

SIZE = 4 * M
TABLES = ((200_000, 3, "float64"), (50_000, 128, "float32"))  # positions; embeddings


def _alike(call: str, **peers: str | tuple[str, ...]) -> dict[str, str | tuple[str, ...]]:
    """Spell a call whose module is `@` for us and for NumPy."""
    spellings = {OURS: call.replace("@", "tc"), "numpy": call.replace("@", "np")}
    return {**spellings, **peers}


def _growing(edges: Array) -> Array:
    return np.geomspace(0.01, 4, edges.size)


def _histograms() -> Iterator[Case]:
    yield Case(
        f"histogram float32 {size_label(SIZE)} in 100 equal bins",
        {"x": Operand(SIZE, "float32")},
        _alike(
            "@.histogram(x, 100, (-4, 4))[0]",
            torch=("x.histc(100, -4, 4).long()", "x.histogram(100, range=(-4, 4))[0].long()"),
        ),
    )
    yield Case(
        "histogram float64 1M in 100 growing bins",
        {"x": Operand(M, "float64", 0), "edges": Operand(101, "float64", layout=_growing)},
        _alike("@.histogram(x, edges)[0]", torch="x.histogram(edges)[0].long()"),
    )
    yield Case(
        "histogram2d float64 1M in 128x128 bins",
        {"p": Operand((M, 2), "float64")},
        _alike(
            "@.histogram2d(p[:, 0], p[:, 1], 128, [(-4, 4)] * 2)[0]",
            torch="torch.histogramdd(p, [128, 128], range=[-4, 4, -4, 4])[0]",
        ),
    )
    yield Case(
        f"bincount float64 {size_label(SIZE)} weights in 1000 bins",
        {"i": Operand(SIZE, "int64", 0, 1000), "w": Operand(SIZE, "float64", 0)},
        _alike("@.bincount(i, w)", torch="i.bincount(w)"),
        tolerance=64,
    )


def _selections() -> Iterator[Case]:
    for rows, width, dtype in TABLES:
        yield Case(
            f"take {dtype} {rows} rows of {width}",
            {"a": Operand((rows, width), dtype), "i": Operand(rows, "int64", 0, rows)},
            _alike(
                "@.take(a, i, 0)", torch="a.index_select(0, i)", onnxruntime="result = Gather(a, i)"
            ),
            tolerance=0,
        )
    yield Case(
        f"compress float32 {size_label(SIZE)}, half kept",
        {"a": Operand(SIZE, "float32"), "m": Operand(SIZE, "bool")},
        _alike(
            "@.compress(m, a)", torch="a.masked_select(m)", onnxruntime="result = Compress(a, m)"
        ),
        tolerance=0,
    )
    yield Case(
        f"nonzero {size_label(SIZE)}, half true",
        {"m": Operand(SIZE, "bool")},
        _alike("@.nonzero(m)[0]", torch="m.nonzero()[:, 0]"),
        tolerance=0,
    )


def _scatters() -> Iterator[Case]:
    for shape in ((M,), (M // 4, 3)):
        sums = (10_000, *shape[1:])
        spread = "i[:, None].expand_as(b)" if shape[1:] else "i"
        zeros = f"torch.zeros({sums}, dtype=b.dtype)"
        yield Case(
            f"add.at float64 {'x'.join(map(size_label, shape))} into 10000",
            {"i": Operand(shape[0], "int64", 0, sums[0]), "b": Operand(shape, "float64")},
            _alike(
                f"(@.add.at(a := np.zeros({sums}), i, b), a)[1]",
                torch=(f"{zeros}.index_add_(0, i, b)", f"{zeros}.scatter_add_(0, {spread}, b)"),
            ),
            tolerance=0,
            reference=f"(np.add.at(a := np.zeros({sums}), i, b.astype(float)), a)[1]",
        )


CASES = (*_histograms(), *_selections(), *_scatters())
