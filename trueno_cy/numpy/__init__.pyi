from numpy import *

from trueno_cy.numpy import fft as fft  # type: ignore[no-redef]
from trueno_cy.numpy import linalg as linalg  # type: ignore[no-redef]
