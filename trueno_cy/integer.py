"""Operations on int32 and uint32 that are defined on every input."""

from trueno_cy._ops.elementwise.integer import *
from trueno_cy._ops.elementwise.integer import __all__ as __all__
