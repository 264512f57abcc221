"""Keeps a module's code with markers beside its ``.pyc``, in a file that Python never reads."""

import contextlib
import functools
import marshal
import os
import sys
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER, cache_from_source, source_hash
from types import CodeType

from trueno_cy._compiler import body, bytecode, lowering, regions
from trueno_cy._version import __version__

_HASH_BYTES = 8


@functools.cache
def _format() -> bytes:
    """Tell apart the builds whose tables may differ, even if they have one version."""
    files = (os.stat(str(module.__file__)) for module in (body, bytecode, lowering, regions))
    stamps = [(file.st_size, file.st_mtime_ns) for file in files]
    return repr((__version__, MAGIC_NUMBER, stamps, "no_debug_ranges" in sys._xoptions)).encode()


def with_markers(loader: SourceFileLoader) -> tuple[CodeType, regions.Table]:
    """Return `bytecode.with_markers` of the loader's file, from the cache if that is current."""
    path = os.fspath(loader.path)
    source = loader.get_data(path)
    cache = cache_from_source(path).removesuffix(".pyc") + ".trueno"
    inputs = b"\0".join((_format(), os.fsencode(path), source))
    with contextlib.suppress(OSError):
        stored = loader.get_data(cache)
        # One hash covers the inputs and the contents, so a damaged file is a miss too.
        if stored[:_HASH_BYTES] == source_hash(inputs + stored[_HASH_BYTES:]):
            return marshal.loads(stored[_HASH_BYTES:])  # type: ignore[no-any-return]
    marked = bytecode.with_markers(source, path)
    if not sys.dont_write_bytecode:
        contents = marshal.dumps(marked)
        # This is atomic, ignores a read-only folder, and keeps a private source private.
        mode = os.stat(path).st_mode | 0o200
        loader.set_data(cache, source_hash(inputs + contents) + contents, _mode=mode)
    return marked
