"""How a placeholder acts as its array: attributes, methods, and NumPy's functions."""

import math
import operator
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from trueno_cy import _parametrised
from trueno_cy._arguments import Shape
from trueno_cy._core import tracing
from trueno_cy.fusion import _functions
from trueno_cy.fusion._breaks import is_placeholder

# These only read, so on a computed array they leave pending work alone.
_READING_METHODS = frozenset(["reshape", "ravel", "squeeze", "flatten", "item", "tolist"])
_READING_FUNCTIONS = frozenset(
    [np.reshape, np.ravel, np.squeeze, np.expand_dims, np.moveaxis, np.flip, np.broadcast_to,
     np.atleast_1d, np.atleast_2d]
)  # fmt: skip
# These do not look at the elements of their first argument.
_FILLS = frozenset([np.zeros_like, np.ones_like, np.full_like])
_SHAPE_FUNCTIONS = _FILLS | {
    np.shape,
    np.ndim,
    np.size,
    np.iscomplexobj,
    np.isrealobj,
    np.empty_like,
}


def _converting(convert: Callable[..., Any], reason: str) -> Callable[..., Any]:
    """Return a method that gives the computed array to a builtin."""

    def method(self: "ArrayPlaceholder", *arguments: Any) -> Any:
        if convert is bool:  # worth a line in `explain`, though a reduction computed the value
            self._tracer.note_break(reason)
        return convert(self._stored(reason), *arguments)

    return method


def _forwarding(function: Callable[..., Any], reason: str) -> Callable[..., Any]:
    return lambda *arguments: arguments[0]._tracer.run_whole(reason, function, arguments, {})


def _as_function(function: Any) -> Callable[..., Any]:
    """Return a method that takes the arguments of NumPy's function, for which we have kernels."""
    return lambda *given, **keywords: given[0].__array_function__(function, (), given, keywords)


class ArrayPlaceholder(tracing.Placeholder):
    __slots__ = ()

    @property
    def _described(self) -> Any:
        return self._node if self._value is None else self._value

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """So that `isinstance` gives the array's answers."""
        if self._value is not None:
            return type(self._value)
        if not self._node.is_resident:
            return np.ndarray
        from trueno_cy.gpu import DeviceArray

        return DeviceArray

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("_value", "_node", "_view_of"):
            super().__setattr__(name, value)
        else:
            self._tracer.run_whole("a write into an array", setattr, (self, name, value), {})

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self.__class__, name, None)
        if attribute is None:  # most likely an error, which NumPy words
            return getattr(np.empty(0) if self._value is None else self._value, name)
        if not callable(attribute):
            return self._tracer.hold(
                getattr(self._tracer.surrender(self, f"the attribute {name}"), name)
            )

        def method(*given: Any, **keywords: Any) -> Any:
            return self._method(name, given, keywords)

        return method

    def _method(self, name: str, given: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        reads = name in _READING_METHODS and self._value is not None
        return self._tracer.run_whole(
            None if reads else f"the method {name}",
            lambda array, *rest, **named: getattr(array, name)(*rest, **named),
            (self, *given),
            keywords,
        )

    @property
    def shape(self) -> Shape:
        return self._described.shape  # type: ignore[no-any-return]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._described.dtype  # type: ignore[no-any-return]

    ndim = property(lambda self: len(self.shape))
    size = property(lambda self: math.prod(self.shape))
    itemsize = property(lambda self: self.dtype.itemsize)
    nbytes = property(lambda self: self.size * self.itemsize)
    T = property(lambda self: self.transpose())

    def transpose(self, *axes: Any) -> Any:
        return self._tracer.view(
            self, lambda array: array.transpose(*axes), lambda view: view.transposed(*axes)
        )

    def swapaxes(self, axis1: int, axis2: int) -> Any:
        return self._tracer.view(
            self, lambda x: x.swapaxes(axis1, axis2), lambda view: view.swapped(axis1, axis2)
        )

    def astype(self, dtype: Any, *given: Any, **keywords: Any) -> Any:
        if given or not keywords.keys() <= {"copy"}:
            return self._method("astype", (dtype, *given), keywords)
        if np.dtype(dtype) == self.dtype and not keywords.get("copy", True):
            return self
        return self._tracer.convert(self, np.dtype(dtype), lambda array: array.astype(dtype))

    def copy(self, *given: Any, **keywords: Any) -> Any:
        described = self._described
        is_c = described.strides is None if self._value is None else described.flags.c_contiguous
        if given or keywords or not is_c:
            return self._method("copy", given, keywords)
        return self._tracer.convert(self, self.dtype, lambda array: array.copy())

    def clip(self, min: Any = None, max: Any = None, out: Any = None, **keywords: Any) -> Any:
        keywords |= {} if out is None else {"out": out}
        return self.__array_function__(np.clip, (), (self, min, max), keywords)

    def _numpy_function(
        self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        tracer, first = self._tracer, arguments[0] if arguments else None
        if function is np.clip:
            return _clip(tracer, *arguments, **keywords)
        if function is np.result_type:
            return function(*[x.dtype if is_placeholder(x) else x for x in arguments])
        if first is not self or any(map(is_placeholder, (*arguments[1:], *keywords.values()))):
            return tracer.call(function, arguments, keywords)
        if function in (np.transpose, np.swapaxes) and not keywords:
            return getattr(self, function.__name__)(*arguments[1:])
        if (
            function in _FILLS
            and (filled := self._filled(function, arguments[1:], keywords)) is not None
        ):
            return filled
        if function in _SHAPE_FUNCTIONS and issubclass(self.__class__, np.ndarray):
            like = self._value
            if like is None:  # its pages are never touched
                strides = [stride * self.itemsize for stride in self._node.view.strides]
                like = np.ndarray(self.shape, self.dtype, strides=strides)
            return tracer.hold(function(like, *arguments[1:], **keywords))
        if function in _READING_FUNCTIONS and self._value is not None:
            return tracer.run_whole(None, function, arguments, keywords)
        return tracer.call(function, arguments, keywords)

    def _filled(self, function: Any, rest: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """Return the pending result of `zeros_like` or its kin, or None."""
        numbers = rest[: function is np.full_like]
        plain = len(rest) <= len(numbers) + 1 and keywords.keys() <= {"dtype"}
        if not plain or any(map(np.ndim, numbers)) or self.size <= self._tracer.small:
            return None
        return self._tracer.fill(self, function(np.empty((), self.dtype), *rest, **keywords))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(self._tracer.surrender(self, "a foreign call"), dtype, copy=copy)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._tracer.assign(self, key, value)

    def __len__(self) -> int:
        return self.shape[0] if self._value is None and self.shape else len(self._stored())

    def _stored(self, reason: str = "a foreign call") -> Any:
        if self._value is None:
            self._tracer.flush(reason)
        return self._value

    def __iter__(self) -> Iterator[Any]:
        iter(self._stored("a loop over the elements"))
        return map(self.__getitem__, range(len(self)))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._stored().__reduce_ex__(protocol)

    def __dir__(self) -> list[str]:
        return dir(self.__class__)

    all, any, argmax, argmin = map(_as_function, (np.all, np.any, np.argmax, np.argmin))
    cumsum, dot, max, mean, min = map(_as_function, (np.cumsum, np.dot, np.max, np.mean, np.min))
    prod, std, sum, var = map(_as_function, (np.prod, np.std, np.sum, np.var))

    __bool__ = _converting(bool, "a branch on data")
    __int__ = _converting(int, "a conversion to int")
    __index__ = _converting(operator.index, "a conversion to int")
    __float__ = _converting(float, "a conversion to float")
    __complex__ = _converting(complex, "a conversion to complex")
    __round__ = _converting(round, "a call of round")
    __hash__ = _converting(hash, "a call of hash")
    __repr__ = _converting(repr, "printing")
    __str__ = _converting(str, "printing")
    __format__ = _converting(format, "printing")
    __contains__ = _forwarding(operator.contains, "a branch on data")
    __divmod__ = _forwarding(divmod, "a call of divmod")
    __rdivmod__ = _forwarding(lambda b, a: divmod(a, b), "a call of divmod")
    __copy__ = _forwarding(operator.methodcaller("__copy__"), "a copy")
    __deepcopy__ = _forwarding(lambda array, memo: array.__deepcopy__(memo), "a copy")


def _is_fusable(arguments: tuple[Any, ...]) -> bool:
    """Whether these are numbers and arrays of them, of which at least one has an axis."""
    return all(map(_functions.is_plain, arguments)) and any(
        getattr(x, "shape", ()) for x in arguments
    )


def _clip(tracer: Any, *arguments: Any, **keywords: Any) -> Any:
    if keywords.get("out") is None:
        keywords.pop("out", None)
    limits = (*arguments[1:], *keywords.values())
    present = tuple(x for x in (*arguments[:1], *limits) if x is not None)
    plain = len(arguments) <= 3 and keywords.keys() <= {"a_min", "a_max", "min", "max"}
    if plain and arguments and _is_fusable(present):
        with suppress(TypeError, ValueError):  # NumPy words the error
            return _parametrised.clip(*arguments, **keywords)
    return tracer.run_whole(
        "a call of clip", _functions.with_our_kernels(np.clip), arguments, keywords
    )


tracing.set_placeholder_class(ArrayPlaceholder)
