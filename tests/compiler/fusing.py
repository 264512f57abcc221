"""What the tests of `fuse`, the report and the check share."""

import contextlib
import hashlib
import linecache
import tracemalloc

import pytest

import trueno_cy as tc
from trueno_cy._compiler import observing


@pytest.fixture(params=["in passes", "at once"])
def either_way(request):
    """Short arrays skip the passes, unless someone listens."""
    in_passes = request.param == "in passes"
    with observing.listening(observing.Listener()) if in_passes else contextlib.nullcontext():
        yield


def with_source(text, mode="exec"):
    """Compile as a notebook does, so that `fuse` finds the source."""
    name = f"<cell {hashlib.sha256(text.encode()).hexdigest()[:12]}>"
    linecache.cache[name] = len(text), None, (text + "\n").splitlines(True), name
    return compile(text, name, mode)


def heading(function, *arguments):
    return tc.fuse(function).explain(*arguments).splitlines()[0].partition(": ")[2]


def peak_bytes(function, *arguments):
    tracemalloc.start()
    try:
        function(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
