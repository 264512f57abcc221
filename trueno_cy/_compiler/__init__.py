"""Runs unedited NumPy code on our kernels; docs/internals/compiler.rst follows one statement."""
