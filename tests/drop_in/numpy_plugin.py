"""A pytest plugin that gives NumPy's own test files `trueno_cy.numpy` when they import NumPy.

Only the test files are redirected. `numpy.testing` keeps the real one, so it judges our results
with NumPy's arithmetic.
"""

import builtins
import copy
import json
import re
import warnings
from pathlib import Path

import numpy
import pytest

import trueno_cy.numpy
from tests.drop_in.watcher import Watcher
from trueno_cy import _dispatch
from trueno_cy.numpy._mirrors import Mirror

FLOATING_POINT = re.compile(r"(overflow|underflow|invalid value|divide by zero) encountered in ")
MODULES = {numpy: trueno_cy.numpy, numpy.linalg: trueno_cy.numpy.linalg}
MIRRORS = {
    id(value.__wrapped__): value
    for module in MODULES.values()
    for value in vars(module).values()
    if isinstance(value, Mirror)
}


def floating_point_warnings(call):
    """Return those that NumPy's function gives for this call, run on copies of the arguments."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            arguments, keywords = copy.deepcopy((call.arguments, call.keywords))
            call.operation.__wrapped__(*arguments, **keywords)
        except Exception:
            return []
    return [each.message for each in caught if FLOATING_POINT.match(str(each.message))]


class WarningLender(Watcher):
    """Adds NumPy's floating-point warnings to our results, and changes nothing else."""

    lent = 0

    def call(self, call):
        if not isinstance(call.operation, Mirror):
            return super().call(call)
        messages, before = floating_point_warnings(call), len(self.fallbacks)
        result = super().call(call)
        if len(self.fallbacks) == before:
            for message in messages:
                self.lent += 1
                warnings.warn(message, stacklevel=2)
        return result


def redirect_imports():
    real_import = builtins.__import__

    def swapping_import(name, globals=None, locals=None, fromlist=(), level=0):
        module = real_import(name, globals, locals, fromlist, level)
        importer = (globals or {}).get("__name__") or ""
        is_test_file = importer.rpartition(".")[2].startswith("test_")
        return MODULES.get(module, module) if is_test_file else module

    builtins.__import__ = swapping_import


class Recorder:
    def __init__(self, mode, only, report):
        self.mode, self.only, self.report, self.tests = mode, only, report, {}

    def pytest_collection_modifyitems(self, items):
        if self.only:
            wanted = set(json.loads(self.only.read_text()))
            items[:] = [item for item in items if item.nodeid in wanted]
        for item in items:
            self.tests[item.nodeid] = {"passed": False, "failure": "", "kernels": 0}
            if self.mode != "numpy" and hasattr(item, "callspec"):
                # Some files list their ufuncs from a private module, past the import.
                parameters = item.callspec.params
                parameters.update({k: MIRRORS.get(id(v), v) for k, v in parameters.items()})

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item):
        numpy.random.seed(0)  # every run sees the same data
        watcher = WarningLender() if self.mode == "warning" else Watcher()
        try:
            with _dispatch.observing(watcher):
                return (yield)
        finally:
            lent = getattr(watcher, "lent", 0)
            self.tests[item.nodeid].update(kernels=watcher.kernels.total(), lent=lent)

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
    parser.addoption("--mode", choices=("numpy", "swapped", "warning"))
    parser.addoption("--only", type=Path, help="a JSON list of the tests to run")
    parser.addoption("--report", type=Path)


def pytest_configure(config):
    mode, only, report = map(config.getoption, ("mode", "only", "report"))
    config.pluginmanager.register(Recorder(mode, only, report))
    if mode != "numpy":
        redirect_imports()
