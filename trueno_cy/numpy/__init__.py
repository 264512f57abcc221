"""All of NumPy, with trueno_cy's functions swapped in: ``import trueno_cy.numpy as np``."""

import numpy as _numpy

from trueno_cy.numpy import _submodules, _wrappers

_wrappers.complete(globals(), _numpy)
_submodules.forward_to_numpy()
