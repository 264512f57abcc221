from typing import Any

from trueno_cy._compiler.calls import Function

class Product(Function):
    def __init__(self, ours: Any, most_axes: int) -> None: ...

class Reduction(Function):
    def __init__(
        self, ours: Any, kernel_for: Any, parameters: str, most_positional: int, may_warn: bool
    ) -> None: ...
