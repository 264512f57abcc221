"""NumPy's functions: faster, more accurate, and with the same bits on every machine."""

from trueno_cy import (
    _parametrised,
    backends,
    elementwise,
    errors,
    integer,
    linalg,
    normalization,
    reductions,
)
from trueno_cy._parametrised import *
from trueno_cy._version import __version__
from trueno_cy.backends import *
from trueno_cy.elementwise import *
from trueno_cy.errors import *
from trueno_cy.normalization import *
from trueno_cy.reductions import *

__all__ = ["__version__", "integer", "linalg"]
__all__ += _parametrised.__all__
__all__ += backends.__all__
__all__ += elementwise.__all__
__all__ += errors.__all__
__all__ += normalization.__all__
__all__ += reductions.__all__
