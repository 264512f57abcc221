from typing import Any

from numpy.typing import NDArray

METRICS: dict[str, int]

def measure_all(a: NDArray[Any], b: NDArray[Any], out: NDArray[Any], metric: int) -> None: ...
