"""The methods of ufuncs, and `diff`, `average` and `vdot`, against NumPy's."""

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as drop_in
from tests.drop_in.recording import outcome_of
from tests.drop_in.watcher import watching
from tests.support.layouts import LAYOUTS, steps

UFUNCS = ("add", "multiply", "maximum", "minimum")


def whole(shape, dtype="d"):
    """Small integers, whose sums and products are exact in any order."""
    values = np.random.default_rng(9).choice([-1, 1, 2, 0], shape, p=[0.49, 0.49, 0.015, 0.005])
    return (abs(values) if np.dtype(dtype).kind == "u" else values).astype(dtype)


def find(module, path):
    name, _, method = path.partition(".")
    return getattr(getattr(module, name), method) if method else getattr(module, name)


def check(path, *arguments, rtol=0, **keywords):
    wanted = find(np, path)(*arguments, **keywords)
    for module in (tc, drop_in):
        with watching() as watcher:
            result = find(module, path)(*arguments, **keywords)
        assert not {path, path.partition(".")[2]} & dict(watcher.fallbacks).keys()
        assert "method" not in str(watcher.fallbacks)
        for ours, theirs in zip(
            *(x if type(x) is tuple else (x,) for x in (result, wanted)), strict=True
        ):
            assert (type(ours), ours.dtype, steps(ours)) == (
                type(theirs),
                theirs.dtype,
                steps(theirs),
            )
            if rtol:
                np.testing.assert_allclose(ours, theirs, rtol)
            else:
                np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("name", UFUNCS)
@pytest.mark.parametrize("dtype", "?bBhHiIlLefd")
def test_every_dtype(name, dtype):
    a = whole((40, 70), dtype)
    for method in ("reduce", "accumulate"):
        check(f"{name}.{method}", a)
        check(f"{name}.{method}", a, axis=-1)
        check(f"{name}.{method}", a[::2, 0])
    check(f"{name}.outer", a[0], a[:3, :2])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout):
    a = LAYOUTS[layout](np.random.default_rng(1).random((9, 4, 35)))
    for axis in range(3):
        check("maximum.accumulate", a, axis)
        check("minimum.reduce", a, axis)
        check("diff", a, 2, axis)
        check("average", a, axis, a + 1, rtol=1e-14)


@pytest.mark.parametrize("name", UFUNCS)
def test_the_keywords_of_reduce(name):
    a = whole((6, 5, 4))
    check(f"{name}.reduce", a, (0, 2), keepdims=True)
    check(f"{name}.reduce", array=a, axis=None, initial=1, where=a != 2)
    check(f"{name}.reduce", a.astype("f"), 1, np.float64, np.empty((6, 4)))
    check(f"{name}.accumulate", a.tolist(), 1, None, np.empty(a.shape))


def test_a_running_extreme_keeps_the_first_nan(cpu_backend, threads):
    a = np.random.default_rng(2).normal(size=(5000, 600)).astype("f")
    a[4500, ::7] = np.nan
    with threads(3):
        check("maximum.accumulate", a)
        check("minimum.accumulate", a.ravel())
    check("minimum.accumulate", a[4500:4502], 1)


def test_a_sum_is_as_accurate_as_ours():
    a = np.full((100_000, 2), 0.1, np.float32)
    for module in (tc, drop_in):
        np.testing.assert_allclose(module.add.reduce(a), 1e5 * float(a[0, 0]), 32 * 2.0**-23)


@pytest.mark.parametrize(
    ("path", "arguments"),
    [
        ("add.reduce", ([1e308, 1e308],)),
        ("add.accumulate", ([np.inf, -np.inf],)),
        ("multiply.reduce", ([1e200, 1e200],)),
        ("multiply.outer", ([1e200], [1e200])),
        ("maximum.accumulate", ([np.nan, np.inf],)),
        ("add.reduce", ([],)),
        ("diff", ([np.inf, np.inf],)),
        ("diff", ([1e308, -1e308] * 9000,)),
        ("diff", ([1.0, np.nan],)),
        ("average", ([1e308, 1e308], None, [9.0, 9.0])),
        ("vdot", ([1e200], [1e200])),
    ],
)
def test_the_drop_in_warns_as_numpy_does(path, arguments):
    arrays = [x and np.array(x) for x in arguments]
    np.testing.assert_equal(*(outcome_of(find(m, path), *arrays) for m in (drop_in, np)))


@pytest.mark.parametrize(
    ("path", "arguments", "error"),
    [
        ("maximum.reduce", ([],), ValueError),
        ("add.reduce", ([1], 1), np.exceptions.AxisError),
        ("add.accumulate", (3,), TypeError),
        ("add.accumulate", ([[1]], None), ValueError),
        ("negative.outer", ([1], [1]), ValueError),
        ("diff", ([1], -1), ValueError),
        ("diff", (3,), ValueError),
        ("diff", ([1], 1, 1), np.exceptions.AxisError),
        ("average", ([1, 2], None, [1, -1]), ZeroDivisionError),
        ("average", ([[1, 2]], None, [1, 1]), TypeError),
        ("average", ([[1, 2]], 0, [1, 1]), ValueError),
        ("vdot", ([1, 2], [1]), ValueError),
    ],
)
def test_errors(path, arguments, error):
    for module in (np, tc, drop_in):
        with pytest.raises(error):
            find(module, path)(*arguments)


def test_other_types_keep_their_own_rules():
    masked = np.ma.masked_equal([1, 9, 3, 5], 9)
    for module in (tc, drop_in):
        assert module.diff(masked).tolist() == [None, None, 2]
        assert type(module.add.accumulate(masked)) is np.ma.MaskedArray
        assert module.add.reduce(np.array(["a", "b"], object)) == "ab"


def test_diff():
    for dtype in "?Bif":
        check("diff", whole((5, 6), dtype))
    a = whole((5, 6))
    check("diff", a, 9)
    check("diff", a, axis=0, prepend=0, append=a[:2])
    assert tc.diff(a, 0) is a


@pytest.mark.parametrize("dtypes", ["ff", "fd", "ii", "?f", "fb", "ee"])
def test_average(dtypes):
    a, weights = abs(whole((5, 6, 7))).astype(dtypes[0]), (2 + whole((5, 6, 7))).astype(dtypes[1])
    rtol = 1e-3 if dtypes == "ee" else 1e-6
    check("average", a, 1, rtol=rtol)
    check("average", a, returned=True, rtol=rtol)
    check("average", a, weights=weights, rtol=rtol)
    check("average", a, 1, weights[0, :, 0], rtol=rtol)
    check("average", a[0], 0, weights[0, :, 0], True, keepdims=True, rtol=rtol)
    check("average", a[0], 0, weights[0, :, 0], rtol=rtol)
    check("average", a, (2, 0), weights[:, 0].T, True, keepdims=True, rtol=rtol)


def test_vdot():
    for dtype in "?bif":
        check("vdot", whole((4, 6), dtype), whole((4, 6), dtype).T)
        check("vdot", whole((4, 6), dtype), np.asfortranarray(whole((4, 6), dtype)))
