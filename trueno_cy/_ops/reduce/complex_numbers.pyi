from typing import Any

from numpy.typing import NDArray

from trueno_cy._ops.reduce.table import Reducer

def reduce_parts(reducer: Reducer, x: NDArray[Any], axes: int, keepdims: bool) -> Any: ...
def inner_product(x: NDArray[Any], y: NDArray[Any], conjugates: bool) -> Any: ...
