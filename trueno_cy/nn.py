"""The kernels of a transformer."""

from trueno_cy._ops.attention.api import attention
from trueno_cy._ops.elementwise.swiglu import swiglu
from trueno_cy._ops.layer_norm.api import layer_norm, rms_norm
from trueno_cy._ops.quant.linear import linear
from trueno_cy._ops.rope.api import rope

__all__ = ["attention", "layer_norm", "linear", "rms_norm", "rope", "swiglu"]
