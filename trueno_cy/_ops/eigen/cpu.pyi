from typing import Any

from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

JACOBI_ORDER: int
QL_ORDER: int

class EighOperation(Operation): ...
class EigvalshOperation(Operation): ...

def diagonalize(
    a: NDArray[Any], upper: bool, with_vectors: bool
) -> tuple[NDArray[Any], NDArray[Any] | None] | None: ...
