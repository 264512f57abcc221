"""A one-dimensional array that pins a backend."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from trueno_cy._array import array_types
from trueno_cy._dispatch import validation
from trueno_cy._ops.elementwise import api as elementwise
from trueno_cy._ops.elementwise import integer, parametrised
from trueno_cy._ops.matmul import api as products
from trueno_cy._ops.reduce import api as reductions
from trueno_cy._ops.reduce import normalization
from trueno_cy._ops.reduce.dot import dot as _dot
from trueno_cy._ops.reduce.norm import norm as _norm
from trueno_cy._ops.scan.api import cumsum as _cumsum
from trueno_cy.backends import Backend, get_backend, use_backend
from trueno_cy.errors import ShapeError

__all__ = ["Vector"]

_Method = Callable[..., Any]


def _operator(name: str, *, reflected: bool = False, in_place: bool = False) -> _Method:
    def operator(self: Vector, other: Any) -> Any:
        if not isinstance(other, Vector | np.ndarray | np.generic | int | float | list | tuple):
            return NotImplemented
        other = list(other) if isinstance(other, tuple) else other
        operands = (other, self) if reflected else (self, other)
        return self._call(_FUNCTIONS[name], operands, {"out": self} if in_place else {})

    return operator


def _operators(name: str) -> tuple[_Method, _Method, _Method]:
    return _operator(name), _operator(name, reflected=True), _operator(name, in_place=True)


def _method(name: str) -> _Method:
    def method(self: Vector, /, *arguments: Any, **keywords: Any) -> Any:
        return self._call(_FUNCTIONS[name], (self, *arguments), keywords)

    method.__name__, method.__qualname__ = name, f"Vector.{name}"
    method.__doc__ = f"Call the function ``{name}`` with this vector first, on its backend."
    return method


class Vector:
    """A one-dimensional array whose methods and operators are trueno_cy's, on one backend.

    Every elementwise function, reduction and product is a method, such as ``v.relu()`` or
    ``v.dot(w)``. It runs on the backend of the vector that it is called on, and a one-dimensional
    result is a `Vector` on that backend. ``np.asarray(v)`` gives the elements, without a copy.

    Parameters
    ----------
    data : array_like
        An array keeps its dtype and is not copied. A list or other sequence becomes float32.
    backend : Backend or str, optional
        By default that of `data` if it is a vector, or else the one in use now.

    Examples
    --------
    >>> tc.Vector([-1, 2, 3]).relu().tolist()
    [0.0, 2.0, 3.0]
    """

    __slots__ = ("_backend", "_values")
    __array_priority__ = 100.0  # ``array + vector`` is ours to compute
    _wraps_ndarray = True  # the functions take its elements, and do not defer to its methods

    def __init__(self, data: ArrayLike, backend: Backend | str | None = None) -> None:
        if array_types.is_masked(data):
            raise TypeError("Vector: data is a masked array, whose mask a vector cannot hold")
        values = np.asarray(data)
        if not hasattr(data, "dtype") and values.dtype.kind in "biuf":
            with np.errstate(all="ignore"):
                values = values.astype(np.float32)
        if not validation.is_numeric(values.dtype):
            needed = validation.NUMERIC_NEEDED
            raise TypeError(f"Vector: data has dtype {values.dtype}, but {needed}")
        if values.ndim != 1:
            raise ShapeError(f"Vector: data must have one dimension, got shape {values.shape}")
        if backend is None:
            backend = data.backend if isinstance(data, Vector) else get_backend()
        with use_backend(backend) as checked:
            self._values, self._backend = values, checked

    @property
    def backend(self) -> Backend:
        """The backend that its methods and operators run on."""
        return self._backend

    @property
    def shape(self) -> tuple[int, ...]:
        """Its length, as a tuple."""
        return self._values.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The dtype of its elements."""
        return self._values.dtype

    def tolist(self) -> list[Any]:
        """Return the elements as Python numbers."""
        return list(self._values.tolist())

    def _unwrap(self, value: Any) -> Any:
        if isinstance(value, Vector):
            return value._values
        # A list must not widen float32, but beside any other dtype NumPy's reading is best.
        if isinstance(value, list) and self.dtype == np.float32:
            array = np.asarray(value)
            with np.errstate(all="ignore"):
                return array.astype(np.float32) if array.dtype.kind in "iuf" else array
        return value

    def _wrap(self, result: Any) -> Any:
        if type(result) is tuple:
            return tuple(map(self._wrap, result))
        if type(result) is not np.ndarray or result.ndim != 1:
            return result
        vector = object.__new__(Vector)
        vector._values, vector._backend = result, self._backend
        return vector

    def _call(self, function: _Method, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        named = {name: self._unwrap(value) for name, value in keywords.items() if name != "out"}
        if "out" in keywords:
            out = keywords["out"]
            named["out"] = out._values if isinstance(out, Vector) else out
        with use_backend(self._backend):
            result = function(*map(self._unwrap, arguments), **named)
        return self._wrap(result) if keywords.get("out") is None else keywords["out"]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._values, dtype, copy=copy)

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def __bool__(self) -> bool:
        return bool(self._values)

    def __getitem__(self, index: Any) -> Any:
        return self._wrap(self._values[index._values if isinstance(index, Vector) else index])

    def __setitem__(self, index: Any, value: ArrayLike) -> None:
        self._values[index._values if isinstance(index, Vector) else index] = value

    def __repr__(self) -> str:
        values = np.array2string(self._values, separator=", ", prefix="Vector(")
        return f"Vector({values}, dtype={self.dtype}, backend='{self._backend}')"

    def __pos__(self) -> Vector:
        return Vector(self._values.copy(), self._backend)

    __neg__, __abs__, __invert__ = _method("negative"), _method("abs"), _method("invert")
    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("subtract")
    __mul__, __rmul__, __imul__ = _operators("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _operators("divide")
    __floordiv__, __rfloordiv__, __ifloordiv__ = _operators("floor_divide")
    __mod__, __rmod__, __imod__ = _operators("remainder")
    __pow__, __rpow__, __ipow__ = _operators("power")
    __and__, __rand__, __iand__ = _operators("bitwise_and")
    __or__, __ror__, __ior__ = _operators("bitwise_or")
    __xor__, __rxor__, __ixor__ = _operators("bitwise_xor")
    __lshift__, __rlshift__, __ilshift__ = _operators("left_shift")
    __rshift__, __rrshift__, __irshift__ = _operators("right_shift")
    __matmul__, __rmatmul__ = _operators("matmul")[:2]
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> _Method: ...


_FUNCTIONS: dict[str, _Method] = {"cumsum": _cumsum, "dot": _dot, "norm": _norm}
_FUNCTIONS |= {
    name: getattr(module, name)
    for module in (elementwise, parametrised, integer, reductions, normalization, products)
    for name in module.__all__
}
for _name in _FUNCTIONS:
    setattr(Vector, _name, _method(_name))
