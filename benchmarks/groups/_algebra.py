"""Stacks of small solves, contractions and transforms."""

from collections.abc import Iterator

import numpy as np

from benchmarks.cases import OURS, Array, Case, Operand

STACKS = ((100_000, 3), (20_000, 8))
CONTRACTIONS = (
    ("row dots", "ij,ij->i", (1_000_000, 3), (1_000_000, 3), "float64"),
    ("row dots", "ij,ij->i", (20_000, 128), (20_000, 128), "float32"),
    ("stacked products", "nij,njk->nik", (100_000, 3, 3), (100_000, 3, 3), "float64"),
    ("stacked vectors", "nij,nj->ni", (100_000, 4, 4), (100_000, 4), "float32"),
    ("big", "abcd,ebfd->acef", (32, 32, 32, 32), (32, 32, 32, 32), "float64"),
)


def _shuffled(a: Array) -> Array:
    """Well conditioned matrices, each with its large entries in other rows."""
    count, order, _ = a.shape
    rows = np.random.default_rng(3).random((count, order)).argsort()
    return np.asarray(a + 8 * order * np.eye(order)[rows])


def _definite(a: Array) -> Array:
    return np.asarray(a @ a.mT + 16 * np.eye(a.shape[-1]))


def _as_complex(pairs: Array) -> Array:
    return pairs.view(np.result_type(pairs, 1j))


def _everywhere(call: str) -> dict[str, str | tuple[str, ...]]:
    return {OURS: f"tc.{call}", "numpy": f"np.{call}", "torch": f"torch.{call}"}


def _solves() -> Iterator[Case]:
    for count, order in STACKS:
        a = Operand((count, order, order), "float64", layout=_shuffled)
        for name, operands in {
            "inv": {"a": a},
            "det": {"a": a},
            "solve": {"a": a, "b": Operand((count, order, 1), "float64")},
            "cholesky": {"a": Operand(a.shape, a.dtype, layout=_definite)},
        }.items():
            call = f"linalg.{name}({', '.join(operands)})"
            axes = () if name == "det" else (1, 2)
            yield Case(
                f"{name} {count} of {order}x{order}",
                operands,
                _everywhere(call),
                tolerance=32,
                magnitude=f"abs(np.{call}).max({axes}, keepdims=True)",
            )


def _contractions() -> Iterator[Case]:
    for name, subscripts, a, b, dtype in CONTRACTIONS:
        call = f"einsum('{subscripts}', a, b"
        optimized = f"np.{call}, optimize=True)"
        yield Case(
            f"einsum {name} {'x'.join(map(str, a))} {dtype}",
            {"a": Operand(a, dtype), "b": Operand(b, dtype)},
            _everywhere(f"{call})")
            | {"numpy": (optimized, *[f"np.{call})"] * (name != "big"))},  # or it takes seconds
            tolerance=32,
            reference=f"np.einsum('{subscripts}', a.astype('d'), b.astype('d'), optimize=True)",
            magnitude=f"np.einsum('{subscripts}', abs(a), abs(b), optimize=True)",
        )


def _transforms() -> Iterator[Case]:
    for side in (384, 1024):
        z = Operand((side, 2 * side), "float64", layout=_as_complex)
        yield Case(
            f"fft2 {side}x{side} complex128",
            {"z": z},
            _everywhere("fft.fft2(z)"),
            tolerance=8,
            magnitude="np.abs(np.fft.fft2(z)).max()",  # errors spread over all outputs
        )


CASES = (*_solves(), *_contractions(), *_transforms())
