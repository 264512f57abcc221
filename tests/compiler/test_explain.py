"""`explain` tells of passes and breaks, and leaves no mark."""

import collections
import dataclasses
import inspect
import pickle
import random
import threading
import weakref

import numpy as np
import pandas as pd
import pytest
import scipy.special
import xarray as xr

import trueno_cy as tc

CALLS = 0
TOTAL = np.zeros(3)


class Model:
    steps = 0

    def __init__(self):
        self.h, self.history, self.lock = np.ones(5000), [], threading.Lock()

    @tc.fuse
    def step(self, dt):
        """Advance."""
        self.h += dt * self.h
        self.h = self.h * 2
        self.history.append(dt)
        self.last = dt
        Model.steps += 1


@dataclasses.dataclass(slots=True)
class Slotted:
    value: object


def writes(y):
    y[1:] += y[:-1] * 2
    return y


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: x * 2 if x[:1] > 0 else x, "a branch on data"),
        (lambda x: x.__setitem__(0, 1) or (x * 1j) ** 1.5, "this has no kernel for complex"),
        (lambda x: np.ma.array(x) * 2, "MaskedArray is a subclass of ndarray"),
        (lambda x: x.astype(object) * 2, "dtype object has no kernels"),
        (lambda x: x.astype(">f8") * 2, "byte-swapped"),
        (lambda x: x[:2] * [1, 2], "a list or a tuple as an operand"),
        (lambda x: np.unwrap(x), "NumPy's unwrap has no kernel"),
        (lambda x: np.linalg.eigvals(np.diag(x)), "LAPACK does eigvals"),
        (lambda x: x + np.random.default_rng(0).random(9), "NumPy's random generator"),
        (lambda x: scipy.special.gamma(x), "a call of gamma, which is the work of scipy"),
        (lambda x: writes(x) * 2, "a call of writes, which writes into its caller's data at line"),
    ],
)
def test_a_break_has_its_line_and_reason(function, reason):
    lines = tc.fuse(function).explain(np.full(9, 3.0)).splitlines()
    start = f"break at {__file__}:{function.__code__.co_firstlineno}: "
    found = [i for i, line in enumerate(lines) if line.startswith(start) and reason in line]
    assert found, lines
    assert lines[found[0] + 1].startswith("    (lambda x: ")


def test_a_bound_method_is_explained_and_its_object_left_alone():
    model = Model()
    h = model.h
    assert model.step.explain(0.1) == Model.step.explain(model, dt=0.1)
    assert model.step.explain(0.1).startswith("step: 2 passes")
    assert model.h is h and (h == 1).all() and model.history == []
    assert not hasattr(model, "last") and Model.steps == 0


def test_a_fused_method_is_still_a_method():
    model = Model()
    del model.lock
    assert inspect.ismethod(model.step) and str(inspect.signature(model.step)) == "(dt)"
    assert (model.step.__name__, model.step.__doc__) == ("step", "Advance.")
    assert model.step.__self__ is model and weakref.WeakMethod(model.step)() == model.step
    assert len({model.step, model.step, Model().step}) == 2
    assert type(pickle.loads(pickle.dumps(model.step)).__self__) is Model


@pytest.mark.parametrize("fails", [False, True])
def test_no_state_changes(fails):
    rng, count, queue = np.random.default_rng(1), 0, collections.deque([1], 2)

    def helper():
        global CALLS, NEW
        CALLS = NEW = CALLS + 1
        TOTAL[:] += 1

    @tc.fuse
    def change(x, nested, *, frame, labelled, masked):
        nonlocal count
        count += 1
        helper()
        x[::2] += rng.random() + np.random.random() + random.random()
        rng.spawn(1)
        nested["a"][0].value *= 2
        nested["a"][0].value = nested["b"] = queue.append(2)
        frame.iloc[0, 0] = frame["new"] = labelled[0] = 7.0
        masked[0] = np.ma.masked
        if fails:
            raise KeyError

    x, inner, masked = np.ones(4), np.ones(2), np.ma.array([1.0, 2.0], mask=[False, True])
    nested, frame, labelled = {"a": [Slotted(inner)]}, pd.DataFrame({"k": [1.0]}), xr.DataArray(x)
    states = pickle.dumps((rng, np.random.get_state(), random.getstate()))
    with pytest.raises(KeyError) if fails else np.errstate():
        change.explain(x, nested, frame=frame, labelled=labelled, masked=masked)
    assert pickle.dumps((rng, np.random.get_state(), random.getstate())) == states
    assert (count, CALLS, TOTAL.sum(), list(queue), "NEW" in globals()) == (0, 0, 0, [1], False)
    assert list(nested) == ["a"] and nested["a"][0].value is inner and inner.tolist() == [1, 1]
    assert x.tolist() == labelled.values.tolist() == [1] * 4 and labelled.values is x
    assert frame.to_dict("list") == {"k": [1]} and masked.tolist() == [1, None]


def test_a_loop_is_grouped_by_line():
    @tc.fuse
    def loop(x):
        for i in range(2, 3002):
            x[:i] *= 0.5
            np.unwrap(x[:2])

    lines = loop.explain(np.ones(4000)).splitlines()
    assert lines[0] == "loop: 3,000 passes, 3,000 breaks" and len(lines) == 5
    assert lines[1].endswith("(3,000 times)") and lines[3].endswith("(3,000 times)")


def test_a_function_without_source_runs_and_says_so():
    hidden = eval(compile("lambda x: x * 2 + 1", "<nowhere>", "eval"))
    assert tc.fuse(hidden)(np.ones(2)).tolist() == [3, 3]
    assert "not fused, since its source is not available" in tc.fuse(hidden).explain(np.ones(2))
    assert "its source is not available" in tc.fuse(lambda x: hidden(x)).explain(np.ones(2))
    assert "not a Python function" in tc.fuse(np.exp).explain(np.ones(2))


def test_earlier_calls_and_other_threads_change_nothing():
    @tc.fuse
    def formula(x, wait=None):
        if wait:
            wait()
        return x * x + 1

    def on_another_thread():
        thread = threading.Thread(target=formula, args=(x,))
        thread.start()
        thread.join()

    x = np.ones(5000)
    first = formula.explain(x)
    for _ in range(3000):
        formula(1j)
    assert formula.explain(np.ones(5000)) == first and first.startswith("formula: 1 pass, 0 breaks")
    assert formula.explain(np.ones(5000), on_another_thread).startswith("formula: 1 pass,")
