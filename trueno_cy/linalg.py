"""Linear algebra."""

from trueno_cy._ops.eigen.api import eigh, eigvalsh
from trueno_cy._ops.reduce.norm import norm

__all__ = ["eigh", "eigvalsh", "norm"]
