from enum import IntEnum
from typing import Any

from trueno_cy._compiler.calls import Function, Pure

class Copy(Pure):
    is_c_ordered: bool
    may_return_source: bool
    needs_dtype: bool

class Fill(Function):
    def __init__(self, number: Any, is_like: bool) -> None: ...

class Identity(Pure): ...
class Roll(Function): ...

class Joining(IntEnum):
    CONCATENATE = 0
    STACK = 1
    ROWS = 2
    SIDE_BY_SIDE = 3
    COLUMNS = 4

class Join(Pure):
    joining: Joining
