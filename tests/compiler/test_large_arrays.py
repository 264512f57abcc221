"""What the machine does only for large arrays, or for masks, against plain Python."""

import gc
import tracemalloc

import numpy as np
import pytest

import trueno_cy as tc
from tests.compiler.fuzzer import difference
from tests.compiler.random_programs import Program
from trueno_cy._compiler import buffers

SETUP = """\
a, b = (data(seed, (370, 371), "f8", "plain") for seed in range(2))
c, m, z = a.astype("f4"), a > 0, np.where(b > 1, 0.0, b)
i = (np.arange(500) * 7919) % 740 - 370
odd = (np.arange(a.size) % 5).astype("u1").view(bool).reshape(a.shape)"""
STACK = "t = np.empty((3,) + a.shape)\n"

CASES = {
    "writes that wait": STACK + "for n in range(3):\n    t[n] = a * n - b",
    "a write that reads the one before": STACK
    + "t[0] = a + b\nt[1] = t[0] * 2\nt[2] = t[1] - t[0]",
    "writes that overlap": STACK + "t[0] = a + b\nt[1] = a - b\nt[2] = a * 2\nt[1, 1:] = b[1:] * 3",
    "a view from before the writes": STACK + "w = t[1]\nt[0] = a + b\nt[1] = a * b\nt[2] = w + 1",
    "a source that changes next": STACK + "t[0] = a + b\nt[1] = a * b\na += 1\nt[2] = a - b",
    "a new source that changes next": (
        STACK + "w = a.copy()\nw[0] = 1\nt[0] = w * 2\nw[1:] = b[1:] + 1\nt[1] = w * 2\nt[2] = -w"
    ),
    "a loop over the rows written": (
        STACK + "t[0] = a + b\nt[1] = a * b\nt[2] = -a\nfor w in t:\n    b = b + w"
    ),
    "a waiting write that warns": STACK + "t[0] = a / z\nt[1] = a * b\nt[2] = z / z",
    "a waiting write that raises": (
        "with np.errstate(divide='raise'):\n    t = np.zeros((2,) + a.shape)\n"
        "    t[0] = a * b\n    t[1] = a / z\n    a += 1"
    ),
    "memory taken from a dying input": "t = np.roll(a * b, 1, 0).T.T * 2 + (a - b)[::1] / z",
    "a dying input that two results read": "w = a * b\nw[0] = 1\nt, b = w + 1, w * w",
    "a dying input that is rolled too": "w = a * b\nw[0] = 1\nt = w + np.roll(w, 5, 1)",
    "elements by a mask": "t = a[m] + c[m], a[odd], m[m], a[a > 99]",
    "rows by a mask": "t = a[m[:, 0]], c[m[:, 3].copy()], a[np.ones(370, bool)]",
    "rows by indices": "t = a[i], c[i.reshape(20, 25)], a[0][i], a[:, :3].copy()[i]",
    "an index out of range": "b += 1\nt = a[i * 2]",
    "an update under a mask": "a[m] += b[m]\nc[m] = 2\nb[odd] = a[odd] * 2\nb[m[:, 0].copy()] = 1",
    "rows under a mask": "w = m[:, 0].copy()\na[w] = b[w] * 2",
    "a mask that is its own target": "m[m] = False\nodd[odd] = True",
    "too few values for a mask": "b += 1\na[m] = b[m][1:]",
    "values that overlap the target": "a[m] = a.ravel()[: m.sum()]",
    "a mask on waiting work": "t = a * 2\nw = t\nt[b < 0] = np.nan\ny = b + 1\ny[a < 0] = 0\nb = y",
    "a nest of loops": (
        "t = np.zeros((360, 360))\nfor p in range(3):\n    for q in range(4):\n"
        "        t += b[p, q] * a[p : p + 360, q : q + 360]"
    ),
    "a nest that writes an argument": "for p in range(3):\n for q in (0, 1):\n  a[p] += b[q]",
    "a nest that fails late": (
        "t = a * 0\nfor p in range(3):\n    for q in range(2):\n        t = t + b[p * 200 + q]"
    ),
    "chains of every link": (
        "w = a - b\nt = -abs(2 - w * 3) / (b * b + 1) - a * b + np.sqrt(w**2)"
        " - 0.5 * a + 3 / (w - 9) * w"
    ),
    "Horner's rule": "w = a * 3\nt = ((w + 2) * a + b) * 0.5 + 1\nt = b + (4 + t * b) * 7 + w",
    "a product that is added to itself": "t = (a - 1) * b\nt = t + t",
    "chains of two dtypes": "t = (c * 2 - c / 3) * a + (c * c - 1) + c[::-1] * c",
}


@pytest.mark.parametrize("form", ["module", "function"])
@pytest.mark.parametrize("name", CASES)
def test_a_program_cannot_tell(name, form):
    returned = ("t",) * ("t =" in CASES[name] or "t, b =" in CASES[name])
    assert difference(Program((SETUP,) * 2, CASES[name], form, returned)) is None


@tc.fuse
def stacked(x):
    rows = np.empty((4,) + x.shape)  # noqa: RUF005
    for i in range(4):
        rows[i] = x * i + 1
    return rows


def test_writes_into_a_new_array_share_a_pass():
    assert stacked.explain(np.ones(50_000)).startswith("stacked: 1 pass, 0 breaks")


def test_reused_memory_is_numpys_like_any_other():
    x = np.arange(50_000.0)
    tracemalloc.start()
    try:
        result = stacked(x)
        assert tracemalloc.get_traced_memory()[0] >= result.nbytes
    finally:
        tracemalloc.stop()
    assert result.flags.owndata and result.base is None
    result.resize((5, 50_000), refcheck=False)
    np.testing.assert_array_equal(result[3:], [x * 3 + 1, x * 0])


def test_spare_memory_is_bounded_and_given_back():
    results = [stacked(np.ones(100_000 + 20_000 * i)) for i in range(12)]
    del results
    assert 0 < buffers.spare_bytes() <= 20 << 20
    gc.collect()
    assert buffers.spare_bytes() == 0
