"""Puts work off until the program itself imports a module."""

import contextlib
import copy
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType

PACKAGE = "trueno_cy"

Around = Callable[[ModuleType], AbstractContextManager[object]]


def find_after(finder: object, name: str, *where: object) -> ModuleSpec | None:
    """Ask the finders that follow `finder`."""
    finders: list[object] = [*sys.meta_path]
    for other in finders[finders.index(finder) + 1 :]:
        if hasattr(other, "find_spec") and (spec := other.find_spec(name, *where)):
            return spec  # type: ignore[no-any-return]
    return None


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        with contextlib.ExitStack() as stack:
            for around in _watcher.waiting.get(self.name, ()):
                stack.enter_context(around(module))
            super().exec_module(module)
        _watcher.waiting.pop(self.name, None)


class _Watcher:
    def __init__(self) -> None:
        self.waiting: dict[str, list[Around]] = {}
        self.specs: dict[str, ModuleSpec | None] = {}

    def find_spec(
        self, name: str, path: object = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.waiting:
            return None
        spec = copy.copy(self.specs.get(name)) or find_after(self, name, path, target)
        if spec is not None and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.origin)
        return spec


_watcher = _Watcher()


def around_import(name: str, around: Around) -> None:
    """Run a module's first import inside ``around(module)``, or an empty block if that is past."""
    if name in sys.modules:
        with around(sys.modules[name]):
            return
    _watcher.waiting.setdefault(name, []).insert(0, around)
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)


def release_bare_package() -> None:
    """Forget our package if it was imported without its contents, so that it is imported again.

    It then loads NumPy and reads its variables no earlier than it would under plain ``python``.
    """
    bare = sys.modules[PACKAGE]
    if "__all__" in vars(bare):
        return

    @contextlib.contextmanager
    def with_loaded_modules(package: ModuleType) -> Iterator[None]:
        for name, value in vars(bare).items():
            if value is sys.modules.get(f"{PACKAGE}.{name}", bare):
                setattr(package, name, value)
        yield

    del sys.modules[PACKAGE]
    _watcher.specs[PACKAGE] = bare.__spec__  # the program's sys.path may not lead to us
    around_import(PACKAGE, with_loaded_modules)
