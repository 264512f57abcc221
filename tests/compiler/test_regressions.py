"""Programs that once could tell that they ran on the accelerator."""

import pytest

from tests.compiler.fuzzer import difference
from tests.compiler.random_programs import Program

SETUP = """\
a, b = (data(seed, (9, 9), "f8", "plain") for seed in range(2))
c, d, m, k = a.astype("f4"), a.astype("i8"), a > 0, 1
v, o.u = (data(seed, 2049, "f4", "special") for seed in (25, 3))
s = np.float64(3)"""

CASES = {
    "an element from itself": "a[1, 1] = 1 - a[1, 1] * 3",
    "an element in a loop": "for i in range(len(a)):\n    a[i, i] /= b[i, k]",
    "an element of a new array": "t = np.zeros_like(c)\nt[k, 0] = c[0, 0]",
    "an element of another dtype": "d[0, 1] = a[k, 0] * 9\nm[k, 0] = not m[k, 0]",
    "a slice from a computed number": "a[1:] = 2.5 * len(a)",
    "a bool in scalar arithmetic": "t = a[0, 0] + True, c[0, 0] * (k + 1), a[0, 0] * k - False",
    "the order of a cast's overflow": "v /= s - o.u",
    "a target that overlaps itself": (
        "t = np.lib.stride_tricks.as_strided(b[0], (3, 3), (8, 8))\nt += 1"
    ),
    "a name that a comprehension has too": (
        "t = a * 2\nw = [t * 3 for t in (a, b)] + [(lambda: t)()]\nt = t + w[0] * w[2]"
    ),
    "a target of del": "w = {2: a}\ndel w[k * 2]\nt = len(w) * a",
    "methods that differ from their functions": (
        "t = (a * 2).compress(m[0], 0), v.compress(v > 0), v.copy().sort(), b.partition(2)"
    ),
    "an input after a reduction that warns": "a[0] = np.inf\nt = a.std()",
}


@pytest.mark.parametrize("name", CASES)
def test_a_program_cannot_tell(name):
    returned = ("t",) * ("t =" in CASES[name])
    for form in ("module", "function", "fuse"):
        assert difference(Program((SETUP,) * 2, CASES[name], form, returned)) is None
