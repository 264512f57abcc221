"""Which files a Cython module is made from, so that an edit rebuilds only what reads it.

Cython's own check overlooks a .pxd that is reached by `from . cimport name`, and all C headers.
"""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

_CIMPORT = re.compile(r"^[ \t]*(?:from +(\.*)([\w.]*) +)?cimport +(\([^)]*\)|(?:.*\\\n)*.*)", re.M)
_INCLUDE = re.compile(r'^[ \t]*(?:cdef +extern +from|#? *include) +"([^"]+)"', re.M)


def _cimported(source: Path, package: Path) -> Iterator[Path]:
    for dots, module, listed in _CIMPORT.findall(source.read_text("utf-8")):
        top = source.parents[len(dots) - 1] if dots else package.parent
        # Each name may be a module too.
        names = re.findall(r"[\w.]+", re.sub("#.*", "", listed))
        for parts in (f"{module}.{name}".split(".") for name in ["", *names]):
            path = top.joinpath(*parts)
            yield from (Path(f"{path}.pxd"), path / "__init__.pxd")


@functools.cache
def _read_by(source: Path, package: Path) -> list[Path]:
    folders = (source.parent, package / "csrc")
    paths = [
        folder / name for name in _INCLUDE.findall(source.read_text("utf-8")) for folder in folders
    ]
    if source.suffix != ".h":
        paths += [source.with_suffix(".pxd"), *_cimported(source, package)]
    return [path.resolve() for path in paths if path.is_file()]


def dependencies(source: Path, package: Path) -> set[Path]:
    """Return the .pxd and .h files of `package` that `source` reads, however indirectly."""
    found: set[Path] = set()
    pending = [source.resolve()]
    while pending:
        new = set(_read_by(pending.pop(), package.resolve())) - found
        found |= new
        pending += new
    return found
