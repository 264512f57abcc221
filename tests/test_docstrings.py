"""Every public docstring names its parameters, and has an example that gives what it shows."""

import enum
import inspect
import re

import pytest

import trueno_cy as tc
from tests.support.docstrings import PUBLIC, failures_of, needs_gpu


def methods_of(name, kind):
    for method, value in inspect.getmembers(kind, inspect.isroutine):
        is_ours = (getattr(value, "__module__", None) or "").startswith("trueno_cy")
        if is_ours and (method == "__call__" or not method.startswith("_")):
            yield f"{name}.{method}", value


CALLABLES = PUBLIC | {
    method: value
    for name, kind in PUBLIC.items()
    if isinstance(kind, type) and not issubclass(kind, enum.Enum)
    for method, value in methods_of(name, kind)
}


def parameters_of(value):
    if isinstance(value, type) and issubclass(value, Exception | enum.Enum):
        return set()
    # These two names mark a method that forwards to a function, or a class that users never call.
    names = set(inspect.signature(value).parameters) - {"self"}
    return set() if names == {"arguments", "keywords"} else names


def described_in(docstring):
    section = re.search(r"^Parameters\n-+\n(.*?)(?:\n\n|\Z)", docstring, re.DOTALL | re.MULTILINE)
    entries = re.findall(r"^(\S[^:\n]*).*\n +\S", section[1] if section else "", re.MULTILINE)
    return {name.strip("* ") for entry in entries for name in entry.split(",")}


def test_every_parameter_is_described_and_no_other():
    assert len(PUBLIC) > 150
    assert [name for name, value in CALLABLES.items() if not inspect.getdoc(value)] == []
    differences = {
        name: parameters_of(value) ^ described_in(inspect.getdoc(value))
        for name, value in CALLABLES.items()
    }
    assert {name: wrong for name, wrong in differences.items() if wrong} == {}


def test_every_function_and_class_has_an_example():
    assert [x for x in PUBLIC if "Examples\n--------\n>>> " not in inspect.getdoc(PUBLIC[x])] == []


@pytest.mark.parametrize("name", [name for name in PUBLIC if not needs_gpu(name)])
def test_the_example_gives_what_it_shows(name):
    assert failures_of(PUBLIC[name]) == ""


def test_a_wrong_example_is_noticed():
    def function():
        """
        >>> tc.add(1, 1)  # doctest: +SKIP
        3
        """

    assert repr(tc.add(1, 1)) in failures_of(function)
