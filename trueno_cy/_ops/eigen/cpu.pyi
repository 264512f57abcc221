from typing import Any

from numpy.typing import NDArray

JACOBI_ORDER: int
QL_ORDER: int

def diagonalize(
    a: NDArray[Any], upper: bool, with_vectors: bool
) -> tuple[NDArray[Any], NDArray[Any] | None] | None: ...
