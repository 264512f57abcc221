"""Saves the state that a call can reach, and puts it back afterwards."""

import collections
import contextlib
import copy
import functools
import gc
import random
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from trueno_cy._array.devices import DeviceArrayBase
from trueno_cy._compiler.fused import FusedFunction
from trueno_cy._compiler.source import is_installed, is_installed_module, nested_code
from trueno_cy._dispatch.interop import library_of

_ABSENT = object()
_WRAPPERS = (tuple, frozenset, MethodType, functools.partial, property, staticmethod, classmethod)
# Other installed classes may be locks, pools or files, whose state is not ours to turn back.
_PLAIN_DATA = ("types", "argparse", "collections", "scipy", "sklearn")


def _slots(held: Any) -> list[MemberDescriptorType]:
    classes = [base for base in type(held).__mro__ if "__slots__" in vars(base)]
    return [x for base in classes for x in vars(base).values() if type(x) is MemberDescriptorType]


def _fields(held: Any) -> dict[Any, Any]:
    """Return an object's attributes by name, and its slots by descriptor."""
    fields: dict[Any, Any] = {}
    with contextlib.suppress(AttributeError):
        fields.update(object.__getattribute__(held, "__dict__"))
    for slot in _slots(held):
        with contextlib.suppress(AttributeError):
            fields[slot] = slot.__get__(held)
    return fields


def _set_fields(held: Any, fields: dict[Any, Any]) -> None:
    for key in _fields(held).keys() - fields.keys():
        if type(key) is MemberDescriptorType:
            key.__delete__(held)
        else:
            del vars(held)[key]
    for key, value in fields.items():
        if type(key) is MemberDescriptorType:
            key.__set__(held, value)
        else:
            vars(held)[key] = value


def _set_class(kind: type, saved: dict[str, Any]) -> None:
    for name in vars(kind).keys() - saved.keys():
        type.__delattr__(kind, name)
    for name, value in saved.items():
        if vars(kind).get(name, _ABSENT) is not value:
            type.__setattr__(kind, name, value)


def _set_names(namespace: dict[str, Any], saved: dict[str, Any]) -> None:
    for name, value in saved.items():
        if value is _ABSENT:
            namespace.pop(name, None)
        else:
            namespace[name] = value


def _set_items(container: Any, kind: Any, saved: list[Any]) -> None:
    now = kind.items(container) if issubclass(kind, dict) else container
    flat = [[x for pair in each for x in pair] if issubclass(kind, dict) else each
            for each in (now, saved)]  # fmt: skip
    if list(map(id, flat[0])) != list(map(id, flat[1])):
        kind.clear(container)
        (kind.update if issubclass(kind, dict | set) else kind.extend)(container, saved)


def _set_array(array: Any, like: Any, saved: Any) -> None:
    """A file behind a memory map is not written to without need."""
    if like.tobytes() != saved.tobytes():
        like[...] = saved
    if array.shape != like.shape and array.size == like.size:
        array.shape = like.shape


class _Snapshot:
    def __init__(self, undo: Callable[..., Any], own_package: str) -> None:
        self._undo, self._own_package = undo, own_package

    def _is_own(self, module: Any) -> bool:
        package = str(module).partition(".")[0]
        return package == self._own_package or not is_installed_module(str(module))

    def save(self, held: Any) -> list[Any]:
        """Save one object, and return those that it leads to."""
        kind = type(held)
        if kind is FunctionType:
            return self._function(held)
        if kind is CellType:
            return self._cell(held)
        if issubclass(kind, FusedFunction):
            return [held.__wrapped__]
        if issubclass(kind, ModuleType):
            names = [name for name in vars(held) if not name.startswith("__")]
            return self._names(vars(held), names) if self._is_own(held.__name__) else []
        if issubclass(kind, type):
            if not self._is_own(held.__module__):
                return []
            self._undo(_set_class, held, dict(vars(held)))
            return [*vars(held).values(), *held.__bases__]
        if library_of(held) or issubclass(kind, DeviceArrayBase):
            self._undo(_set_fields, held, _fields(held))
            _set_fields(held, _fields(copy.deepcopy(held)))  # the call gets a copy of the data
            return []
        found = self._contents(held)
        if self._is_own(kind.__module__) or kind.__module__.partition(".")[0] in _PLAIN_DATA:
            self._undo(_set_fields, held, fields := _fields(held))
            found += [kind, *fields.values()]
        return found

    def _function(self, function: FunctionType) -> list[Any]:
        found = [*(function.__closure__ or ()), vars(function).get("__wrapped__")]
        code: CodeType = function.__code__
        if is_installed(code.co_filename) and not self._is_own(function.__module__):
            return found[-1:]
        names = [name for each in (code, *nested_code(code)) for name in each.co_names]
        found += [function.__defaults__, function.__kwdefaults__, vars(function)]
        return found + self._names(function.__globals__, names)

    def _names(self, namespace: dict[str, Any], names: list[str]) -> list[Any]:
        saved = {name: namespace.get(name, _ABSENT) for name in names}
        self._undo(_set_names, namespace, saved)
        return list(saved.values())

    def _cell(self, cell: CellType) -> list[Any]:
        try:
            self._undo(setattr, cell, "cell_contents", cell.cell_contents)
        except ValueError:
            self._undo(delattr, cell, "cell_contents")
            return []
        return [cell.cell_contents]

    def _contents(self, held: Any) -> list[Any]:
        kind = type(held)
        if issubclass(kind, np.ndarray):
            like = np.ndarray.view(held, np.ndarray)
            if like.flags.writeable:
                self._undo(_set_array, held, like, like.copy("K"))
            if kind is not np.ndarray:  # a mask, for one
                self._undo(_set_fields, held, _fields(held))
            inside = list(like.flat) if like.dtype == object else []
            return [*inside, *(x for x in _fields(held).values() if type(x) is np.ndarray)]
        if issubclass(kind, np.random.Generator):
            return [held.bit_generator]
        if issubclass(kind, np.random.BitGenerator):
            self._undo(setattr, held, "state", held.state)
            return [held.seed_seq]
        if kind is np.random.SeedSequence:
            self._undo(functools.partial(kind.__init__, held, **held.state))
        elif issubclass(kind, np.random.RandomState):
            self._undo(held.set_state, held.get_state(legacy=False))
        elif issubclass(kind, random.Random) and not issubclass(kind, random.SystemRandom):
            self._undo(held.setstate, held.getstate())
        elif issubclass(kind, _WRAPPERS):
            return gc.get_referents(held)
        elif kind is type(len):  # such as `history.append`
            return [] if issubclass(type(held.__self__), ModuleType) else [held.__self__]
        base: Any
        for base in (collections.OrderedDict, dict, list, set, collections.deque, bytearray):
            if issubclass(kind, base):
                items = list(base.items(held) if issubclass(base, dict) else held)
                self._undo(_set_items, held, base, items)
                return list(items)
        return []


@contextlib.contextmanager
def restoring(function: Any, *others: Any) -> Iterator[None]:
    """Undo what the block does to all that a function, or the other objects, lead to.

    What has left the process stays done, and iterators stay advanced.
    """
    pending = [function, *others, np.random.mtrand._rand, random.random]
    seen: dict[int, Any] = {}
    with contextlib.ExitStack() as stack:
        package = str(getattr(function, "__module__", "")).partition(".")[0]
        snapshot = _Snapshot(stack.callback, package if type(function) is FunctionType else "")
        while pending:
            held = pending.pop()
            if id(held) not in seen and type(held) not in (int, float, str, bool, type(None)):
                seen[id(held)] = held
                pending += snapshot.save(held)
        yield
