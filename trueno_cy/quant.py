"""Matrices of weights in GGUF's formats, which `nn.linear` multiplies as they are."""

from trueno_cy._ops.quant.api import quantize
from trueno_cy._ops.quant.formats import FORMATS
from trueno_cy._ops.quant.matrix import QuantizedMatrix

__all__ = ["FORMATS", "QuantizedMatrix", "quantize"]
