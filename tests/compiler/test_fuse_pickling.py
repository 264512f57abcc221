"""A decorated function pickles by name at every protocol, and a script's by value."""

import pickle
import sys
import types

import numpy as np
import pytest

import trueno_cy as tc

PROTOCOLS = range(pickle.HIGHEST_PROTOCOL + 1)


@tc.fuse
def doubled(x):
    return x * 2


class Model:
    @tc.fuse
    def step(self, x):
        return x + 1


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("function", [doubled, Model.step])
def test_by_name(function, protocol):
    assert pickle.loads(pickle.dumps(function, protocol)) is function


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_a_scripts_function_by_value(protocol, monkeypatch):
    cloudpickle = pytest.importorskip("cloudpickle")
    monkeypatch.setitem(sys.modules, "__main__", script := types.ModuleType("__main__"))
    exec("import trueno_cy as tc\n@tc.fuse\ndef tripled(x): return x * 3", vars(script))
    saved = cloudpickle.dumps(script.tripled, protocol)
    del script.tripled
    assert pickle.loads(saved)(np.arange(3)).tolist() == [0, 3, 6]
