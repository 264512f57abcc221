"""The backends that tests loop over."""

import os

import trueno_cy as tc

CPU_BACKENDS = [backend for backend in tc.available_backends() if backend != tc.Backend.CUDA]


def to_be_built(names):
    """Those of these instruction sets that TRUENO_TARGETS does not leave out, after scalar."""
    chosen = os.environ.get("TRUENO_TARGETS", "").replace(",", " ").split()
    return ["scalar", *(name for name in names if name in chosen or not chosen)]
