from typing import Any

from numpy.typing import NDArray

def cumulative_sum(x: NDArray[Any], out: NDArray[Any]) -> None: ...
