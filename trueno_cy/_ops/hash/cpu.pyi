from typing import Any

from numpy.typing import NDArray

def hash_of(values: NDArray[Any]) -> int: ...
