"""`searchsorted`, `digitize` and `interp` against NumPy's."""

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.ops.order.data import DTYPES, WIDE, awkward, check, spread
from tests.support.layouts import LAYOUTS


@pytest.mark.parametrize("dtype", WIDE)
@pytest.mark.parametrize("length", [0, 1, 2, 7, 64, 1001])
def test_searchsorted(cpu_backend, dtype, length, threads):
    table = np.sort(awkward(length, dtype))
    values = np.concatenate([table, awkward(1500, dtype, 1)])
    with threads(3):
        for v in (values, np.sort(values), values[:3], values[0]):
            for side in ("left", "right"):
                check(tc, "searchsorted", table, v, side)


@pytest.mark.parametrize("dtype", DTYPES)
def test_mixed_dtypes_compare_as_in_numpy(dtype):
    table = np.sort(awkward(50, dtype))
    for other in DTYPES:
        check(tc, "searchsorted", table, awkward(300, other, 1), side="right")
    for number in (0.1, 3, -1, 2**63, 2**70):
        check(tc, "searchsorted", table[:9], number)


def test_a_sorter_and_an_unsorted_table():
    table, values = spread(300, "f8"), spread(1500, "f8", 1)
    check(tc, "searchsorted", table, values, sorter=table.argsort())
    check(drop_in, "searchsorted", table, values)
    check(drop_in, "interp", values, table, table**2)


@pytest.mark.parametrize("dtype", ["u1", "i8", "f4"])
def test_digitize(dtype):
    x = awkward((30, 20), dtype)
    edges = np.unique(x[np.isfinite(x)])[::9]
    with_nan = [[1, 2, np.nan]] * (np.lib.NumpyVersion(np.__version__) < "2.6.0")  # now refused
    for bins in (edges, edges[::-1], np.repeat(edges, 2)[::-1], [3, 3], [2.5], [], *with_nan):
        for right in (False, True):
            check(tc, "digitize", x, bins, right=right)
    check(drop_in, "digitize", 2, [3, 2, 1])


@pytest.mark.parametrize("length", [1, 2, 9, 1001])
def test_interp(cpu_backend, length, threads):
    for xp in (
        np.sort(spread(length, "f8")),
        np.sort(np.nan_to_num(awkward(length, "f8"), posinf=np.inf)),
    ):
        x = np.concatenate([xp, awkward(1500, "f8", 1)])
        with threads(2):
            for fp in (spread(length, "f4", 2), awkward(length, "f8", 3)):
                check(tc, "interp", x, xp, fp)
                check(drop_in, "interp", np.sort(x), xp, fp, left=-1, right=np.float32(2.5))
                check(tc, "interp", x[0], xp, fp)


def test_interp_with_a_period():
    x, xp, fp = spread(300, "f4"), spread(20, "i1"), spread(20, "f8")
    for period in (360, -7.3):
        check(drop_in, "interp", x, xp + 0.1 * np.arange(20), fp, left=0, period=period)
    check(drop_in, "interp", np.inf, xp, fp, period=3)
    check(tc, "interp", 1, [0, 2], [1j, 2])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout):
    values, table = LAYOUTS[layout](spread((5, 7, 40), "f8")), LAYOUTS[layout](np.arange(-90.0, 90))
    check(tc, "searchsorted", table, values)
    check(tc, "digitize", values, table)
    check(tc, "interp", values, table, table[::-1])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: tc.searchsorted([[1]], 1), tc.ShapeError, "a must have one axis"),
        (lambda: tc.searchsorted([1], 1, "up"), tc.InvalidInputError, "side must be"),
        (lambda: tc.searchsorted([1, 2], [1, 2], sorter=[0, 2]), ValueError, "out of range"),
        (lambda: tc.digitize(1, [1, 3, 2]), tc.InvalidInputError, "monotonically"),
        (lambda: tc.interp(1, [1, 2], [1]), tc.ShapeError, "got 2 and 1"),
        (lambda: tc.interp(1, [1, 2], [1, 2], period=0), tc.InvalidInputError, "period"),
    ],
)
def test_errors(call, error, words):
    with pytest.raises(error, match=words):
        call()
