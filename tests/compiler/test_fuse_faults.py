"""Programs that stand-ins for arrays would get wrong. The right result is the undecorated one."""

import collections
import contextlib
import json
import sqlite3
import statistics
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

import trueno_cy as tc
from tests.compiler.fusing import heading, peak_bytes


def assert_same(got, expected):
    assert type(got) is type(expected)
    if isinstance(expected, tuple | list):
        for pair in zip(got, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, xr.DataArray):
        xr.testing.assert_identical(got, expected)
    elif isinstance(expected, pd.Series | pd.DataFrame):
        pd.testing.assert_frame_equal(pd.DataFrame(got), pd.DataFrame(expected))
    else:
        np.testing.assert_array_equal(got, expected, strict=True)
        np.testing.assert_array_equal(np.ma.getmask(got), np.ma.getmask(expected))


def shuffle(x):
    table = x[: len(x) // 4 * 4].reshape(-1, 4)
    np.random.default_rng(0).shuffle(table)
    return table * 2


def write_through_a_dict(u):
    state = {"u": u}
    before = u * 2
    state["u"] += 1
    return before


def write_under_a_window(x):
    first = sliding_window_view(x, 3) + 1
    np.asarray(x)[1] = -5
    second = sliding_window_view(x, 3) + 1
    x.flat[2] = -7
    return first, second


def relabel(x):
    a = xr.DataArray(x, {"t": np.arange(len(x))}, "t")
    y = a * 2
    a.coords["t"] = np.arange(len(x)) + 10
    return y, a


def scalar_coordinates(x):
    a = xr.DataArray([x + 1, x + 3], {"year": [2000, 2001]}, ("year", "t"))
    return (a[1] - a[0]) / a[0], a[1] * 2


def query(x):
    frame, name = pd.DataFrame({"k": x}), x.max()  # noqa: F841
    return frame.query("k == @name")


def where_of_series(x):
    s = pd.Series(x, np.arange(len(x))[::-1])
    chosen = np.where(s > 2, s, 0)
    frame = pd.DataFrame({"x": x})
    frame["chosen"] = chosen
    first, spread = chosen[0], round(chosen.std(), 6)
    chosen += x
    return first, spread, chosen, frame


def a_mean_elsewhere(x):
    model = SimpleNamespace(history=[])
    model.history.append(x.mean())
    with contextlib.closing(sqlite3.connect(":memory:")) as base:
        stored = base.execute("select typeof(?)", (x.mean(),)).fetchone()
    both = [x.mean(), x.max()]
    return pd.Series(both), model.history, json.dumps(x.mean()), stored, statistics.mean(both)


def other_functions(x):
    masked, stacked = np.ma.sqrt(x - 3), np.stack(collections.deque([x, x * 2]))
    np.random.default_rng(0).random(out=x)
    return masked, stacked, x + 1


def squared_mask(x):
    return (x > 0) ** 2


PROGRAMS = [shuffle, write_through_a_dict, write_under_a_window, relabel, scalar_coordinates]
PROGRAMS += [query, where_of_series, a_mean_elsewhere, other_functions, squared_mask]


@pytest.mark.parametrize("length", [12, 65_536, 65_537])
@pytest.mark.parametrize("program", PROGRAMS)
def test_the_result_and_the_argument_are_as_undecorated(program, length):
    ours, theirs = np.arange(float(length)), np.arange(float(length))
    assert_same([tc.fuse(program)(ours), ours], [program(theirs), theirs])
    assert "not fused, since" not in tc.fuse(program).explain(ours)


def test_a_call_of_a_numba_function():
    total = pytest.importorskip("numba").njit(lambda x: x[0] + x[-1])
    assert tc.fuse(lambda x: total(x * 2))(np.arange(70_000.0)) == 139_998


@pytest.mark.parametrize(
    "program", [lambda x: np.nanmean(x * np.nan), lambda x: x.astype(int) // 0, lambda x: x // 0]
)
def test_warnings(program):
    def heard(function):
        with warnings.catch_warnings(record=True, action="always") as caught:
            function(np.ones(70_000))
        return [(str(x.message), x.category, x.filename, x.lineno) for x in caught]

    assert heard(tc.fuse(program)) == heard(program) != []


def test_a_loop_of_reductions_keeps_no_more_memory_than_numpy():
    def moving(x):
        acc = np.zeros(x.shape[1])
        for i in range(len(x) - 1):
            acc += x[i : i + 2].max(axis=0)
        return acc

    x = np.broadcast_to(np.arange(100_000.0), (120, 100_000))
    assert_same(tc.fuse(moving)(x), moving(x))
    assert peak_bytes(tc.fuse(moving), x) < peak_bytes(moving, x) + (16 << 20)


def test_a_returned_list_is_not_searched():
    class Watched(list):
        def __iter__(self):
            raise AssertionError

    @tc.fuse
    def step(x, history):
        history.append(x * 2)
        return history

    history = Watched([None] * 100_000)
    history.append(None)  # which leaves room to grow
    assert step(np.ones(3), history) is history
    assert peak_bytes(step, np.ones(3), history) < 50_000


def test_a_loop_over_elements_has_no_pass_and_no_break():
    def decay(x):
        for i in range(1, len(x)):
            x[i] = 0.5 * x[i - 1] + x[i]
        return x

    assert heading(decay, np.ones(1000)) == "0 passes, 0 breaks"
    assert_same(tc.fuse(decay)(np.ones(1000)), decay(np.ones(1000)))


def test_a_filter_on_small_matrices_has_no_break():
    def predict(p, f, q):
        for _ in range(200):
            p = f @ p @ f.T + q
        return p

    matrices = np.eye(4), np.eye(4) * 0.5, np.ones((4, 4))
    assert heading(predict, *matrices).endswith(" 0 breaks")
    np.testing.assert_allclose(tc.fuse(predict)(*matrices), predict(*matrices), rtol=1e-14)


def test_a_stencil_loop_has_no_break():
    def diffuse(u, new):
        for _ in range(200):
            new[1:-1] = u[1:-1] + 0.1 * (u[2:] - 2 * u[1:-1] + u[:-2])
            u, new = new, u
        return u

    u = np.random.default_rng(0).random(70_000)
    assert heading(diffuse, u, u.copy()) == "200 passes, 0 breaks"
    assert_same(tc.fuse(diffuse)(u.copy(), u.copy()), diffuse(u.copy(), u.copy()))


def from_a_local(n):
    a = np.empty(n)
    return a * a + 1


@pytest.mark.parametrize(
    ("function", "argument"),
    [
        (lambda self: self.a * self.a + 1, SimpleNamespace(a=np.ones(70_000))),
        (lambda items: items[0] * items[0] + 1, [np.ones(70_000)]),
        (lambda named: named["a"] * named["a"] + 1, {"a": np.ones(70_000)}),
        (from_a_local, 70_000),
    ],
)
def test_arrays_are_fused_wherever_they_are_held(function, argument):
    with np.errstate(all="ignore"):
        assert heading(function, argument) == "1 pass, 0 breaks"
