"""Public objects, and their pickles, name public modules alone."""

import pickle
import re

import numpy as np
import pytest

import trueno_cy as tc
from tests.compatibility import api, write_samples
from tests.support.programs import python

PUBLIC = {f"trueno_cy{suffix}" for suffix in (*api.MODULES, *api.DROP_IN, ".errors", ".backends")}


def trace():
    with tc.trace() as recorded:
        tc.exp(np.ones(3))
    return recorded


def test_every_function_and_class_has_a_public_module():
    homes = {
        name: value.__module__
        for name, value in api.documented()
        if callable(value) and (getattr(value, "__module__", None) or "").startswith("trueno_cy")
    }
    assert homes["sum"] == homes["fuse"] == "trueno_cy" and homes["nn.rope"] == "trueno_cy.nn"
    assert {name: home for name, home in homes.items() if home not in PUBLIC} == {}


@pytest.mark.parametrize(
    "make",
    [
        lambda: [tc.add, tc.clip, tc.cumsum, tc.integer.div_total, tc.linalg.norm, tc.nn.swiglu],
        lambda: tc.quant.quantize(np.ones((2, 32), np.float32), "q8_0"),
        lambda: tc.Vector([1, 2]),
        lambda: write_samples.decorated,
        trace,
    ],
    ids=["functions", "matrix", "vector", "fused", "trace"],
)
def test_a_pickle_names_public_modules(make):
    data = pickle.dumps(value := make())
    named = {name.decode() for name in re.findall(rb"trueno_cy(?:\.[a-z_]+)*", data)}
    assert named and named <= PUBLIC
    code = f"import pickle; print(type(pickle.loads({data!r})).__name__)"
    assert python(code) == type(value).__name__


@pytest.mark.parametrize(("module", "made"), [("_array", "_upload"), ("_quant", "_upload_matrix")])
def test_what_the_first_releases_device_arrays_call_is_found(module, made):
    assert pickle.loads(f"ctrueno_cy.gpu.{module}\nupload\n.".encode()) is getattr(tc.gpu, made)
