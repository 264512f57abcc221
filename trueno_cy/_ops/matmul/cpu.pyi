from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation

_Array = NDArray[Any]

def multiply(a: _Array, b: _Array, out: _Array | None = None) -> _Array | None: ...
def multiply_centred(
    a: _Array, b: _Array, out: _Array | None, a_centring: _Array | None, b_centring: _Array | None
) -> _Array | None: ...
def order_of_sums(
    rows: int, columns: int, terms: int, a_strides: Sequence[int], b_strides: Sequence[int]
) -> tuple[bool, int]: ...

class MatmulOperation(Operation): ...

class DotOperation(Operation):
    def __init__(self, of_vectors: Operation) -> None: ...
