"""The IPython extension: ``%load_ext trueno_cy`` and ``%%trueno_report``."""

import ast
import copy
import sys
from importlib import import_module
from types import CodeType
from typing import Any

import numpy as np

from trueno_cy._compiler import accelerating
from trueno_cy._compiler.importer import finder, in_place_of
from trueno_cy._compiler.regions import Table, insert_sites, numpy_names


class _WithSites:
    """A base in front of the shell's compiler class, which gets a cell's statements one by one."""

    flags: int
    numpy_names: frozenset[str]
    took_own_code: bool

    def __call__(self, source: Any, filename: str, symbol: str, **options: Any) -> CodeType:
        plain: CodeType = super().__call__(source, filename, symbol, **options)  # type: ignore[misc]
        if not isinstance(source, ast.Module | ast.Interactive | ast.Expression):
            return plain
        return in_place_of(plain, lambda: self._marked(source, filename, symbol, plain))

    def _marked(
        self, tree: Any, filename: str, mode: str, plain: CodeType
    ) -> tuple[CodeType, Table]:
        tree = copy.deepcopy(tree)
        if mode == "exec":
            self.numpy_names |= numpy_names(tree.body)
            table = insert_sites(tree, self.numpy_names)
        elif mode == "eval":
            table = self._mark_value(tree, "body")
        elif len(tree.body) == 1 and type(tree.body[0]) is ast.Expr:
            table = self._mark_value(tree.body[0], "value")
        else:  # the shell displays the expressions inside it, which a site would drop
            return plain, ((), ())
        return compile(tree, filename, mode, self.flags, dont_inherit=True), table

    def _mark_value(self, node: Any, field: str) -> Table:
        """Give sites to an expression whose value is displayed, as if it were a condition."""
        value = getattr(node, field)
        condition = ast.copy_location(
            ast.If(value, [ast.copy_location(ast.Pass(), value)], []), value
        )
        table = insert_sites(ast.Module([condition], []), self.numpy_names)
        setattr(node, field, condition.test)
        return table


def _run_inside_cell(shell: Any, cell: str) -> Any:
    """Run a magic's body as IPython's ``%%time`` does: errors and the last value are the cell's."""
    text = shell.transform_cell(cell)
    filename = shell.compile.cache(text, shell.execution_count, raw_code=cell)
    statements = shell.transform_ast(shell.compile.ast_parse(text, filename)).body
    is_shown = statements and type(statements[-1]) is ast.Expr
    last = statements.pop() if is_shown else None
    namespaces = (shell.user_global_ns, shell.user_ns)
    for statement in statements:
        exec(shell.compile(ast.Module([statement], []), filename, "exec"), *namespaces)
    return last and eval(shell.compile(ast.Expression(last.value), filename, "eval"), *namespaces)


def load_ipython_extension(shell: Any) -> None:
    """Accelerate later cells, and the user's own modules that they import."""

    def trueno_report(line: str, cell: str) -> Any:
        """Run the cell, then list its lines by time, and what held each back."""
        if line.strip():
            raise import_module("IPython.core.error").UsageError(
                "%%trueno_report takes no arguments"
            )
        with import_module("trueno_cy._compiler.report").reporting(sys.stdout):
            return _run_inside_cell(shell, cell)

    compiler = shell.compile
    if not isinstance(compiler, _WithSites):
        compiler.__class__ = type(type(compiler).__name__, (_WithSites, type(compiler)), {})
        compiler.took_own_code = finder.takes_own_code
    known = {id(np), id(np.linalg), *(id(value) for value in vars(np).values() if callable(value))}
    compiler.numpy_names = numpy_names([]) | {k for k, v in shell.user_ns.items() if id(v) in known}
    shell.register_magic_function(trueno_report, "cell")
    accelerating.start(own_code=True)


def unload_ipython_extension(shell: Any) -> None:
    """Leave later cells and imports to Python. What is defined already keeps its speed."""
    compiler = shell.compile
    if isinstance(compiler, _WithSites):
        finder.takes_own_code = compiler.took_own_code
        compiler.__class__ = type(compiler).__bases__[1]
    shell.magics_manager.magics["cell"].pop("trueno_report", None)
