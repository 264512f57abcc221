from typing import Any

from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

FEW_ROWS: int

class AttentionOperation(Operation): ...

def attend(
    q: NDArray[Any],
    k: NDArray[Any],
    v: NDArray[Any],
    mask: NDArray[Any] | None,
    out: NDArray[Any],
    causal: bool,
    scale: float,
) -> None: ...
def span_of(rows: int, keys: int) -> int: ...
