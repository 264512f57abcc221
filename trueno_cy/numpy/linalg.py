"""All of `numpy.linalg`, with trueno_cy's functions swapped in."""

import numpy as _numpy

from trueno_cy.numpy import _wrappers

_wrappers.complete(globals(), _numpy.linalg)
