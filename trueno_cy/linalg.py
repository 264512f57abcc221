"""Linear algebra."""

from trueno_cy._ops.eigen.api import eigh, eigvalsh
from trueno_cy._ops.reduce.norm import norm
from trueno_cy._ops.solve.api import cholesky, det, inv, slogdet, solve
from trueno_cy._public import publish as _publish

__all__ = ["cholesky", "det", "eigh", "eigvalsh", "inv", "norm", "slogdet", "solve"]

_publish(globals())
