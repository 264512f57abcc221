from typing import Any, Self

import numpy as np

from trueno_cy._cuda.view import View

class Layout:
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]
    size: int
    is_writeable: bool

def layout_of(
    shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype[Any], is_writeable: bool
) -> Layout: ...

class ArrayBase:
    _layout: Layout
    _owner: object
    @classmethod
    def _over(cls, view: View, owner: object, is_writeable: bool = True) -> Self: ...
    @property
    def _view(self) -> View: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def ndim(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def T(self) -> Self: ...
    def _indexed(self, key: Any) -> Self: ...
