"""Names, docstrings, signatures and pickling."""

import copy
import inspect
import pickle

import numpy as np
import scipy.special
import scipy.stats

import trueno_cy as tc
from tests.ops.reduce.functions import FUNCTIONS, each

PUBLIC = list({f.public: f for f in FUNCTIONS}.values())
SIGNATURES = {
    "minmax": lambda a, axis=None, keepdims=False: None,
    "softmax": lambda x, axis=-1: None,
    "log_softmax": lambda x, axis=-1: None,
    "normalize": lambda x, axis=-1, ord=2: None,
    "minmax_normalize": lambda x, axis=-1: None,
    "dot": lambda a, b, out=None: None,
    "logsumexp": scipy.special.logsumexp,
    "zscore": scipy.stats.zscore,
}


@each(PUBLIC)
def test_name_and_docstring(f):
    name = f.public.__name__
    assert getattr(tc.linalg if name == "norm" else tc, name) is f.public
    assert name in repr(f.public)
    assert inspect.getdoc(f.public).splitlines()[0].endswith(".")


@each(PUBLIC)
def test_signature_starts_as_the_references(f):
    counterpart = SIGNATURES.get(f.public.__name__, f.counterpart)
    theirs = list(inspect.signature(counterpart).parameters.values())
    ours = list(inspect.signature(f.public).parameters.values())
    assert len(ours) >= len(theirs)
    for our, their in zip(ours[1:], theirs[1:], strict=False):
        assert our.name == their.name
        assert their.default is np._NoValue or our.default == their.default
    assert ours[0].name == theirs[0].name or f.public is tc.zscore


@each(PUBLIC)
def test_pickles_and_copies_by_reference(f):
    assert pickle.loads(pickle.dumps(f.public)) is f.public
    assert copy.deepcopy(f.public) is f.public
