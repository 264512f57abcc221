from typing import Any

from numpy.typing import NDArray

METRICS: dict[str, int]

def distances(is_single: bool, metric: int, a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]: ...
def measure_all(a: NDArray[Any], b: NDArray[Any], out: NDArray[Any], metric: int) -> None: ...
