"""The import hook, which compiles the chosen modules with sites."""

import sys
from collections.abc import Callable
from importlib import machinery
from types import CodeType, ModuleType

from trueno_cy._compiler import cache
from trueno_cy._compiler.bytecode import bind, with_markers
from trueno_cy._compiler.first_import import find_after
from trueno_cy._compiler.regions import Table
from trueno_cy._compiler.source import is_installed
from trueno_cy._compiler.warning_filters import current_filters


def in_place_of(plain: CodeType, mark: Callable[[], tuple[CodeType, Table]]) -> CodeType:
    """Compile again with sites, quietly: Python's compilation gave the errors and the warnings."""
    # `catch_warnings` would affect other threads, and make the program repeat its own warnings.
    ignored = ("ignore", None, Warning, plain.co_filename.removesuffix(".py"), 0)
    filters = current_filters()
    filters.insert(0, ignored)
    try:
        return bind(*mark())
    except (RecursionError, MemoryError, SyntaxError, OSError):  # too deep, or it has just changed
        return plain
    finally:
        if ignored in filters:
            filters.remove(ignored)


def compile_script(source: bytes, filename: str, mode: str = "exec") -> CodeType:
    try:
        plain: CodeType = compile(source, filename, mode, dont_inherit=True)
    except BaseException as error:
        error.__traceback__ = None
        raise
    return in_place_of(plain, lambda: with_markers(source, filename, mode))


class SourceFileLoader(machinery.SourceFileLoader):
    """Python's loader, with sites in the code. The ``.pyc`` file stays Python's own."""

    def get_code(self, fullname: str) -> CodeType | None:
        try:
            plain = super().get_code(fullname)
        except BaseException as error:
            # Without this frame, Python drops importlib's from the traceback as it always does.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise
        return plain and in_place_of(plain, lambda: cache.with_markers(self))


class _Finder:
    def __init__(self) -> None:
        self.takes_own_code = False
        self.packages: set[str] = set()

    def takes(self, name: str, path: str | None) -> bool:
        if any(f"{name}.".startswith(f"{package}.") for package in tuple(self.packages)):
            return True
        return self.takes_own_code and path is not None and not is_installed(path)

    def find_spec(
        self, name: str, path: object = None, target: ModuleType | None = None
    ) -> machinery.ModuleSpec | None:
        spec = find_after(self, name, path, target)
        loader = spec and spec.loader
        if spec and type(loader) is machinery.SourceFileLoader and self.takes(name, loader.path):
            spec.loader = SourceFileLoader(loader.name, loader.path)
        return spec

    def install(self) -> None:
        """Stand behind the hooks of other tools, such as pytest's, which keep their modules."""
        is_installed(__file__)  # its first call imports modules, which would come back here
        if self not in sys.meta_path:
            sys.meta_path.insert(sys.meta_path.index(machinery.PathFinder), self)


finder = _Finder()
