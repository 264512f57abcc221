from typing import Any

from numpy.typing import NDArray

MODES: dict[str, int]
BOUNDARIES: dict[str, int]

def extent_of(pixels: int, weights: int, mode: int, flips: bool) -> tuple[int, int]: ...
def piece_of(height: int, width: int) -> tuple[int, int]: ...
def slide(
    rows: int,
    columns: int,
    dtype: Any,
    flips: bool,
    fill: NDArray[Any],
    boundary: int,
    top: int,
    left: int,
    image: NDArray[Any],
    weights: NDArray[Any],
) -> NDArray[Any]: ...
def correlate(
    image: NDArray[Any],
    weights: NDArray[Any],
    out: NDArray[Any],
    fill: NDArray[Any],
    boundary: int,
    top: int,
    left: int,
    skips_fill: bool,
    flips: bool = False,
) -> None: ...
