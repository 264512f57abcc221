"""Linear algebra."""

from trueno_cy._ops.eigen.api import eigh, eigvalsh
from trueno_cy._ops.reduce.norm import norm
from trueno_cy._public import publish as _publish

__all__ = ["eigh", "eigvalsh", "norm"]

_publish(globals())
