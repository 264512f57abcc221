"""The kernels of a transformer, and pooling."""

from trueno_cy._ops.attention.api import attention
from trueno_cy._ops.elementwise.swiglu import swiglu
from trueno_cy._ops.layer_norm.api import layer_norm, rms_norm
from trueno_cy._ops.quant.linear import linear
from trueno_cy._ops.rope.api import rope
from trueno_cy._ops.windows.pools import avg_pool2d, max_pool2d
from trueno_cy._public import publish as _publish

__all__ = [
    "attention", "avg_pool2d", "layer_norm", "linear", "max_pool2d", "rms_norm", "rope", "swiglu",
]  # fmt: skip
__path__: list[str] = []  # old pickles name modules below this one

_publish(globals())
