from typing import Any

from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

class NormOperation(Operation):
    _centres: bool

def normalise(
    out: NDArray[Any],
    x: NDArray[Any],
    weight: NDArray[Any] | None,
    bias: NDArray[Any] | None,
    eps: float,
    centres: bool,
) -> None: ...
