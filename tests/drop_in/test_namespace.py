"""`trueno_cy.numpy` has all of NumPy's names, and the right ones are ours."""

import copy
import importlib
import inspect
import pickle
import pydoc

import numpy
import pytest

import trueno_cy as tc
import trueno_cy.numpy as np
from tests.support.programs import python
from trueno_cy.numpy._wrappers import NumpyWrapper

MODULES = pytest.mark.parametrize(
    ("ours", "swapped", "theirs"),
    [(tc, np, numpy), (tc.linalg, np.linalg, numpy.linalg)],
    ids=["numpy", "linalg"],
)


@MODULES
def test_every_name_is_numpys_or_wraps_it(ours, swapped, theirs):
    assert sorted(swapped.__all__) == sorted(theirs.__all__)
    assert dir(swapped) == dir(theirs)
    for name in set(theirs.__all__) - {"linalg", "fft", "core"}:
        value = getattr(swapped, name)
        assert (value._numpy_func if isinstance(value, NumpyWrapper) else value) is getattr(
            theirs, name
        )
        assert not isinstance(value, NumpyWrapper) or value.__wrapped__ == getattr(theirs, name)


@MODULES
def test_every_shared_function_is_swapped(ours, swapped, theirs):
    shared = set(ours.__all__) & set(theirs.__all__)
    functions = {name for name in shared if callable(getattr(ours, name))} - {
        "show_config",
        "trace",
    }
    assert {
        name for name in shared if isinstance(getattr(swapped, name), NumpyWrapper)
    } == functions


def test_a_name_that_means_something_else_stays_numpys():
    assert np.integer is numpy.integer
    assert np.show_config is numpy.show_config and np.trace is numpy.trace
    assert np.__version__ == numpy.__version__


@pytest.mark.parametrize("name", ["softmax", "relu", "float_", "no_such_name"])
def test_a_name_that_numpy_lacks_is_missing(name):
    with pytest.raises(AttributeError, match=name):
        getattr(np, name)


@MODULES
def test_star_import(ours, swapped, theirs):
    got, expected = {}, {}
    exec(f"from {swapped.__name__} import *", got)
    exec(f"from {theirs.__name__} import *", expected)
    assert got.keys() == expected.keys()
    assert all(got[name] is getattr(swapped, name) for name in swapped.__all__)


@pytest.mark.parametrize(
    "name", ["random", "ma", "testing", "lib.stride_tricks", "polynomial.chebyshev"]
)
def test_submodules_are_numpys_own(name):
    module = importlib.import_module(f"trueno_cy.numpy.{name}")
    assert module is importlib.import_module(f"numpy.{name}")
    assert module.__name__ == module.__spec__.name == f"numpy.{name}"


def test_a_missing_submodule():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("trueno_cy.numpy.no_such_module")


def test_every_form_of_import():
    python(
        """
        from trueno_cy.numpy.random import default_rng
        from trueno_cy.numpy.linalg import LinAlgError, norm
        import trueno_cy.numpy.lib.stride_tricks as tricks
        from trueno_cy.numpy import fft, linalg
        import numpy
        assert default_rng is numpy.random.default_rng and fft.fftfreq is numpy.fft.fftfreq
        assert tricks is numpy.lib.stride_tricks and LinAlgError is numpy.linalg.LinAlgError
        assert norm is linalg.norm is not numpy.linalg.norm
    """,
        PYTHONWARNINGS="error",
    )


@pytest.mark.parametrize(
    ("alias", "name"),
    [("pow", "power"), ("abs", "absolute"), ("mod", "remainder"), ("atan2", "arctan2")],
)
def test_aliases_are_one_object(alias, name):
    assert getattr(np, alias) is getattr(np, name)


@pytest.mark.parametrize("name", ["add", "abs", "sum", "amax", "clip", "where", "linalg.norm"])
def test_a_swapped_function_passes_for_numpys(name):
    ours, theirs = eval(f"np.{name}"), eval(f"numpy.{name}")
    assert (ours.__name__, ours.__doc__) == (theirs.__name__, theirs.__doc__)
    assert repr(ours) == repr(theirs)
    assert isinstance(ours, type(theirs))
    assert {theirs: "found"}[ours] == {ours: "found"}[theirs]
    assert ours != np.exp
    assert pickle.loads(pickle.dumps(ours)) is copy.deepcopy(ours) is ours


def test_signature_and_help():
    assert inspect.signature(np.std) == inspect.signature(numpy.std)
    assert "Sum of array elements" in pydoc.render_doc(np)


def test_a_function_becomes_a_method_and_a_ufunc_does_not():
    class Row(list):
        total = np.sum
        combine = np.add

    assert Row([1, 2, 4]).total() == 7
    assert Row().combine(1, 2) == 3


def test_a_ufunc_method_is_one_object_and_pickles():
    assert np.add.reduce == np.add.reduce
    assert np.add.reduce.__self__ is np.add
    assert pickle.loads(pickle.dumps(np.add.reduce))([1, 2, 4]) == 7


def test_every_function_that_numpy_has_is_swapped_in():
    left = {
        name
        for ours, theirs, swapped_in in [(tc, numpy, np), (tc.linalg, numpy.linalg, np.linalg)]
        for name in set(ours.__all__) & set(theirs.__all__)
        if getattr(swapped_in, name) is getattr(theirs, name)
    }
    assert left == {"__version__", "integer", "show_config", "trace"}  # these mean other things


def test_importing_changes_nothing_in_numpy():
    python(
        """
        import warnings
        import numpy, numpy.random, numpy.typing, numpy.lib.stride_tricks

        def state():
            owners = numpy, numpy.linalg, numpy.random, numpy.lib.stride_tricks, numpy.sum
            values = [{name: id(value) for name, value in vars(each).items()} for each in owners]
            return values, list(numpy.__all__), numpy.geterr(), list(warnings.filters)

        before = state()
        import trueno_cy.numpy, trueno_cy.numpy.random, trueno_cy.numpy.lib.stride_tricks
        assert state() == before
    """,
        PYTHONWARNINGS="error",
    )
