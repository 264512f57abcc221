"""A site that gains nothing switches itself off, and may come back, with no change in results."""

import subprocess
import sys

import numpy as np
import pytest

import trueno_cy as tc
from tests.compiler.fusing import peak_bytes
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


def accelerated(source):
    names = {"np": np, "ignore": [].count}
    exec(compile_with_sites(source, "f"), names)
    return names["f"]


def test_a_resting_site_soon_notices_larger_arrays():
    f = accelerated("def f(a):\n    return (a * 2 - a * 3, ignore(1), ignore(2), ignore(3))")
    for _ in range(500):
        f(np.ones(2100))
    large = np.ones(1 << 16)
    is_fused = [peak_bytes(f, large) < 1.5 * large.nbytes for _ in range(10)]
    assert not all(is_fused)
    assert is_fused[-2:] == [True, True]


def test_a_site_with_bits_of_its_own_never_rests():
    f = accelerated("def f(a):\n    return (ignore(1), ignore(2), ignore(3), np.sin(a))[3]")
    a = np.random.default_rng(0).random(300, np.float32)
    assert not np.array_equal(tc.sin(a), np.sin(a))
    for _ in range(500):
        np.testing.assert_array_equal(f(a), tc.sin(a))


def damped(x, rate=0.5):
    y = np.log(x) * rate
    return y, [y, x]


def test_later_calls_of_a_fused_function_on_small_arrays():
    """Those are made without a frame, until one has something to report."""
    fused, x = tc.fuse(damped), np.arange(1.0, 6)
    for _ in range(3):
        y, both = fused(x)
        assert both[0] is y and both[1] is x
        np.testing.assert_array_equal(y, tc.log(x) * 0.5)
    with pytest.warns(RuntimeWarning, match="divide by zero encountered in log") as caught:
        fused(x - 1)
    assert [warning.lineno for warning in caught] == [damped.__code__.co_firstlineno + 1]
    with pytest.raises(TypeError, match="positional arguments"):
        fused(x, 1, 2)
    np.testing.assert_array_equal(fused(x, 2)[0], tc.log(x) * 2)
