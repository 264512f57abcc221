"""Errors have the promised class, and name the function and the argument."""

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as tnp
from tests.ops.reduce.functions import FUNCTIONS, WITH_AXIS, each, named

X = np.ones((3, 4), np.float32)


def raises(error, f, message):
    return pytest.raises(error, match=f"^{f.public.__name__}: .*{message}")


@each(WITH_AXIS)
def test_axis(f):
    for axis in (2, -3, 2**70):
        with raises(np.exceptions.AxisError, f, f"axis {axis} .* dimension 2"):
            f(X, axis)
    for axis in (1.5, "0", True, [0]):
        with raises(TypeError, f, "axis must be .* got"):
            f(X, axis)
    with raises(tc.InvalidInputError if f.takes(2, (0, 1)) or f.keywords else TypeError, f, "axis"):
        f(X, (1, -1))


@each(f for f in WITH_AXIS if not f.keeps_shape)
def test_keepdims(f):
    with raises(TypeError, f, "keepdims .* got 'yes'"):
        f(X, 0, keepdims="yes")


@each(named("var std nanvar nanstd zscore"))
def test_ddof(f):
    for ddof in ("1", None, [1, 2], 1j):
        with raises(TypeError, f, "ddof"):
            f(X, 0, ddof=ddof)


@each(named("min max minmax nanmin nanmax argmin argmax nanargmin nanargmax"))
def test_extreme_of_nothing(f):
    for axis in (None, 0):
        with raises(tc.InvalidInputError, f, "a is a zero-size array"):
            f(X[:0], axis)


@each(named("nanargmin nanargmax"))
@pytest.mark.parametrize("n", [1, 33, 5000])
def test_search_in_nothing_but_nan(f, n, backend):
    x = np.ones((70, n), np.float32)
    x[-1] = np.nan
    for arguments in [(x, 1), (x.T.copy(), 0), (x[-1], None)]:
        with raises(tc.InvalidInputError, f, "All-NaN slice"):
            f(*arguments)


@each(f for f in FUNCTIONS if not f.in_numpy)
def test_dtype_with_no_kernel_and_no_numpy_func(f):
    for x in (np.array([1j]), np.array(["a"]), np.array([None])):
        with raises(TypeError, f, f"has dtype {x.dtype}"):
            f(x, 0)


@each(FUNCTIONS)
def test_unknown_keyword(f):
    with pytest.raises(TypeError, match="colour"):
        f(X[0], 0, colour=1)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tc.dot(X[0], X[:, 0]), tc.ShapeError, r"a of shape \(4,\) and b of shape \(3,\)"),
        (lambda: tc.dot(X[0], X[0, :1]), tc.ShapeError, r"b of shape \(1,\)"),
        (lambda: tc.normalize(X, ord=3), tc.InvalidInputError, "ord .* got 3"),
        (lambda: tc.zscore(X, nan_policy="skip"), tc.InvalidInputError, "nan_policy .* 'skip'"),
        (lambda: tc.zscore([1, np.nan], nan_policy="raise"), tc.InvalidInputError, "x contains"),
        (lambda: tc.logsumexp(X, b=[1, 2]), tc.ShapeError, r"b of shape \(2,\)"),
        (lambda: tc.var(X, ddof=1, correction=1), tc.InvalidInputError, "ddof and correction"),
        (lambda: tc.sum(X, 0, axis=0), TypeError, "axis"),
    ],
)
def test_other_mistakes(call, error, message):
    with pytest.raises(error, match=message):
        call()


@each(FUNCTIONS)
def test_floating_point_conditions_just_flow(f):
    x = np.array([3e38, 3e38, 1e-45, 0, np.inf, -np.inf], np.float32)
    for values in (x, x[:4], x[2:4], x.tolist()):
        expected = f(values, 0)
        for mode in ("warn", "call"):
            with np.errstate(all=mode, call=lambda kind, flags: None):
                np.testing.assert_equal(f(values, 0), expected)


@pytest.mark.parametrize("run", [tc.cumsum, tc.add.accumulate, tnp.cumsum, tnp.add.accumulate])
def test_a_running_result_needs_an_axis_in_out(run):
    """NumPy itself crashes on this, so it must not get there."""
    with pytest.raises(tc.ShapeError, match=r"out has shape \(\)"):
        run(np.ones(3, np.complex64), out=np.zeros((), np.complex64))
