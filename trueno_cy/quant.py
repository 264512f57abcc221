"""Matrices of weights in GGUF's formats, which `nn.linear` multiplies as they are."""

from trueno_cy._ops.quant.api import quantize
from trueno_cy._ops.quant.formats import FORMATS
from trueno_cy._ops.quant.matrix import QuantizedMatrix
from trueno_cy._public import publish as _publish

__all__ = ["FORMATS", "QuantizedMatrix", "quantize"]
__path__: list[str] = []  # old pickles name modules below this one

_publish(globals())
