"""A site that gains nothing switches itself off, and may come back, with no change in results."""

import subprocess
import sys

import pytest

from tests.compiler.test_real_source import sites_in
from trueno_cy._compiler.bytecode import compile_with_sites

MANY_CONSTANTS = "".join(f"    if a == {i}.5: return {i}\n" for i in range(300))
BODIES = {
    "a statement": "    c = a * b\n    return c",
    "a value after a local": "    return {key: key * b for key in (1, 2)}, [*(a, a * b)]",
    "an argument after a local": "    return max(*[a], b, a * b)",
    "a loop's test and body": "    while b * b < 90:\n        b = b * 2\n    return b",
    "a block that is compiled twice": "    try:\n        return a\n    finally:\n        b = b * a",
    "regions that run on": "    c = abs(a * b)\n    for i in (1, 2): c = c * b\n    return c",
    "a site beyond 256 constants": MANY_CONSTANTS + "    return [*(a, a * b)]",
}


@pytest.mark.parametrize("name", BODIES)
def test_switching_off_and_on(name):
    source = f"def f(a, b):\n{BODIES[name]}"
    code, ours, plain = compile_with_sites(source, name), {}, {}
    exec(code, ours)
    exec(source, plain)
    for _ in range(2):
        for i in range(2000):
            assert ours["f"](i, 3) == plain["f"](i, 3)
        assert not any(site.is_on for site in sites_in(code))
        for site in sites_in(code):
            site.switch_on()


REVIVAL = """
import numpy as np
from trueno_cy._compiler.bytecode import compile_with_sites

exec(compile_with_sites("f = lambda a: a * a + a\\ng = lambda a: a * a + a", "f"))
(site,) = [x for x in f.__code__.co_consts if hasattr(x, "is_on")]
sum(map(f, range(2000)))
print(site.is_on)
g(np.ones(1 << 20))
print(site.is_on)
"""


def test_work_on_arrays_brings_a_site_back():
    """When depends on all the work that the process has done, so this needs a new one."""
    assert subprocess.check_output([sys.executable, "-c", REVIVAL]).split() == [b"False", b"True"]
