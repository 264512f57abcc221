"""Calls that the drop-in hands to NumPy without its slow path, and the survey that times them."""

import warnings

import numpy as np
import pytest

import trueno_cy as tc
import trueno_cy.numpy as ours
from tests.drop_in.watcher import watching
from tests.support.versions import since
from trueno_cy.numpy._wrappers import NumpyWrapper

X = np.random.default_rng(0).random(16)
LONG = np.ones(5000, np.longdouble)


@pytest.fixture
def slow_calls(monkeypatch):
    calls, original = [], NumpyWrapper._try

    def counted(self, /, *arguments, **keywords):
        calls.append(self.__name__)
        return original(self, *arguments, **keywords)

    monkeypatch.setattr(NumpyWrapper, "_try", counted)
    return calls


@pytest.mark.parametrize(
    "call",
    [
        "np.where(X > 0.5, X.astype(object), 0)",
        "np.cumsum(X.astype(np.longdouble), axis=0)",
        "np.maximum.accumulate(X + 1j)",
        since("2.1.0", "np.clip(X, min=0.2)"),
        "np.sum(2.5)",
        "np.tensordot(*np.ones((2, 30, 30), np.int16), 1)",
        "np.cumsum(LONG)",
        "np.linalg.norm(X, 3)",
    ],
)
def test_a_repeated_fallback_skips_the_slow_path_but_is_still_seen(call, slow_calls):
    expected = eval(call)
    for _ in range(2):
        slow_calls.clear()
        np.testing.assert_array_equal(eval(call, globals() | {"np": ours}), expected, strict=True)
    assert slow_calls == []
    with watching() as watcher:
        eval(call, globals() | {"np": ours})
    assert watcher.fallbacks or watcher.kernels


def test_a_shortcut_is_not_taken_with_another_option_dtype_or_shape():
    huge = np.full(16, 1e200)  # NumPy's squares overflow, and ours do not
    with np.errstate(over="ignore"):
        for _ in range(2):
            assert ours.linalg.norm(huge, 3) == np.inf
            assert ours.linalg.norm(huge.reshape(4, 4), 1) == pytest.approx(4e200)
    assert ours.linalg.norm(huge, 2) == pytest.approx(4e200)
    for _ in range(2):
        ours.cumsum(np.ones(5000, object))
    assert ours.cumsum(np.ones(5000, np.float16))[-1] == 5000  # NumPy's stops at 2048


def test_a_fallback_for_the_values_is_not_remembered(slow_calls):
    for _ in range(2):
        ours.convolve(X, np.array([np.inf, 1]))
    assert slow_calls == ["convolve"] * 2


def test_a_shortcut_warns_at_the_callers_line():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(3):
            ours.divide(LONG, 0)
    assert [warning.filename for warning in caught] == [__file__] * 3


def test_no_shortcut_leads_to_a_crash_of_numpy():
    small, out = np.arange(4, dtype=np.int8), np.zeros(4, bool)
    for _ in range(3):
        with pytest.raises(tc.ShapeError):
            ours.cumsum(LONG[:4], out=np.zeros((), np.longdouble))
        assert ours.less(small, 1000, out=out, where=small >= 0).all()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_survey_has_a_call_of_every_swapped_function():
    from benchmarks.survey import calls, operands, run

    data = [operands.Data(16, dtype) for dtype in ("float64", "int64")]
    surveyed = [
        function.name
        for function in calls.functions()
        if any(run.timer_of(run.Case(function, function.usual[0], x)) for x in data)
    ]
    for module in (ours, ours.linalg, ours.fft):
        for name in module.__all__:
            if isinstance(function := getattr(module, name), NumpyWrapper):
                assert function._record.name in surveyed
