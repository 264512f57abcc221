"""The elementwise functions, one for each public row of the operation table."""

from trueno_cy._ops.elementwise.function import functions_of

_functions = functions_of("tc", __name__)
globals().update(_functions)
__all__ = list(_functions)
