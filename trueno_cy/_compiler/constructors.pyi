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
class Concatenate(Pure): ...
