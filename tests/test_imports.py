"""Imports run one way, counting those inside functions and those of Cython's files."""

import ast
import graphlib
import re

import pytest

from tests.support.programs import ROOT

# From the lowest up. A module may import from its own layer, and from those before it.
LAYERS = [
    "errors _version _text _public",
    "_runtime",
    "_array",
    "_dispatch",
    "_cuda",
    "backends",
    "_ops",
    "_compiler",
    "numpy _interop profiling",
    "__init__ fft linalg integer nn quant gpu",
    "_cli __main__",
]
RANKS = {part: rank for rank, layer in enumerate(LAYERS) for part in layer.split()}

PACKAGE = ROOT / "trueno_cy"
FILES = [
    path
    for suffix in ("py", "pyi", "pyx", "pxd")
    for path in PACKAGE.rglob(f"*.{suffix}")
    if not path.is_relative_to(PACKAGE / "csrc")
]


def name_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = set(map(name_of, FILES))
CYTHON_IMPORT = re.compile(
    r"^ *(from [\w.]+ |)c?import (\([^)]*\)|[\w., *]+) *(?:#.*)?$", re.MULTILINE
)


def imported_by(text, package, is_cython=False):
    """Yield our modules that a source imports, in any scope."""
    if is_cython:
        text = "\n".join(f"{start}import {names}" for start, names in CYTHON_IMPORT.findall(text))
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom):
            parents = package.rsplit(".", node.level - 1)[:1] if node.level else []
            module = ".".join(filter(None, [*parents, node.module]))
            names = (f"{module}.{alias.name}" for alias in node.names)
            yield from {name if name in MODULES else module for name in names} & MODULES


def imports(files):
    edges = {name: set() for name in MODULES}
    for path in files:
        package, is_cython = name_of(path.with_name("__init__.py")), path.suffix in (".pyx", ".pxd")
        edges[name_of(path)] |= set(imported_by(path.read_text(), package, is_cython))
    return {name: imported - {name} for name, imported in edges.items()}


def short(module):
    return module.partition(".")[2] or "__init__"


def rank(module):
    return RANKS[short(module).partition(".")[0]]


def violations():
    return {
        (short(module), short(other))
        for module, imported in imports(FILES).items()
        for other in imported
        if rank(other) > rank(module)
    }


@pytest.mark.parametrize(
    ("text", "is_cython", "found"),
    [
        ("def f():\n    from trueno_cy._cuda import driver", False, "_cuda.driver"),
        ("import numpy, trueno_cy as tc", False, "__init__"),
        ("from trueno_cy import Vector", False, "__init__"),
        ("from .layout cimport (\n    Space,\n    overlap,\n)", True, "_array.layout"),
        ("from . cimport blocks  # a module", True, "_array.blocks"),
        ("cdef f():\n    from .._dispatch.fallback import Unsupported", True, "_dispatch.fallback"),
        ("cimport trueno_cy._runtime.threads as threads", True, "_runtime.threads"),
    ],
)
def test_every_form_of_import_is_seen(text, is_cython, found):
    assert list(map(short, imported_by(text, "trueno_cy._array", is_cython))) == [found]


def test_every_module_has_a_layer():
    assert {short(module).partition(".")[0] for module in MODULES} == RANKS.keys()


def test_no_import_runs_upwards():
    assert sorted(violations()) == []


def test_no_python_module_imports_itself_through_others():
    edges = imports(path for path in FILES if path.suffix == ".py")
    assert "trueno_cy._dispatch.fork" in edges["trueno_cy._ops.elementwise.call"]
    graphlib.TopologicalSorter(edges).prepare()  # its error shows the cycle


def test_public_modules_only_reexport():
    for name in ("fft", "linalg", "integer", "nn", "quant", "gpu/__init__", "gpu/kernels"):
        nodes = ast.walk(ast.parse((PACKAGE / f"{name}.py").read_text()))
        assert not any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in nodes), name
