"""What makes NumPy code work on a `DeviceArray`: operators, methods and NumPy's own functions."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from trueno_cy._cuda import manipulation
from trueno_cy._dispatch import registry
from trueno_cy.errors import DeviceArgumentError

_OF_SHAPE_AND_DTYPE = (np.shape, np.ndim, np.size, np.result_type, np.iscomplexobj, np.isrealobj)
_UFUNCS_OF_OPERATORS = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide,
    "floordiv": np.floor_divide, "mod": np.remainder, "pow": np.power, "matmul": np.matmul,
    "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor, "lshift": np.left_shift,
    "rshift": np.right_shift, "lt": np.less, "le": np.less_equal, "eq": np.equal,
    "ne": np.not_equal, "gt": np.greater, "ge": np.greater_equal,
}  # fmt: skip
_POWERS = {(int, 2): "square", (float, 0.5): "sqrt", (int, -1): "reciprocal"}  # as NumPy's `**`
_NUMBERS = frozenset({bool, int, float, complex, np.float32, np.float64})


def _reshape(
    a: Any, /, shape: Any = None, order: str = "C", *, newshape: Any = None, copy: Any = None
) -> Any:
    shape = newshape if shape is None else shape
    if (
        manipulation.order_of("reshape", a, order) != manipulation.order_of("reshape", a, "C")
        or order == "F"
    ):
        return _reshape(a.T, a._lengths(shape)[::-1], copy=copy).T
    if copy is False and a._view.reshaped(a._lengths(shape)) is None:
        raise ValueError(f"reshape: strides {a.strides} cannot give shape {shape} without a copy")
    return (a.copy() if copy else a).reshape(shape)


# Each has the parameters of NumPy's function.
_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.reshape: _reshape,
    np.transpose: lambda a, axes=None: a.transpose(axes),
    np.swapaxes: lambda a, axis1, axis2: a.swapaxes(axis1, axis2),
    np.ravel: lambda a, order="C": a.ravel(order),
    np.copy: lambda a, order="K", subok=False: a.copy(order),
    np.astype: lambda x, dtype, /, *, copy=True: x.astype(dtype, copy=copy),
    np.empty_like: manipulation.empty_like,
    np.zeros_like: lambda a, *rest, **keywords: manipulation.full_like(a, 0, *rest, **keywords),
    np.ones_like: lambda a, *rest, **keywords: manipulation.full_like(a, 1, *rest, **keywords),
    np.full_like: manipulation.full_like,
    np.concatenate: manipulation.concatenate,
    np.stack: manipulation.stack,
    np.expand_dims: manipulation.expand_dims,
    np.roll: manipulation.roll,
    np.take: manipulation.take,
    np.real: lambda val: val.real,
    np.imag: lambda val: val.imag,
    np.diff: manipulation.diff,
}


def _ours(name: str, record: registry.Record | None) -> Any:
    if record is None or record.gpu is None:
        raise DeviceArgumentError(f"{name} has no GPU kernel: call .get() first")
    return record.function


@functools.cache
def _named(name: str) -> Any:
    return _ours(name, registry.named(name))


@functools.cache
def _for_function(function: Any) -> Any:
    return _FUNCTIONS.get(function) or _ours(function.__name__, registry.find(function))


def _method(name: str) -> Callable[..., Any]:
    def method(self: Any, *arguments: Any, **keywords: Any) -> Any:
        return _named(name)(self, *arguments, **keywords)

    method.__name__, method.__doc__ = name, f"The same as ``trueno_cy.{name}`` of this array."
    return method


def _on_host_without_data(value: Any) -> Any:
    is_ours = isinstance(value, NumPyProtocols)
    return np.broadcast_to(np.empty((), value.dtype), value.shape) if is_ours else value


def _overrides(kind: type, protocol: str) -> bool:
    """Whether another library's type has a say in NumPy's calls."""
    usual = getattr(np.ndarray, protocol)
    return not issubclass(kind, NumPyProtocols) and getattr(kind, protocol, usual) is not usual


class NumPyProtocols(NDArrayOperatorsMixin):
    __slots__ = ()

    all, any, argmax, argmin = map(_method, ("all", "any", "argmax", "argmin"))
    cumsum, dot, max, mean, min = map(_method, ("cumsum", "dot", "max", "mean", "min"))
    prod, std, sum, var = map(_method, ("prod", "std", "sum", "var"))

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Any:
        """The same as ``trueno_cy.clip`` of this array.

        Parameters
        ----------
        min, max : scalar, DeviceArray or None, optional
            The limits. None leaves that side open.
        out : DeviceArray, optional
            Where to write the result.
        """
        return _for_function(np.clip)(self, min, max, out)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        raise DeviceArgumentError("a DeviceArray never moves to the host unasked: call .get()")

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        for value in (
            (*inputs, *keywords.get("out", ()), keywords.get("where")) if keywords else inputs
        ):
            kind = type(value)
            if (
                kind is not type(self)
                and kind not in _NUMBERS
                and _overrides(kind, "__array_ufunc__")
            ):
                return NotImplemented
        if ufunc is np.positive and method == "__call__" and not keywords:
            return inputs[0].copy("K")
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return _named(name)(*inputs, **keywords)  # SciPy's ufuncs too

    def __array_function__(
        self, function: Any, types: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        for kind in types:
            if kind is not type(self) and _overrides(kind, "__array_function__"):
                return NotImplemented
        if function in _OF_SHAPE_AND_DTYPE:
            on_host = {name: _on_host_without_data(value) for name, value in keywords.items()}
            return function(*map(_on_host_without_data, arguments), **on_host)
        return _for_function(function)(*arguments, **keywords)

    def __neg__(self) -> Any:
        return _named("negative")(self)


def _operator(method: str, name: str, form: str) -> Callable[[Any, Any], Any]:
    """Spare the usual operands the way through NumPy."""
    through_numpy = getattr(NDArrayOperatorsMixin, method)

    def operate(self: Any, other: Any) -> Any:
        if type(other) is not type(self) and type(other) not in _NUMBERS:
            return through_numpy(self, other)
        if form == "r":
            return _named(name)(other, self)
        may_be_unary = name == "power" and type(other) in (int, float) and self.dtype.kind in "fc"
        if may_be_unary and (unary := _POWERS.get((type(other), other))):
            return _named(unary)(self, out=self if form else None)
        return _named(name)(self, other, out=self) if form else _named(name)(self, other)

    operate.__name__ = method
    return operate


for _stem, _ufunc in _UFUNCS_OF_OPERATORS.items():
    for _form in ("", "r", "i"):
        if hasattr(NDArrayOperatorsMixin, _special := f"__{_form}{_stem}__"):
            setattr(NumPyProtocols, _special, _operator(_special, _ufunc.__name__, _form))
