"""The transforms of `numpy.fft`. They differ in a few traits, so they share their bodies."""

import functools
import math
import operator
import textwrap
from collections.abc import Callable, Sequence
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trueno_cy._array import devices
from trueno_cy._dispatch import interop, validation
from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.operands import host_array, write_out
from trueno_cy._dispatch.operation import PythonOperation, operation
from trueno_cy._dispatch.validation import Out, Shape
from trueno_cy._ops.fft import cpu
from trueno_cy._ops.fft.plan import Kind, Plan, plan

Integers = Sequence[int] | None


class OfOneAxis(Protocol):
    def __call__(
        self,
        a: ArrayLike,
        n: int | None = ...,
        axis: int = ...,
        norm: str | None = ...,
        out: Out = ...,
    ) -> NDArray[Any]: ...


class OfManyAxes(Protocol):
    def __call__(
        self,
        a: ArrayLike,
        s: Integers = ...,
        axes: Integers = ...,
        norm: str | None = ...,
        out: Out = ...,
    ) -> NDArray[Any]: ...


class Fourier(cpu.TransformOperation, PythonOperation):
    """A public transform."""

    _parameters: tuple[str, ...]
    _default_axes: Any
    _plan: Callable[..., Plan]
    _always_fills_out: bool  # some releases of NumPy ignore the `out` of a few functions


def _integers(function: str, name: str, value: Any, many: bool) -> Any:
    try:
        if many and value is not None and any(x is None for x in value):
            raise Unsupported(f"None in {name}, which NumPy warns about")
        return (
            value
            if value is None
            else tuple(map(operator.index, value))
            if many
            else operator.index(value)
        )
    except TypeError:
        expected = "a sequence of integers" if many else "an integer"
        raise TypeError(f"{function}: {name} must be {expected}, got {value!r}") from None


def _run(public: Fourier, a: Any, lengths: Any, axes: Any, norm: Any, out: Any) -> Any:
    name, array = public.__name__, host_array(a, "__array_function__")
    if devices.runs_on_gpu(array, out):
        raise Unsupported("a Fourier transform")
    many = public._parameters[2] == "axes"
    lengths = _integers(name, public._parameters[1], lengths, many)
    axes = _integers(name, public._parameters[2], axes, many)
    passes, shape, dtype = public._plan(array.shape, array.dtype, lengths, axes, norm and str(norm))
    if out is not None:
        if type(out) is not np.ndarray or out.dtype != dtype:
            raise Unsupported("an out of another type or dtype")
        if interop.in_drop_in.get() and not public._always_fills_out:
            raise Unsupported("an out that NumPy may ignore")
        validation.check_out(name, out, shape)
    if (result := cpu.transform(passes, array, out)) is None:
        raise Unsupported("a floating-point error, or a lack of memory")
    return write_out(result, out)


_DOCSTRING = """{summary}

The result has the bits of ``numpy.fft.{name}``, whose own code transforms each line.

Parameters
----------
a : array_like
    The input.
{lengths_and_axes}
norm : {{"backward", "ortho", "forward"}}, optional
    Which direction is divided by the length. With "ortho", both are divided by its root.
out : ndarray, optional
    Where to write the result.

Returns
-------
ndarray
    {returns}

Examples
--------
{example}
"""
_ONE_AXIS = """\
n : int, optional
    The length of the transform, for which `a` is cut or padded with zeros.
axis : int, optional
    The axis to transform."""
_MANY_AXES = """\
s : sequence of int, optional
    The length of the transform along each of `axes`, for which `a` is cut or padded with zeros.
axes : sequence of int, optional
    The axes to transform."""


def _flops(a: Shape, b: Shape, size: int) -> int:
    return int(5 * size * math.log2(max(a[-1:], default=0) or 1))


def _publish(
    function: Callable[..., Any], kind: Kind, text: str, axes: Any, always_fills_out: bool
) -> Fourier:
    summary, _, example = text.partition("\n")
    returns = "Complex numbers, with the zero frequency first."
    if kind.takes_reals:
        returns = (
            "Complex numbers: ``n // 2 + 1`` along the last transformed axis, of length ``n``."
        )
    elif kind.gives_reals:
        returns = (
            "Reals: by default ``2 * (m - 1)`` along the last transformed axis, of length ``m``."
        )
    elif kind.is_inverse:
        returns = "Complex numbers."
    function.__name__ = function.__qualname__ = kind.name
    function.__doc__ = _DOCSTRING.format(
        summary=summary,
        name=kind.name,
        lengths_and_axes=_MANY_AXES if kind.has_many_axes else _ONE_AXIS,
        returns=returns,
        example=textwrap.dedent(example).strip(),
    )
    dtypes = ("float32", "float64", *("complex64", "complex128") * (not kind.takes_reals))
    decorate = operation(getattr(np.fft, kind.name), Fourier, dtypes=dtypes, flops=_flops)
    public = cast(Fourier, decorate(function))
    public._parameters = function.__code__.co_varnames[:5]
    public._default_axes, public._always_fills_out = axes, always_fills_out
    public._plan = validation.cached_plan(functools.partial(plan, kind))
    return public


def _of_one_axis(kind: Kind, text: str, always_fills_out: bool = True) -> OfOneAxis:
    def function(
        a: ArrayLike, n: int | None = None, axis: int = -1, norm: str | None = None, out: Out = None
    ) -> Any:
        return _run(public, a, n, axis, norm, out)

    public = _publish(function, kind, text, -1, always_fills_out)
    return cast(OfOneAxis, public)


def _of_many_axes(
    kind: Kind, default: Integers, text: str, always_fills_out: bool = True
) -> OfManyAxes:
    def function(
        a: ArrayLike,
        s: Integers = None,
        axes: Integers = default,
        norm: str | None = None,
        out: Out = None,
    ) -> Any:
        return _run(public, a, s, axes, norm, out)

    public = _publish(function, kind._replace(has_many_axes=True), text, default, always_fills_out)
    return cast(OfManyAxes, public)


fft = _of_one_axis(
    Kind("fft", False),
    """The discrete Fourier transform along one axis.
    >>> tc.fft.fft([1, 2, 1, 0])
    array([4.+0.j, 0.-2.j, 0.+0.j, 0.+2.j])""",
)
ifft = _of_one_axis(
    Kind("ifft", True),
    """The inverse of `fft`.
    >>> tc.fft.ifft([4, -2j, 0, 2j]).real
    array([1., 2., 1., 0.])""",
)
rfft = _of_one_axis(
    Kind("rfft", False, takes_reals=True),
    """The transform of real numbers along one axis, without its negative frequencies.
    >>> tc.fft.rfft([1, 2, 1, 0])
    array([4.+0.j, 0.-2.j, 0.+0.j])""",
)
irfft = _of_one_axis(
    Kind("irfft", True, gives_reals=True),
    """The inverse of `rfft`.
    >>> tc.fft.irfft([4, -2j, 0])
    array([1., 2., 1., 0.])""",
)
hfft = _of_one_axis(
    Kind("hfft", False, gives_reals=True, conjugates=True),
    """The real spectrum of a signal with Hermitian symmetry, from the first half of that signal.
    >>> tc.fft.hfft([1, 0.5j, 0])
    array([1., 2., 1., 0.])""",
    always_fills_out=False,
)
ihfft = _of_one_axis(
    Kind("ihfft", True, takes_reals=True, conjugates=True),
    """The inverse of `hfft`.
    >>> abs(tc.fft.ihfft([1, 2, 1, 0]))
    array([1. , 0.5, 0. ])""",
)
fft2 = _of_many_axes(
    Kind("fft2", False),
    (-2, -1),
    """The transform over two axes, by default the last two.
    >>> tc.fft.fft2([[1, 2], [3, 4]]).real
    array([[10., -2.],
           [-4.,  0.]])""",
)
ifft2 = _of_many_axes(
    Kind("ifft2", True),
    (-2, -1),
    """The inverse of `fft2`.
    >>> tc.fft.ifft2([[10, -2], [-4, 0]]).real
    array([[1., 2.],
           [3., 4.]])""",
    always_fills_out=False,
)
rfft2 = _of_many_axes(
    Kind("rfft2", False, takes_reals=True),
    (-2, -1),
    """The transform of real numbers over two axes, of which the last is halved as by `rfft`.
    >>> tc.fft.rfft2(np.ones((2, 4))).real
    array([[8., 0., 0.],
           [0., 0., 0.]])""",
)
irfft2 = _of_many_axes(
    Kind("irfft2", True, gives_reals=True),
    (-2, -1),
    """The inverse of `rfft2`.
    >>> tc.fft.irfft2([[8, 0, 0], [0, 0, 0]])
    array([[1., 1., 1., 1.],
           [1., 1., 1., 1.]])""",
    always_fills_out=False,
)
fftn = _of_many_axes(
    Kind("fftn", False),
    None,
    """The transform over any axes, by default all.
    >>> tc.fft.fftn(np.ones((2, 3, 4)))[0, 0, :2]
    array([24.+0.j,  0.+0.j])""",
)
ifftn = _of_many_axes(
    Kind("ifftn", True),
    None,
    """The inverse of `fftn`.
    >>> tc.fft.ifftn(np.ones((2, 2, 4)))[0, 0, :2]
    array([1.+0.j, 0.+0.j])""",
)
rfftn = _of_many_axes(
    Kind("rfftn", False, takes_reals=True),
    None,
    """The transform of real numbers over any axes, of which the last is halved as by `rfft`.
    >>> tc.fft.rfftn(np.ones((2, 3, 8))).shape
    (2, 3, 5)""",
)
irfftn = _of_many_axes(
    Kind("irfftn", True, gives_reals=True),
    None,
    """The inverse of `rfftn`.
    >>> tc.fft.irfftn(np.ones((2, 3, 5)), s=(3, 9), axes=(1, 2)).shape
    (2, 3, 9)""",
)
