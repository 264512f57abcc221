from typing import Any

from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

STATISTICS: dict[str, int]

class MovingOperation(Operation):
    _statistic: int

def move(
    a: NDArray[Any], statistic: int, window: int, min_count: int, axis: int, ddof: float
) -> NDArray[Any]: ...
