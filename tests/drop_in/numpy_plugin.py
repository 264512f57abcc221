"""A pytest plugin that gives NumPy's own test files `trueno_cy.numpy` when they import NumPy.

Only the test files are redirected. `numpy.testing` keeps the real one, so it judges our results
with NumPy's arithmetic.
"""

import builtins
import json
from pathlib import Path

import numpy
import pytest

import trueno_cy.numpy
from tests.drop_in.watcher import Watcher
from trueno_cy._dispatch import fallback
from trueno_cy.numpy._wrappers import NumpyWrapper

MODULES = {numpy: trueno_cy.numpy}
MODULES |= {getattr(numpy, name): getattr(trueno_cy.numpy, name) for name in ("linalg", "fft")}
WRAPPERS = {
    id(value._numpy_func): value
    for module in MODULES.values()
    for value in (getattr(module, name) for name in module.__all__)
    if isinstance(value, NumpyWrapper)
}


def redirect_imports():
    real_import = builtins.__import__

    def swapping_import(name, globals=None, locals=None, fromlist=(), level=0):
        module = real_import(name, globals, locals, fromlist, level)
        importer = (globals or {}).get("__name__") or ""
        is_test_file = importer.rpartition(".")[2].startswith("test_")
        return MODULES.get(module, module) if is_test_file else module

    builtins.__import__ = swapping_import


class Recorder:
    def __init__(self, mode, report):
        self.mode, self.report, self.tests = mode, report, {}

    def pytest_collection_modifyitems(self, items):
        for item in items:
            self.tests[item.nodeid] = {"passed": False, "failure": "", "kernels": 0}
            if self.mode != "numpy" and hasattr(item, "callspec"):
                # Some files list their ufuncs from a private module, past the import.
                parameters = item.callspec.params
                parameters.update({k: WRAPPERS.get(id(v), v) for k, v in parameters.items()})

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item):
        numpy.random.seed(0)  # every run sees the same data
        watcher = Watcher()
        try:
            with fallback.observing(watcher):
                return (yield)
        finally:
            self.tests[item.nodeid].update(kernels=watcher.kernels.total())

    def pytest_runtest_logreport(self, report):
        test = self.tests[report.nodeid]
        if not report.passed:
            crash = getattr(report.longrepr, "reprcrash", None)
            test.update(passed=False, failure=crash.message if crash else str(report.longrepr))
        elif report.when == "call":
            test["passed"] = True

    def pytest_sessionfinish(self):
        self.report.write_text(json.dumps(self.tests))


def pytest_addoption(parser):
    parser.addoption("--mode", choices=("numpy", "swapped"))
    parser.addoption("--report", type=Path)


def pytest_configure(config):
    mode, report = map(config.getoption, ("mode", "report"))
    config.pluginmanager.register(Recorder(mode, report))
    if mode != "numpy":
        redirect_imports()
