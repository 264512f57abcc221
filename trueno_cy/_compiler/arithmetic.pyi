from collections.abc import Callable
from typing import Any

class Elementwise:
    def __init__(
        self,
        name: str,
        arity: int,
        resolve: Callable[[Any], Any],
        *,
        is_silent: bool = False,
        is_exact: bool = False,
        takes_scalars: bool = True,
    ) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def arity(self) -> int: ...
