"""The kernels of a transformer."""

from trueno_cy.nn._attention import attention
from trueno_cy.nn._linear import linear
from trueno_cy.nn._norms import layer_norm, rms_norm
from trueno_cy.nn._rope import rope
from trueno_cy.nn._swiglu import swiglu

__all__ = ["attention", "layer_norm", "linear", "rms_norm", "rope", "swiglu"]
