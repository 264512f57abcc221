from collections.abc import Callable
from typing import Any

from trueno_cy._compiler.arithmetic import Elementwise

class Function:
    substitute: Any
    def __init__(self, parameters: str = "", most_positional: int = 5) -> None: ...

class Model(Function):
    def __init__(self, load: Callable[[], Any]) -> None: ...

class Pure(Function):
    def __init__(self, callee: Any, parameters: str, most_positional: int = 5) -> None: ...

class Length(Function): ...

class Map(Function):
    def __init__(self, operation: Elementwise, of_numbers: Any = None) -> None: ...
    @property
    def operation(self) -> Elementwise: ...

class Clip(Map):
    def __init__(self, both: Elementwise, lower: Elementwise, upper: Elementwise) -> None: ...

class Product(Function):
    def __init__(self, ours: Any, most_axes: int) -> None: ...

class Reduction(Function):
    def __init__(
        self, ours: Any, kernel_for: Any, parameters: str, most_positional: int, may_warn: bool
    ) -> None: ...

class Copy(Pure):
    is_c_ordered: bool
    may_return_source: bool
    needs_dtype: bool

class Fill(Function):
    def __init__(self, number: Any, is_like: bool) -> None: ...

class Identity(Pure): ...
class Roll(Function): ...
class Concatenate(Pure): ...
