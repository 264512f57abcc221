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
    from trueno_cy import (
        _namesakes,
        _neighbours,
        _parametrised,
        backends,
        copying,
        elementwise,
        errors,
        integer,
        linalg,
        normalization,
        products,
        reductions,
        signal,
        spatial,
        vector,
    )
    from trueno_cy._parametrised import *
    from trueno_cy._version import __version__
    from trueno_cy.backends import *
    from trueno_cy.copying import *
    from trueno_cy.elementwise import *
    from trueno_cy.errors import *
    from trueno_cy.normalization import *
    from trueno_cy.products import *
    from trueno_cy.reductions import *
    from trueno_cy.signal import *
    from trueno_cy.spatial import *
    from trueno_cy.vector import *

    __all__ = ["__version__", "integer", "linalg"]
    __all__ += _parametrised.__all__
    __all__ += backends.__all__
    __all__ += copying.__all__
    __all__ += elementwise.__all__
    __all__ += errors.__all__
    __all__ += normalization.__all__
    __all__ += products.__all__
    __all__ += reductions.__all__
    __all__ += signal.__all__
    __all__ += spatial.__all__
    __all__ += vector.__all__
    __all__ += ["accelerate", "fuse", "gpu", "nn", "profile", "profiling", "quant", "trace"]

    _namesakes.enter("numpy", globals())
    _namesakes.enter("numpy.linalg", {name: getattr(linalg, name) for name in linalg.__all__})

    def _loaded_by_its_first_call(module: str) -> _neighbours.Handler:
        return lambda *call: _import_module(f"{__name__}.{module}").call(*call)

    _neighbours.handlers["dask"] = _loaded_by_its_first_call("_dask")
    _neighbours.handlers |= dict.fromkeys(
        ("pandas", "index", "xarray"), _loaded_by_its_first_call("_labels")
    )

if _TYPE_CHECKING:
    from trueno_cy import gpu, nn, profiling, quant
    from trueno_cy._compiler.accelerating import accelerate
    from trueno_cy.fusion import fuse
    from trueno_cy.profiling import profile, trace
else:
    # These load on first use, to keep the import quick.
    _MODULES = ("gpu", "nn", "profiling", "quant")
    _HOMES = {
        "accelerate": "_compiler.accelerating",
        "load_ipython_extension": "_compiler.ipython",
        "unload_ipython_extension": "_compiler.ipython",
        "fuse": "fusion",
        "profile": "profiling",
        "trace": "profiling",
    }

    def __getattr__(name: str) -> object:
        if name not in (*_MODULES, *_HOMES):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = _import_module(f"{__name__}.{_HOMES.get(name, name)}")
        globals()[name] = getattr(module, name) if name in _HOMES else module
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
