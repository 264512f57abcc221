"""The public functions and classes, and a runner for the examples in their docstrings."""

import doctest
import inspect

import numpy as np

import trueno_cy as tc

_MODULES = (
    tc,
    tc.linalg,
    tc.fft,
    tc.integer,
    tc.nn,
    tc.quant,
    tc.gpu,
    tc.gpu.kernels,
    tc.profiling,
)
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in _MODULES
    for name in module.__all__
    if callable(getattr(module, name)) and getattr(module, name) is not getattr(np.fft, name, None)
}


def needs_gpu(name):
    """Only such examples are marked for the manual's build to skip."""
    return "+SKIP" in inspect.getdoc(PUBLIC[name])


def failures_of(value):
    """Run the examples, the skipped ones too, and return doctest's account of those that fail."""
    text, account = inspect.getdoc(value).replace("# doctest: +SKIP", ""), []
    test = doctest.DocTestParser().get_doctest(text, {"np": np, "tc": tc}, value.__name__, None, 0)
    doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(test, out=account.append)
    return "".join(account)
