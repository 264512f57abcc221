"""The exceptions that trueno_cy raises, beside NumPy's own `TypeError` and `AxisError`."""

__all__ = [
    "BackendUnavailableError",
    "DeviceArgumentError",
    "GpuError",
    "InvalidInputError",
    "ShapeError",
    "TruenoError",
]


class TruenoError(Exception):
    """The base class of trueno_cy's exceptions.

    Examples
    --------
    >>> try:
    ...     tc.add([1, 2], [1, 2, 3])
    ... except tc.TruenoError as error:
    ...     print(type(error).__name__)
    ShapeError
    """


class ShapeError(TruenoError, ValueError):
    """The shapes of the arguments do not fit together.

    Examples
    --------
    >>> tc.dot([1, 2], [1, 2, 3])
    Traceback (most recent call last):
    trueno_cy.errors.ShapeError: dot: a of shape (2,) and b of shape (3,) are not aligned
    """


class InvalidInputError(TruenoError, ValueError):
    """An argument has the right type but a value that cannot be used.

    Examples
    --------
    >>> tc.normalize([1.0], ord=3)
    Traceback (most recent call last):
    trueno_cy.errors.InvalidInputError: normalize: ord must be 1, 2 or inf, got 3
    """


class DeviceArgumentError(TruenoError, TypeError):
    """A call mixes host and device arrays, or is one that the GPU has no kernel for.

    Examples
    --------
    >>> tc.add(tc.gpu.asarray([1.0]), np.ones(1))  # doctest: +SKIP
    Traceback (most recent call last):
    trueno_cy.errors.DeviceArgumentError: add: ...
    """


class BackendUnavailableError(TruenoError, RuntimeError):
    """The backend that was asked for cannot run on this machine.

    Examples
    --------
    >>> with tc.use_backend("avx2"), tc.use_backend("neon"):  # no CPU has both
    ...     pass
    Traceback (most recent call last):
    trueno_cy.errors.BackendUnavailableError: ...
    """


class GpuError(TruenoError, RuntimeError):
    """The GPU, its driver or its compiler failed.

    Examples
    --------
    >>> tc.gpu.kernels.RopeKernel(1, 2).emit_ptx("sm_10")  # doctest: +SKIP
    Traceback (most recent call last):
    trueno_cy.errors.GpuError: ...
    """
