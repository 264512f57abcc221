"""Operations on int32 and uint32 that are defined on every input."""

from trueno_cy._ops.elementwise.function import functions_of

_functions = functions_of("integer", __name__)
globals().update(_functions)
__all__ = list(_functions)
