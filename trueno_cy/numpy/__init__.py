"""All of NumPy, with trueno_cy's functions swapped in: ``import trueno_cy.numpy as np``."""

import importlib as _importlib

import numpy as _numpy

from trueno_cy.numpy import _submodules, _wrappers

_wrappers.complete(globals(), _numpy)
linalg = _importlib.import_module("trueno_cy.numpy.linalg")
_submodules.forward_to_numpy()
globals().pop("fft", None)


def __getattr__(name: str) -> object:
    """As in NumPy, `fft` loads on first use."""
    return _importlib.import_module(f"{__name__}.fft") if name == "fft" else getattr(_numpy, name)
