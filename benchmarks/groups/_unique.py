"""The distinct values among integers."""

from benchmarks.cases import OURS, Case, M, Operand

CASES = tuple(
    Case(
        f"unique {dtype} 1M {name}, with counts",
        {"x": Operand(M, dtype, 0, limit)},
        {
            OURS: "tc.unique(x, return_counts=True)[1]",
            "numpy": "np.unique(x, return_counts=True)[1]",
            "torch": "x.unique(return_counts=True)[1]",
        },
    )
    for name, dtype, limit in (("labels", "int32", 5000), ("identifiers", "int64", 1e12))
)
