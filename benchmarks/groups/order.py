"""Medians and quantiles, sorting, and lookups in a sorted table."""

from collections.abc import Iterator

import numpy as np

from benchmarks.cases import OURS, REALS, Array, Case, Group, M, Operand, with_gaps

STACK = (20, 512, 512)
SERIES = (1460, 24, 48)  # four years of days on a grid
SHARES = [0.1, 0.5, 0.9]


def _with_land(series: Array) -> Array:
    """Beside the usual gaps, a quarter of the cells never have data."""
    series = with_gaps(series)
    series[..., : series.shape[-1] // 4] = np.nan
    return series


def _distinct(array: Array) -> Array:
    """No row has a tie, so that every library gives the same indices."""
    return np.asarray(array.argsort() ** 1.5, array.dtype)


def _median(name: str, x: Operand, axis: int | None, goal: float | None = None) -> Case:
    nan = "nan" if x.layout else ""
    # PyTorch's own median is the lower of the two in the middle, which is less work.
    dim = "" if axis is None else f", {axis}"
    return Case(
        f"{nan}median {x.dtype} {name}",
        {"x": x},
        {
            OURS: f"tc.{nan}median(x, {axis})",
            "numpy": f"np.{nan}median(x, {axis})",
            "torch": f"x.{nan}quantile(0.5{dim})" if x.dtype in REALS else (),
            "bottleneck": f"bn.{nan}median(x, {axis})",
        },
        goal=goal,
    )


def _statistics() -> Iterator[Case]:
    for dtype in ("uint16", *REALS):
        yield _median("of 20 images", Operand(STACK, dtype, 1, 4000), 0, goal=10)
    for dtype in REALS:
        yield _median("of 4M", Operand(4 * M, dtype, 1), None)
    yield _median("of 20 images", Operand(STACK, "float32", 1, layout=with_gaps), 0)
    yield _median("of rows of 1000", Operand((2000, 1000), "float64", 1, layout=with_gaps), 1)
    yield Case(
        "percentile float64 along 1460 steps",
        {"x": Operand(SERIES, "float64", 1)},
        {
            OURS: "tc.percentile(x, [10, 50, 90], 0)",
            "numpy": "np.percentile(x, [10, 50, 90], 0)",
            "torch": f"x.quantile(x.new_tensor({SHARES}), 0)",
        },
        tolerance=2,
    )
    ocean = f"[..., {SERIES[-1] // 4}:]"  # the check cannot compare the NaNs of the land
    for dtype in REALS:
        yield Case(
            f"nanquantile {dtype} along 1460 steps",
            {"x": Operand(SERIES, dtype, 1, layout=_with_land)},
            {
                OURS: f"tc.nanquantile(x, {SHARES}, 0){ocean}",
                "numpy": f"np.nanquantile(x, {SHARES}, 0){ocean}",
                "torch": f"x.nanquantile(x.new_tensor({SHARES}), 0){ocean}",
            },
            tolerance=2,
            goal=10,
        )


def _sorts() -> Iterator[Case]:
    for dtype in REALS:
        yield Case(
            f"sort {dtype} 4M",
            {"x": Operand(4 * M, dtype)},
            {OURS: "tc.sort(x)", "numpy": "np.sort(x)", "torch": "x.sort().values"},
        )
        yield Case(
            f"argsort {dtype} rows of 1000",
            {"x": Operand((1000, 1000), dtype, layout=_distinct)},
            {OURS: "tc.argsort(x)", "numpy": "np.argsort(x)", "torch": "x.argsort()"},
        )
    for rows, length, k in ((256, 32_000, 40), (1, 4 * M, 100)):
        places = f"x.argpartition(-{k})[:, -{k}:]"
        yield Case(
            f"top_k float32 {k} of {rows}x{length}",
            {"x": Operand((rows, length), "float32")},
            {
                OURS: f"tc.top_k(x, {k})[0]",
                "numpy": f"np.sort(np.take_along_axis(x, {places}, 1))[:, ::-1]",
                "torch": f"x.topk({k}).values",
            },
        )


def _lookups() -> Iterator[Case]:
    x = Operand(M, "float64")
    for length in (1000, M):
        yield Case(
            f"searchsorted float64 1M in {length}",
            {"a": Operand(length, "float64", layout=np.sort), "x": x},
            {
                OURS: "tc.searchsorted(a, x)",
                "numpy": "np.searchsorted(a, x)",
                "torch": "torch.searchsorted(a, x)",
            },
        )
    table = {"xp": Operand(1000, "float64", layout=np.sort), "fp": Operand(1000, "float64", 1)}
    for order, layout in (("random", None), ("ascending", np.sort)):
        yield Case(
            f"interp float64 1M {order}",
            {"x": Operand(M, "float64", layout=layout), **table},
            {OURS: "tc.interp(x, xp, fp)", "numpy": "np.interp(x, xp, fp)"},
            reference="np.interp(*(np.float64(a) for a in (x, xp, fp)))",
        )


CASES = (*_statistics(), *_sorts(), *_lookups())
PEERS = ("numpy", "torch", "bottleneck")
GROUP = Group("order", PEERS, CASES, goal=3.0, floor=1.0, bandwidth_limit=False)
