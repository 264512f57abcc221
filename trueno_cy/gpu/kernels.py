"""A descriptor for each RoPE kernel, to launch it or read its PTX. `nn.rope` picks among them."""

from trueno_cy._ops.rope.descriptors import (
    BatchedRopeKernel,
    PreciseRopeIndirectKernel,
    PreciseRopeKernel,
    RopeIndirectKernel,
    RopeKernel,
    RopeNeoxIndirectKernel,
    RopeNeoxKernel,
)
from trueno_cy._public import publish as _publish

__all__ = [
    "BatchedRopeKernel",
    "PreciseRopeIndirectKernel",
    "PreciseRopeKernel",
    "RopeIndirectKernel",
    "RopeKernel",
    "RopeNeoxIndirectKernel",
    "RopeNeoxKernel",
]

_publish(globals())
