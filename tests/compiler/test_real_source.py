"""Whatever source Python accepts must compile with sites."""

import sysconfig
import warnings
from pathlib import Path

import numpy as np
import pytest

from trueno_cy._compiler.bytecode import compile_with_sites
from trueno_cy._compiler.site import Site

UNUSUAL = """
def f(a, b, *c):
    del a[b * 2], (a * 2).b
    with a as a[b * 2], b as (a * b).c: pass
    [0 for a[b * 2] in c]
    a[b * 2], *a[b * 3] = c
    a[b * 2]: int = a * b
    match a * b:
        case [np.pi, {1: x}] if x * 2: return f"{a * b = !r:{a * b}}"
    try: yield (x := a * b) * 2
    except* (a * b): raise a * b from a * b
    class C(a * b, k=a * b):
        x = a * b
        async def g(s, d=a * b): return [s * x async for x in await (s * 2)]
"""


def sites_in(code):
    nested = (x for x in code.co_consts if hasattr(x, "co_code"))
    return [x for x in code.co_consts if type(x) is Site] + [s for x in nested for s in sites_in(x)]


def check(paths):
    count = 0
    with warnings.catch_warnings(action="ignore"):
        for path in paths:
            try:
                compile(path.read_bytes(), path, "exec")
            except (SyntaxError, ValueError):
                continue
            sites = sites_in(compile_with_sites(path.read_bytes(), str(path)))
            assert all(site.is_on for site in sites), path  # so each can be switched off too
            count += len(sites)
    return count


def test_targets_and_rare_statements():
    code = compile_with_sites(UNUSUAL, "unusual.py")
    assert len(sites_in(code)) > 15


def test_some_of_numpy():
    assert check(sorted(Path(np.__file__).with_name("polynomial").glob("*.py"))) > 300


@pytest.mark.slow
def test_the_standard_library():
    assert check(Path(sysconfig.get_path("stdlib")).glob("*.py")) > 1000
