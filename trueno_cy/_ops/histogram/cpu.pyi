from typing import Any

from numpy.typing import NDArray

def count(
    columns: list[NDArray[Any]], edges: list[NDArray[Any]], weights: NDArray[Any] | None
) -> NDArray[Any] | None: ...
