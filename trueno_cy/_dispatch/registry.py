"""One record for each public operation, which everything above the families reads."""

from collections.abc import Callable
from importlib import import_module
from typing import Any, Literal, NamedTuple

import numpy as np

Shape = tuple[int, ...]


class WarnsAs(NamedTuple):
    """What NumPy's function calls for its warnings, which then name the frame that calls that."""

    method: Any = None  # of ndarray
    nan_func: Any = None  # for floats, if it skips NaN
    is_root: bool = False  # it returns the square root of that result


class Record(NamedTuple):
    """What is known of an operation. A default promises nothing."""

    name: str
    function: Any = None
    numpy_func: Any = None  # what it stands in for, in the drop-in and on a `DeviceArray`
    method: Any = None  # stands in for ndarray's method of this name, where that differs from it
    aliases: tuple[str, ...] = ()  # other names, ours or NumPy's
    dtypes: tuple[str, ...] = ("float32", "float64")  # those with a kernel; others are converted
    inputs: int = 1  # how many of the first arguments may be arrays
    unconverted: tuple[str, ...] = ()  # inputs that are masks or positions, and keep their dtype
    # Per element in 32 and in 64 bits, with a multiply-add as two. Or the textbook count, from the
    # shapes of the first two inputs and the size of the result.
    flops: tuple[int, int] | Callable[[Shape, Shape, int], int] = (1, 1)
    gpu: Callable[..., Any] | None = None  # the `fork` that leads to its launcher
    dask: str | None = None  # our route, as "module.function" in `_interop.dask`; else Dask's own
    fuses: Literal["elementwise", "reduction"] | None = None
    row: Any = None  # in its family's table
    error_name: str | None = None  # in NumPy's floating-point warnings, if not `name`
    warns_as: WarnsAs = WarnsAs()
    operator: str | None = None  # the kind of operator that pandas turns NumPy's function into
    exact: bool = False  # its results have NumPy's bits, so the drop-in may choose either
    scans: bool = False  # as a ufunc's `accumulate` does
    numpy_masks: bool = False  # NumPy's function leaves masked elements out; else `np.ma` must
    wraps_tensors: bool = False  # NumPy's function gives a tensor for a tensor


_by_name: dict[str, Record] = {}
_by_numpy_func: dict[int, Record] = {}

homes: dict[str, str] = {}  # the module that makes a name's record, if that is imported late

# Returns the drop-in's function for one of NumPy's. The package sets it, since that is above us.
wrapper_of: Callable[[Any], Any]


def numpy_funcs(record: Record) -> dict[str, Any]:
    """Return what an operation stands in for, by name. An alias may be another object."""
    if record.numpy_func is None:
        return {}
    return {record.name: record.numpy_func} | {name: getattr(np, name) for name in record.aliases}


def enter(function: Any, numpy_func: Any = None, **fields: Any) -> None:
    """Make the record of a public function, which keeps it as `_record`."""
    function._record = record = Record(function.__name__, function, numpy_func, **fields)
    _by_name.update(dict.fromkeys((record.name, *record.aliases), record))
    _by_numpy_func.update(dict.fromkeys(map(id, numpy_funcs(record).values()), record))


def records() -> list[Record]:
    """Return those of every family that has been imported."""
    return [record for name, record in _by_name.items() if name == record.name]


def named(name: str) -> Record | None:
    if name not in _by_name and name in homes:
        import_module(homes[name])
    return _by_name.get(name)


def find(numpy_func: object) -> Record | None:
    if id(numpy_func) not in _by_numpy_func and callable(numpy_func):
        named(getattr(numpy_func, "__name__", ""))
    return _by_numpy_func.get(id(numpy_func))
