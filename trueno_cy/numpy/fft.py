"""All of `numpy.fft`, with trueno_cy's functions swapped in."""

import numpy.fft as _theirs

from trueno_cy.numpy import _wrappers

_wrappers.complete(globals(), _theirs)
