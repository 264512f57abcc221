"""Imports run one way, counting those inside functions and those of compiled modules."""

import ast
import graphlib
import re

import pytest

from tests.support.programs import ROOT

SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for pattern in ("*.py", "*.pyx")
    for path in (ROOT / "trueno_cy").rglob(pattern)
}


def imported_by(path):
    text = path.read_text()
    if path.suffix == ".pyx":
        siblings = re.findall(r"^from \.(\w+) cimport", text, re.MULTILINE)
        siblings += ", ".join(re.findall(r"^from \. cimport (.+)", text, re.MULTILINE)).split(", ")
        yield from (f"trueno_cy._runtime.{name}" for name in siblings)
        yield from re.findall(r"^\s*(?:from|import) (trueno_cy[\w.]*)", text, re.MULTILINE)
        return
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in SOURCES else node.module for name in names)


def graph(depth):
    """Return what each module imports, with those deeper than `depth` counted as their package."""

    def part(module):
        return ".".join(module.split(".")[:depth])

    edges = {part(module): set() for module in SOURCES}
    for module, path in SOURCES.items():
        edges[part(module)] |= {part(name) for name in imported_by(path) if name in SOURCES}
        edges[part(module)].discard(part(module))
    return edges


@pytest.mark.parametrize("depth", [2, 3], ids=["packages", "modules"])
def test_there_is_no_cycle(depth):
    edges = graph(depth)
    assert any(
        name.startswith("trueno_cy.gpu") for name in edges["trueno_cy._ops.elementwise.call"]
    )
    graphlib.TopologicalSorter(edges).prepare()  # its error shows the cycle


def test_the_compiled_engine_imports_no_layer_above_it():
    assert graph(2)["trueno_cy._runtime"] == {"trueno_cy._runtime.machine"}
