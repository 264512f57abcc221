from typing import Any

from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

class NormOperation(Operation):
    _centres: bool

def normalise(
    x: NDArray[Any],
    weight: NDArray[Any] | None,
    bias: NDArray[Any] | None,
    out: NDArray[Any],
    eps: float,
    centres: bool,
) -> None: ...
