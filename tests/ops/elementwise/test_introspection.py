"""Names, docstrings, signatures and pickling of the public functions."""

import copy
import inspect
import pickle

import pytest

import trueno_cy as tc
from tests.support.table import each_op, function
from trueno_cy._ops.elementwise.table import OPS

PUBLIC = [op for op in OPS.values() if op.home != "private"]
WRAPPERS = {
    "clip": ["a", "a_min", "a_max"],
    "where": ["condition", "x", "y"],
    "leaky_relu": ["x", "negative_slope"],
    "elu": ["x", "alpha"],
    "gelu": ["x", "approximate"],
}
ARGUMENTS = {op.name: op.arguments.split() for op in PUBLIC} | WRAPPERS
each_name = pytest.mark.parametrize("name", ARGUMENTS)


def public(name):
    return getattr(tc.integer if OPS[name].home == "integer" else tc, name)


@each_name
def test_name_and_docstring(name):
    assert public(name).__name__ == name
    assert name in repr(public(name))
    docstring = inspect.getdoc(public(name))
    assert name in WRAPPERS or OPS[name].doc in docstring
    assert all(argument in docstring for argument in [*ARGUMENTS[name], "out"])


@each_name
def test_signature(name):
    parameters = inspect.signature(public(name)).parameters
    assert list(parameters)[: len(ARGUMENTS[name])] == ARGUMENTS[name]
    assert parameters["out"].default is None


@each_name
def test_pickles_and_copies_by_reference(name):
    assert pickle.loads(pickle.dumps(public(name))) is public(name)
    assert copy.deepcopy(public(name)) is public(name)


@each_op(op for op in PUBLIC if op.aliases)
def test_aliases(op):
    assert all(getattr(tc, alias) is function(op) for alias in op.aliases)


def test_exports():
    aliases = {alias for op in PUBLIC for alias in op.aliases}
    integer = {op.name for op in PUBLIC if op.home == "integer"}
    assert set(tc.__all__) >= (set(ARGUMENTS) | aliases) - integer
    assert set(tc.integer.__all__) >= integer
    assert not any(hasattr(tc, name) for name in set(OPS) - {*ARGUMENTS, "angle"})
