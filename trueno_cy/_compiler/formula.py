"""The steps of a pass as a function of ndarrays, which needs no source of the program's."""

import functools
from types import FunctionType, ModuleType
from typing import Any

from trueno_cy._compiler.bytecode import bind, with_markers
from trueno_cy._compiler.fused import Follower, FusedFunction
from trueno_cy._compiler.source import translate_helper
from trueno_cy._compiler.steps import Origin, Pass

_FOLLOWER = Follower(translate_helper)

Lines = tuple[tuple[int, Any, tuple[int, ...]], ...]  # a slot, its function and their sources


@functools.lru_cache(maxsize=256)
def _compiled(origin: Origin, count: int, lines: Lines, results: int) -> Any:
    """The function takes the name and the line of the program's, for profiles and traces."""
    heading = "\n" * (origin.line - 1) + f"def _({', '.join(f'v{i}' for i in range(count))}): "
    text = []
    functions = ModuleType("functions")
    for slot, function, sources in lines:
        setattr(functions, f"f{slot}", function)
        text.append(f"v{slot} = tc.f{slot}({', '.join(f'v{i}' for i in sources)})")
    text.append("return " + "".join(f"v{count + i}, " for i in range(results)))
    module, table = with_markers(heading + "; ".join(text), origin.filename)
    code = bind(module.co_consts[0].replace(co_name=origin.function), table, _FOLLOWER)
    names = {"tc": functions, "__builtins__": __builtins__}  # a warning may import a module
    return FusedFunction(FunctionType(code, names), _FOLLOWER)


class Formula:
    """It pickles, for Dask's workers."""

    def __init__(self, work: Pass) -> None:
        self.__name__, self._origin = work.origin.function, work.origin
        self._count, self._results = len(work.inputs), len(work.targets)
        self._lines = tuple([(work.slots[x], x.action, work.sources(x)) for x in work.steps])

    def __call__(self, *inputs: Any) -> Any:
        return _compiled(self._origin, self._count, self._lines, self._results)(*inputs)
