# The types of the elementwise functions, by number of inputs, and of the families of reductions.
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, Unpack

from numpy.typing import ArrayLike, DTypeLike, NDArray

from trueno_cy._dispatch.validation import Axes, Out

_Out: TypeAlias = NDArray[Any] | tuple[NDArray[Any] | None] | None

class _Keywords(TypedDict, total=False):
    where: ArrayLike
    casting: Literal["no", "equiv", "safe", "same_kind", "unsafe"]
    order: Literal["K", "A", "C", "F"]
    dtype: DTypeLike | None
    subok: bool
    signature: str | tuple[DTypeLike | None, ...] | None

class _Function(Protocol):
    __name__: str
    nin: int
    nout: int
    nargs: int
    identity: Any
    def at(self, a: NDArray[Any], indices: Any, /, *others: ArrayLike) -> None: ...

class Unary(_Function, Protocol):
    def __call__(self, x: ArrayLike, /, out: _Out = None, **kwargs: Unpack[_Keywords]) -> Any: ...

class Binary(_Function, Protocol):
    def __call__(
        self, x1: ArrayLike, x2: ArrayLike, /, out: _Out = None, **kwargs: Unpack[_Keywords]
    ) -> Any: ...
    def outer(self, a: ArrayLike, b: ArrayLike, /, **kwargs: Any) -> Any: ...
    def reduce(self, array: ArrayLike, /, *args: Any, **kwargs: Any) -> Any: ...
    def accumulate(self, array: ArrayLike, /, *args: Any, **kwargs: Any) -> Any: ...
    def reduceat(self, array: ArrayLike, /, *args: Any, **kwargs: Any) -> Any: ...

class Ternary(_Function, Protocol):
    def __call__(
        self,
        a: ArrayLike,
        b: ArrayLike,
        c: ArrayLike,
        /,
        out: _Out = None,
        **kwargs: Unpack[_Keywords],
    ) -> Any: ...

class Total(Protocol):
    def __call__(
        self,
        a: ArrayLike,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Any = ...,
        where: Any = True,
    ) -> Any: ...

class Average(Protocol):
    def __call__(
        self,
        a: ArrayLike,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        keepdims: bool = False,
        *,
        where: Any = True,
    ) -> Any: ...

class Spread(Protocol):
    def __call__(
        self,
        a: ArrayLike,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: Out = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: Any = True,
        mean: Any = ...,
        correction: float = ...,
    ) -> Any: ...

class Extreme(Protocol):
    def __call__(
        self,
        a: ArrayLike,
        axis: Axes = None,
        out: Out = None,
        keepdims: bool = False,
        initial: Any = ...,
        where: Any = True,
    ) -> Any: ...

class Search(Protocol):
    def __call__(
        self, a: ArrayLike, axis: int | None = None, out: Out = None, *, keepdims: bool = False
    ) -> Any: ...

class Truth(Protocol):
    def __call__(
        self,
        a: ArrayLike,
        axis: Axes = None,
        out: Out = None,
        keepdims: bool = False,
        *,
        where: Any = True,
    ) -> Any: ...
