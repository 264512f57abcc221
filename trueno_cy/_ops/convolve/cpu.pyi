from typing import Any

from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

MODES: dict[str, int]
BOUNDARIES: dict[str, int]

class ConvolveOperation(Operation): ...
class CorrelateOperation(Operation): ...

def extent_of(pixels: int, weights: int, mode: int, flips: bool) -> tuple[int, int]: ...
def piece_of(height: int, width: int) -> tuple[int, int]: ...
def correlate(
    image: NDArray[Any],
    weights: NDArray[Any],
    out: NDArray[Any],
    fill: NDArray[Any],
    boundary: int,
    top: int,
    left: int,
    skips_fill: bool,
) -> None: ...
