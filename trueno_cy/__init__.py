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
    from trueno_cy import _public
    from trueno_cy import integer as integer
    from trueno_cy import linalg as linalg
    from trueno_cy._dispatch import interop as _libraries
    from trueno_cy._dispatch import registry as _registry
    from trueno_cy._dispatch.fork import lazy as _lazy
    from trueno_cy._interop.vector import *
    from trueno_cy._ops.bincount.api import *
    from trueno_cy._ops.convolve.api import *
    from trueno_cy._ops.copy.api import *
    from trueno_cy._ops.distance.api import *
    from trueno_cy._ops.einsum.api import *
    from trueno_cy._ops.elementwise.api import *
    from trueno_cy._ops.elementwise.parametrised import *
    from trueno_cy._ops.elementwise.parts import *
    from trueno_cy._ops.elementwise.rounding import *
    from trueno_cy._ops.histogram.api import *
    from trueno_cy._ops.indexing.api import *
    from trueno_cy._ops.matmul.api import *
    from trueno_cy._ops.order.api import *
    from trueno_cy._ops.reduce.api import *
    from trueno_cy._ops.reduce.normalization import *
    from trueno_cy._ops.reduce.weighted import *
    from trueno_cy._ops.scan.api import *
    from trueno_cy._ops.windows.api import *
    from trueno_cy._version import __version__ as __version__
    from trueno_cy.backends import *
    from trueno_cy.errors import *

    if not _TYPE_CHECKING:
        __all__ = [x for x in globals() if x[0] != "_" and x not in ("backends", "errors")]
        __all__ += ["__version__", "accelerate", "fuse", "gpu", "nn", "profile", "profiling"]
        __all__ += ["fft", "quant", "trace"]
    _public.publish(globals())
    _public.accept_old_pickles()

    # What the lower layers need of the upper ones.
    _registry.wrapper_of = _lazy("trueno_cy.numpy._wrappers", "wrapper_of")
    _libraries.map_formula = _lazy("trueno_cy._interop.dask.fused", "apply")
    _libraries.handlers["dask"] = _lazy("trueno_cy._interop.dask", "call")
    _libraries.handlers |= dict.fromkeys(
        ("pandas", "index", "xarray"), _lazy("trueno_cy._interop.labels", "call")
    )

if _TYPE_CHECKING:
    from trueno_cy import fft as fft
    from trueno_cy import gpu as gpu
    from trueno_cy import nn as nn
    from trueno_cy import profiling as profiling
    from trueno_cy import quant as quant
    from trueno_cy._compiler.accelerating import accelerate as accelerate
    from trueno_cy._compiler.fuse import fuse as fuse
    from trueno_cy.profiling import profile as profile
    from trueno_cy.profiling import trace as trace
else:
    # These load on first use, to keep the import quick.
    _MODULES = ("fft", "gpu", "nn", "profiling", "quant")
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
