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

__all__ = [
    "BatchedRopeKernel",
    "PreciseRopeIndirectKernel",
    "PreciseRopeKernel",
    "RopeIndirectKernel",
    "RopeKernel",
    "RopeNeoxIndirectKernel",
    "RopeNeoxKernel",
]
