"""The check is silent on rounding, and names the line of a fault that is planted."""

import io
import warnings

import numpy as np
import pytest

import trueno_cy as tc
from trueno_cy._compiler import observing
from trueno_cy._compiler.bytecode import compile_with_sites
from trueno_cy._compiler.check import checking
from trueno_cy._dispatch import dispatcher

START = """import numpy as np, scipy.special
rng = np.random.default_rng(0)
x, a = rng.normal(size=20_000).astype(dtype), rng.normal(size=(90, 90)).astype(dtype)
"""
DELICATE = """
zero = np.exp(np.log(abs(x))) - abs(x)
flipped = np.where(np.sin(x) ** 2 + np.cos(x) ** 2 > 1, 1e9, 0) + np.floor(np.tanh(x * 9))
cancelled = (x - x.mean()).sum(), np.sum(np.concatenate([x * 1e9, -x * 1e9, x]))
drifting = np.full((200_000, 2), 0.1, dtype).sum(axis=0), (x + 1e4).var(ddof=1)
product = a @ np.linalg.inv(a), np.dot(x, x[::-1]), np.cumsum(x), np.linalg.norm(x * 2)
x[1:] += np.roll(x, 3)[:-1] ** 3 / 2
np.multiply(x, 0.5, out=x)
tails = scipy.special.ndtr(x * 5) + scipy.special.erfc(x), (x > 0).argmax(), (x * 2).argmin()
with np.errstate(all="ignore"):
    special = np.log(x) / 0, np.nanmean(np.sqrt(x)), (x * 99).astype(np.int8) // 7, np.prod(a * 9)
clipped = np.clip(x, 0, 1) + np.clip(x, None, 1) + x.astype(np.float16), np.nanstd(a, axis=0)
"""


def checked(text, dtype=np.float64):
    stream, names = io.StringIO(), {"dtype": dtype}
    with checking(stream) as check:
        exec(compile_with_sites(START + text, "job.py"), names)
    return check, stream.getvalue(), names


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_is_no_difference_and_the_results_stay(dtype):
    check, text, names = checked(DELICATE, dtype)
    assert not check.found and check.count > 20, text
    assert text == f"trueno_cy check: no difference beyond rounding in {check.count} results\n"
    exec(compile_with_sites(START + DELICATE, "job.py"), plain := {"dtype": dtype})
    for name in ("x", "zero", "flipped", "cancelled"):
        np.testing.assert_array_equal(names[name], plain[name], strict=True)
    assert dispatcher.get_observer() is None


class Faulty(observing.Listener):
    """Spoils each pass that has an operation of this name."""

    def __init__(self, name):
        self.name = name

    def run_pass(self, described, work):
        result = work()
        if self.name in [value.name for value in described.values]:
            (result if described.reduction else result[0]).flat[-1] *= 1 + 1e-9
        return result


@pytest.mark.parametrize(
    "statement", ["z = np.exp(y) + 1", "x[1:] = np.exp(x[:-1])", "z = np.exp(y).sum()"]
)
def test_a_fault_in_a_pass(statement):
    with observing.listening(Faulty("exp")):
        check, text, _ = checked(f"y = x * 2\nstr(1)\n{statement}\nstr(2)\nw = np.exp(x)")
    assert check.found and text.startswith("trueno_cy check: job.py:6: ")
    assert text.count("differs") == 1 and "NumPy gives" in text


def test_a_fault_in_one_operation_of_a_pass(monkeypatch):
    sinh = np.sinh
    names = {"np": np, "sinh": sinh, "x": np.linspace(1, 2, 5000)}
    program = compile_with_sites("y = x * 2\nz = sinh(y) + 1\nw = z + y", "job.py")
    exec(program, names)  # so that the machine knows the real function
    monkeypatch.setattr(np, "sinh", lambda x: sinh(x) * (1 + 1e-12))
    with checking(stream := io.StringIO()) as check:
        exec(program, names)
    assert check.found and "job.py:2: sinh differs" in stream.getvalue()


@pytest.mark.parametrize(
    ("function", "statement"),
    [(tc.matmul, "z = a @ a"), (tc.sum, "z = a.sum(axis=0)"), (None, "z = np.cumsum(x)")],
)
def test_a_fault_in_a_call(function, statement, monkeypatch):
    import trueno_cy.numpy

    function = function or trueno_cy.numpy.cumsum
    numpy_func = function._numpy_func
    monkeypatch.setattr(
        function, "_numpy_func", lambda *x, **named: numpy_func(*x, **named) * (1 + 1e-9)
    )
    check, text, _ = checked(f"y = x * len(str(a.shape))\n{statement}")
    assert check.found and text.startswith(f"trueno_cy check: job.py:5: {function.__name__} ")


def test_a_warning_comes_as_often_as_unchecked():
    with warnings.catch_warnings(record=True, action="default") as caught:
        check, _, _ = checked("for _ in [0] * 200:\n    y = np.log(x)")
    assert not check.found and [x.lineno for x in caught] == [5]


def test_nothing_to_compare_is_said():
    with checking(stream := io.StringIO()):
        pass
    assert "nothing was compared" in stream.getvalue()
