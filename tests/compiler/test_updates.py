"""An update in place overwrites its inputs, and still gives NumPy's values and warnings."""

import numpy as np
import pytest

import trueno_cy as tc
from tests.drop_in.recording import outcome_of
from tests.support.bits import assert_same_bits


def one_step(a, b):
    a *= b


def last_step_divides(a, b):
    a /= b - 1


def both_steps_overflow(a, b):
    a *= a * b


def last_step_reads_no_array(a, b):
    a[...] = (a * b + 1) * (b - a)


def last_step_selects(a, b):
    a[...] = np.where(a > b, a / b, a)


def last_step_needs_its_inputs(a, b):
    a %= b - 1


def keeps_another_value(a, b):
    change = a * b
    a -= change
    return change


def reuses_a_temporary(a, b):
    return np.cumsum(a, -1) * b / (b - 1)


UPDATES = [
    one_step, last_step_divides, both_steps_overflow, last_step_reads_no_array, last_step_selects,
    last_step_needs_its_inputs, keeps_another_value, reuses_a_temporary,
]  # fmt: skip
VIEWS = {
    "short": np.s_[0, :203],
    "whole": np.s_[...],
    "interior": np.s_[1:-1, 1:-1],
    "short rows": np.s_[:, 3:70],
    "strided": np.s_[:, ::2],
}


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("has_errors", [False, True])
def test_values_and_warnings(update, view, dtype, has_errors, cpu_backend, threads):
    a, b = np.random.default_rng(1).integers(2, 9, (2, 301, 1003)).astype(dtype)
    outside = np.ones(a.shape, bool)
    outside[VIEWS[view]] = False
    a[outside], b[outside] = np.finfo(dtype).max, 1  # errors, if a vector strays over a row's end
    if has_errors:
        a[VIEWS[view]].flat[-1], b[VIEWS[view]].flat[[5, 150]] = np.finfo(dtype).max, (0, 1)
    ours, theirs = a.copy(), a.copy()
    with threads(2):
        got, warned = outcome_of(tc.fuse(update), ours[VIEWS[view]], b[VIEWS[view]])
    expected, expected_warnings = outcome_of(update, theirs[VIEWS[view]], b[VIEWS[view]])
    assert warned == expected_warnings
    assert_same_bits(ours, theirs)
    if expected is not None:
        assert_same_bits(got, expected)
