from collections.abc import Callable
from typing import Any

from trueno_cy._ops.elementwise.table import Op

class Elementwise:
    def __init__(
        self, name: str, op: Op, resolve: Callable[[Any], Any], is_silent: bool = False
    ) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def arity(self) -> int: ...
