"""Lets Numba compile code that calls swapped functions. Numba finds this by its entry point."""

import functools
from typing import Any

import numpy as np

from trueno_cy.numpy._wrappers import NumpyWrapper


def register() -> None:
    """Give each swapped function the Numba type of NumPy's own."""
    from numba.core.registry import cpu_target
    from numba.extending import typeof_impl

    def typeof(otherwise: Any, value: Any, context: Any) -> Any:
        if isinstance(value, NumpyWrapper):
            return cpu_target.typing_context.resolve_value_type(value._numpy_func)
        return otherwise(value, context)

    # Numba dispatches on `__class__`, which is NumPy's for a swapped function too.
    for kind in (np.ufunc, type(np.sum)):
        typeof_impl.register(kind, functools.partial(typeof, typeof_impl.dispatch(kind)))
