"""The one place where a checked call goes to the CPU or to the GPU."""

import functools
import importlib
from collections.abc import Callable
from typing import Any, cast

from trueno_cy._array.devices import runs_on_gpu
from trueno_cy._dispatch.operation import F


def lazy(module: str, name: str) -> Callable[..., Any]:
    """Return a function whose module is imported by its first call."""
    load = functools.cache(functools.partial(importlib.import_module, module))
    return lambda *arguments: getattr(load(), name)(*arguments)


def fork(launcher: str) -> Callable[[F], F]:
    """Pair a step on the CPU with this function of the family's `gpu.py`.

    Both take the same arguments, by position. The launcher runs if one of them is on the device or
    the CUDA backend was chosen, and returns its result on the side where they are.
    """

    def decorate(on_cpu: F) -> F:
        on_gpu = lazy(on_cpu.__module__.rpartition(".")[0] + ".gpu", launcher)

        @functools.wraps(on_cpu)
        def run(*arguments: Any) -> Any:
            return (on_gpu if runs_on_gpu(*arguments) else on_cpu)(*arguments)

        return cast(F, run)

    return decorate
