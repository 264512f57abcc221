"""Gives sites to a function that was compiled without them, by compiling its source again."""

import __future__

import ast
import functools
import linecache
import os
import site
import sys
import sysconfig
import warnings
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from trueno_cy._compiler.bytecode import bind
from trueno_cy._compiler.fused import Follower
from trueno_cy._compiler.regions import imports_of, insert_sites, numpy_names
from trueno_cy._compiler.site import body_of

_FUTURE_FLAGS = __future__.annotations.compiler_flag


class NoSource(Exception):
    """The text says why a function cannot be given sites."""


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    paths = sysconfig.get_paths()
    folders = [paths["stdlib"], paths["platstdlib"], *site.getsitepackages(), site.USER_SITE]
    folders.append(os.path.dirname(os.path.dirname(__file__)))
    return tuple(os.path.join(os.path.realpath(folder), "") for folder in folders if folder)


@functools.lru_cache(maxsize=4096)
def is_installed(filename: str) -> bool:
    """Whether a file belongs to the standard library or to an installed package."""
    return filename.startswith("<frozen ") or os.path.realpath(filename).startswith(
        _installed_folders()
    )


def is_installed_module(name: str) -> bool:
    filename = getattr(sys.modules.get(name), "__file__", None)
    if type(filename) is str:
        return is_installed(filename)
    return name.partition(".")[0] in sys.stdlib_module_names or name.startswith("_cython")


def users_frame(frame: FrameType | None) -> FrameType | None:
    """Return the innermost frame of the user's code, or of a package that was given sites."""
    generated = None
    while frame is not None:
        filename = frame.f_code.co_filename
        if filename == "<string>":  # the methods of a dataclass, or all that there is
            generated = generated or frame
        elif body_of(frame.f_code) is not None or not is_installed(filename):
            return frame
        frame = frame.f_back
    return generated


def nested_code(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield constant
            yield from nested_code(constant)


def _first_line(statement: Any) -> int:
    return int(min(node.lineno for node in [statement, *getattr(statement, "decorator_list", ())]))


@functools.lru_cache(maxsize=16)
def _statements(text: str) -> list[ast.stmt]:
    return ast.parse(text).body


def _compiled(statements: list[Any], like: CodeType) -> CodeType:
    flags = like.co_flags & _FUTURE_FLAGS | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    code: CodeType = compile(
        ast.Module(statements, []), like.co_filename, "exec", flags, dont_inherit=True
    )
    return code


def _translate(code: CodeType, follower: Follower) -> CodeType:
    lines = linecache.getlines(code.co_filename)
    if not lines:
        raise NoSource("its source is not available")
    module = _statements("".join(lines))
    around = [x for x in module if _first_line(x) <= code.co_firstlineno <= (x.end_lineno or 0)]
    imports = [x for x in imports_of(module) if getattr(x, "module", None) != "__future__"]
    # Python compiles calls into an imported module differently, unless a shell gave it one
    # statement at a time.
    for context in (imports, []):
        candidates = list(nested_code(_compiled([*context, *around], code)))
        if code in candidates:
            break
    else:
        raise NoSource("its source has changed, or its bytecode was rewritten")

    first, last = _first_line(around[0]), around[-1].end_lineno
    tree = ast.parse("\n" * (first - 1) + "".join(lines[first - 1 : last]))
    table = insert_sites(tree, numpy_names(module), follows_calls=True)
    translated = bind(_compiled([*context, *tree.body], code), table, follower)
    return list(nested_code(translated))[candidates.index(code)]


def with_sites(code: CodeType, follower: Follower) -> CodeType:
    """Return a copy of a function's code that has sites, and whose calls go to `follower`."""
    if (body := body_of(code)) is not None:
        body.follow = body.follow or follower
        return code
    try:
        with warnings.catch_warnings(action="ignore"):  # the program has had them once
            return _translate(code, follower)
    except (SyntaxError, ValueError):
        raise NoSource("its source has changed") from None
    except RecursionError:
        raise NoSource("its source is nested too deeply") from None


def translate_helper(code: CodeType, follower: Follower) -> CodeType | None:
    """Installed packages are left as they are."""
    try:
        return None if is_installed(code.co_filename) else with_sites(code, follower)
    except NoSource:
        return None
