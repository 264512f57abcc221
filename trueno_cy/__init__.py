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


# These modules are imported when one of their names is first needed, to keep the import quick.
_FAMILIES = {
    "_ops.bincount.api": "bincount",
    "_ops.convolve.api": "convolve convolve2d correlate correlate2d",
    "_ops.copy.api": "ascontiguousarray",
    "_ops.distance.api": "cdist",
    "_ops.einsum.api": "cross einsum tensordot",
    "_ops.histogram.api": "histogram histogram2d histogramdd",
    "_ops.indexing.api": "compress count_nonzero flatnonzero nonzero take take_along_axis",
    "_ops.matmul.api": "corrcoef cov matmul outer",
    "_ops.order.api": "argpartition argsort digitize interp median nanmedian nanpercentile "
    "nanquantile partition percentile quantile searchsorted sort top_k unique",
    "_ops.reduce.dot": "dot",
    "_ops.reduce.weighted": "average vdot",
    "_ops.scan.api": "cumprod cumsum diff",
    "_ops.windows.api": "move_max move_mean move_min move_std move_sum move_var",
}
_FAMILIES_IN_SUBMODULES = {
    "_ops.eigen.api": "eigh eigvalsh",
    "_ops.fft.api": "fft fft2 fftn hfft ifft ifft2 ifftn ihfft irfft irfft2 irfftn "
    "rfft rfft2 rfftn",
    "_ops.solve.api": "cholesky det inv slogdet solve",
}
_OTHERS = {
    "_compiler.accelerating": "accelerate",
    "_compiler.fuse": "fuse",
    "_compiler.ipython": "load_ipython_extension unload_ipython_extension",
    "_interop.vector": "Vector",
    "profiling": "profile trace",
}
_MODULES = ("fft", "gpu", "linalg", "nn", "profiling", "quant")


def _homes(table: dict[str, str]) -> dict[str, str]:
    return {name: f"{__name__}.{home}" for home, names in table.items() for name in names.split()}


_HOMES = _homes(_FAMILIES | _OTHERS)

# A command imports us again once its program needs us, so NumPy never loads before that.
if not _is_starting_a_command():
    from trueno_cy import _public
    from trueno_cy import integer as integer
    from trueno_cy._dispatch import interop as _libraries
    from trueno_cy._dispatch import registry as _registry
    from trueno_cy._dispatch.fork import lazy as _lazy
    from trueno_cy._ops.elementwise.api import *
    from trueno_cy._ops.elementwise.parametrised import *
    from trueno_cy._ops.elementwise.parts import *
    from trueno_cy._ops.elementwise.rounding import *
    from trueno_cy._ops.reduce import norm as _norm  # noqa: F401  (it makes a record)
    from trueno_cy._ops.reduce.api import *
    from trueno_cy._ops.reduce.normalization import *
    from trueno_cy._version import __version__ as __version__
    from trueno_cy.backends import *
    from trueno_cy.errors import *

    if not _TYPE_CHECKING:
        __all__ = [x for x in globals() if x[0] != "_" and x not in ("backends", "errors")]
        __all__ += ["__version__", *_MODULES, *(x for x in _HOMES if "ipython" not in x)]
    _public.publish(globals())
    _public.accept_old_pickles()

    # What the lower layers need of the upper ones.
    _registry.homes |= _homes(_FAMILIES | _FAMILIES_IN_SUBMODULES)
    _registry.wrapper_of = _lazy("trueno_cy.numpy._wrappers", "wrapper_of")
    _libraries.map_formula = _lazy("trueno_cy._interop.dask.fused", "apply")
    _libraries.handlers["dask"] = _lazy("trueno_cy._interop.dask", "call")
    _libraries.handlers |= dict.fromkeys(
        ("pandas", "index", "xarray"), _lazy("trueno_cy._interop.labels", "call")
    )

if _TYPE_CHECKING:
    from trueno_cy import fft as fft
    from trueno_cy import gpu as gpu
    from trueno_cy import linalg as linalg
    from trueno_cy import nn as nn
    from trueno_cy import profiling as profiling
    from trueno_cy import quant as quant
    from trueno_cy._compiler.accelerating import accelerate as accelerate
    from trueno_cy._compiler.fuse import fuse as fuse
    from trueno_cy._interop.vector import *
    from trueno_cy._ops.bincount.api import *
    from trueno_cy._ops.convolve.api import *
    from trueno_cy._ops.copy.api import *
    from trueno_cy._ops.distance.api import *
    from trueno_cy._ops.einsum.api import *
    from trueno_cy._ops.histogram.api import *
    from trueno_cy._ops.indexing.api import *
    from trueno_cy._ops.matmul.api import *
    from trueno_cy._ops.order.api import *
    from trueno_cy._ops.reduce.dot import *
    from trueno_cy._ops.reduce.weighted import *
    from trueno_cy._ops.scan.api import *
    from trueno_cy._ops.windows.api import *
    from trueno_cy.profiling import profile as profile
    from trueno_cy.profiling import trace as trace
else:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return _import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = getattr(_import_module(_HOMES[name]), name)
        if _HOMES[name].startswith(f"{__name__}._"):
            _import_module("trueno_cy._public").publish_one(value, __name__)
        return globals().setdefault(name, value)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
