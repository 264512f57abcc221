"""Operations on the arrays of other libraries, which the machine offers before Python does them."""

from collections.abc import Callable
from typing import Any

from trueno_cy._compiler.body import Body


def takes(kind: type, is_fused: bool) -> bool:
    """Whether an operation with an operand of this type should be offered to `defer`."""
    return False


def has_method(array: Any, name: str) -> bool:
    """Whether a call of this method should be offered, as `eager.call_method`."""
    return False


def defer(
    body: Body,
    pc: int,
    name: str,
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    keywords: dict[str, Any],
) -> Any:
    """Return the result of a call, a `Deferred` for it, or NotImplemented. Nothing may change."""
    return NotImplemented
