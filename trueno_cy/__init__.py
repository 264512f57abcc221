"""NumPy's functions: faster, more accurate, and with the same bits on every machine."""

import sys as _sys
from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING


def _is_starting_a_command() -> bool:
    """Whether ``python -m trueno_cy`` is importing us only on its way to ``__main__``."""
    if _sys.argv[:1] != ["-m"] or f"{__name__}._cli" in _sys.modules:
        return False
    word = _sys.orig_argv[-len(_sys.argv)]
    return __name__ == (word.partition("m")[2] if word.startswith("-") else word)


# A command imports us again once its program needs us, so NumPy never loads before that.
if not _is_starting_a_command():
    from trueno_cy import _public, backends, errors, integer, linalg
    from trueno_cy._dispatch import registry as _registry
    from trueno_cy._dispatch.interop import Handler as _Handler
    from trueno_cy._dispatch.interop import handlers as _handlers
    from trueno_cy._interop import vector as _vector
    from trueno_cy._interop.vector import *
    from trueno_cy._ops.convolve import api as _signal
    from trueno_cy._ops.convolve.api import *
    from trueno_cy._ops.copy import api as _copying
    from trueno_cy._ops.copy.api import *
    from trueno_cy._ops.distance import api as _spatial
    from trueno_cy._ops.distance.api import *
    from trueno_cy._ops.elementwise import api as _elementwise
    from trueno_cy._ops.elementwise import parametrised as _parametrised
    from trueno_cy._ops.elementwise.api import *
    from trueno_cy._ops.elementwise.parametrised import *
    from trueno_cy._ops.matmul import api as _products
    from trueno_cy._ops.matmul.api import *
    from trueno_cy._ops.reduce import api as _reductions
    from trueno_cy._ops.reduce import normalization as _normalization
    from trueno_cy._ops.reduce.api import *
    from trueno_cy._ops.reduce.normalization import *
    from trueno_cy._version import __version__
    from trueno_cy.backends import *
    from trueno_cy.errors import *

    __all__ = ["__version__", "integer", "linalg"]
    __all__ += _parametrised.__all__
    __all__ += backends.__all__
    __all__ += _copying.__all__
    __all__ += _elementwise.__all__
    __all__ += errors.__all__
    __all__ += _normalization.__all__
    __all__ += _products.__all__
    __all__ += _reductions.__all__
    __all__ += _signal.__all__
    __all__ += _spatial.__all__
    __all__ += _vector.__all__
    __all__ += ["accelerate", "fuse", "gpu", "nn", "profile", "profiling", "quant", "trace"]
    _public.publish(globals())
    _public.accept_old_pickles()

    _registry.enter("numpy", globals())
    _registry.enter("numpy.linalg", {name: getattr(linalg, name) for name in linalg.__all__})

    def _loaded_by_its_first_call(module: str) -> _Handler:
        return lambda *call: _import_module(f"{__name__}.{module}").call(*call)

    _handlers["dask"] = _loaded_by_its_first_call("_interop.dask")
    _handlers |= dict.fromkeys(
        ("pandas", "index", "xarray"), _loaded_by_its_first_call("_interop.labels")
    )

if _TYPE_CHECKING:
    from trueno_cy import gpu, nn, profiling, quant
    from trueno_cy._compiler.accelerating import accelerate
    from trueno_cy._compiler.fuse import fuse
    from trueno_cy.profiling import profile, trace
else:
    # These load on first use, to keep the import quick.
    _MODULES = ("gpu", "nn", "profiling", "quant")
    _HOMES = {
        "accelerate": "_compiler.accelerating",
        "load_ipython_extension": "_compiler.ipython",
        "unload_ipython_extension": "_compiler.ipython",
        "fuse": "_compiler.fuse",
        "profile": "profiling",
        "trace": "profiling",
    }

    def __getattr__(name: str) -> object:
        if name not in (*_MODULES, *_HOMES):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = _import_module(f"{__name__}.{_HOMES.get(name, name)}")
        globals()[name] = getattr(module, name) if name in _HOMES else module
        if _HOMES.get(name, "").startswith("_"):
            globals()[name].__module__ = __name__
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
