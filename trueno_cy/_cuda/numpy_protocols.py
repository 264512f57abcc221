"""What makes NumPy code work on a `DeviceArray`: operators, methods and NumPy's own functions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from trueno_cy._dispatch import registry
from trueno_cy.errors import DeviceArgumentError

_OF_SHAPE_AND_DTYPE = (np.shape, np.ndim, np.size, np.result_type, np.iscomplexobj, np.isrealobj)
_AS_METHODS = (np.reshape, np.transpose, np.swapaxes, np.copy, np.astype)
_FILLS: dict[Any, int | None] = {np.empty_like: None, np.zeros_like: 0, np.ones_like: 1}


def _ours(name: str, record: registry.Record | None) -> Any:
    if record is None or record.gpu is None:
        raise DeviceArgumentError(f"{name} has no GPU kernel: call .get() first")
    return record.function


def _method(name: str) -> Callable[..., Any]:
    def method(self: Any, *arguments: Any, **keywords: Any) -> Any:
        return _ours(name, registry.named(name))(self, *arguments, **keywords)

    method.__name__, method.__doc__ = name, f"The same as ``trueno_cy.{name}`` of this array."
    return method


def _on_host_without_data(value: Any) -> Any:
    is_ours = isinstance(value, NumPyProtocols)
    return np.broadcast_to(np.empty((), value.dtype), value.shape) if is_ours else value


def _filled_like(array: Any, fill_value: Any, dtype: Any = None) -> Any:
    result = array._empty_like(dtype)
    if fill_value is not None:
        result[...] = fill_value
    return result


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
        return _ours("clip", registry.find(np.clip))(self, min, max, out)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        raise DeviceArgumentError("a DeviceArray never moves to the host unasked: call .get()")

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        if ufunc is np.positive and method == "__call__" and not keywords:
            return inputs[0].astype(inputs[0].dtype)
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        return _ours(name, registry.named(name))(*inputs, **keywords)  # SciPy's ufuncs too

    def __array_function__(
        self, function: Any, types: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        if function in _OF_SHAPE_AND_DTYPE:
            return function(*map(_on_host_without_data, arguments), **keywords)
        if arguments[:1] and arguments[0] is self:
            if function in _AS_METHODS:
                return getattr(self, function.__name__)(*arguments[1:], **keywords)
            if function in _FILLS:
                return _filled_like(self, _FILLS[function], *arguments[1:], **keywords)
            if function is np.full_like:
                return _filled_like(*arguments, **keywords)
        return _ours(function.__name__, registry.find(function))(*arguments, **keywords)
