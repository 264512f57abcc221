from collections.abc import Callable
from typing import Any

from trueno_cy._compiler.arithmetic import Elementwise

class Function:
    substitute: Any
    def __init__(self, parameters: str = "", most_positional: int = 5) -> None: ...

class Pure(Function):
    def __init__(self, callee: Any, parameters: str, most_positional: int = 5) -> None: ...

class Model(Pure):
    def __init__(
        self, load: Callable[[], Any], needs_c_order: bool, callee: Any, parameters: str
    ) -> None: ...

class TypeTest(Pure): ...
class Length(Function): ...

class Map(Function):
    def __init__(self, operation: Elementwise, of_numbers: Any = None) -> None: ...
    @property
    def operation(self) -> Elementwise: ...

class Clip(Map):
    def __init__(self, both: Elementwise, lower: Elementwise, upper: Elementwise) -> None: ...
