"""Operations on int32 and uint32 that are defined on every input."""

from trueno_cy._ops.elementwise.integer import *
from trueno_cy._ops.elementwise.integer import __all__ as __all__
from trueno_cy._public import publish as _publish

_publish(globals())
