"""All of `numpy.linalg`, with trueno_cy's functions swapped in."""

import numpy as _numpy

import trueno_cy as _trueno_cy
from trueno_cy.numpy import _mirrors

_mirrors.complete(globals(), _trueno_cy.linalg, _numpy.linalg)
