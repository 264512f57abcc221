from typing import Any

from numpy.typing import DTypeLike, NDArray

def new_result(
    shape: tuple[int, ...], dtype: DTypeLike, strides: tuple[int, ...] | None = None
) -> NDArray[Any]: ...
def spare_bytes() -> int: ...
