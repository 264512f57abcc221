"""Finds the regions of a syntax tree that may work on arrays, and puts a site in front of each.

A run of statements becomes ``if not -SITE: statements``, and an expression becomes
``expression if not -SITE else ~SITE``. Negating the site runs the region and gives True, or does
nothing and gives False. Inverting it gives the value. Until `bytecode.bind`, SITE is a string.
"""

import ast
from collections.abc import Iterator
from typing import Any, NamedTuple

from trueno_cy._compiler.lowering import ARRAY_WORK, CALLS, LEAVES, LOOPS, UNSUPPORTED, Lowering

MARKER = "\0trueno_cy site "
FOLLOWER = "\0trueno_cy follower"

_NUMPY_PACKAGES = ("numpy", "scipy.special", "trueno_cy")
_SIMPLE = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr, ast.Return)
_BLOCKS = ("body", "orelse", "finalbody")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)


class Region(NamedTuple):
    scope: int
    start: int  # these two count instructions
    end: int
    is_expression: bool
    is_loop: bool
    runs_on: bool  # the next region follows it at once, so that one site may run both


# The source of each scope's `Body`, and the regions as plain tuples. `marshal` can store it.
Table = tuple[tuple[Any, ...], tuple[Any, ...]]


def imports_of(statements: list[Any]) -> Iterator[Any]:
    """Yield the imports of a module, those under a condition or a handler too."""
    for node in statements:
        if type(node) in (ast.Import, ast.ImportFrom):
            yield node
        elif type(node) in (ast.If, ast.Try):
            yield from imports_of([*node.body, *node.orelse])


def numpy_names(statements: list[Any]) -> frozenset[str]:
    """Guess which names lead to NumPy. A wrong guess can cost only speed."""
    names = {"np", "numpy", "xp", "tc"}
    for node in imports_of(statements):
        for alias in node.names:
            if f"{getattr(node, 'module', '')}.{alias.name}".strip(".").startswith(_NUMPY_PACKAGES):
                names.add(alias.asname or alias.name.partition(".")[0])
    return frozenset(names)


def _first_evaluated(node: Any) -> Any:
    """Return the node whose line a debugger shows first."""
    while True:
        fields = ("left", "operand", "func", "test", "value")
        inner = (getattr(node, field, None) for field in fields)
        first = next((x for x in inner if isinstance(x, ast.expr)), None)
        if first is None or type(node) is ast.AugAssign:
            return node
        node = first


def _placed(node: Any, like: Any) -> Any:
    """Give a new node a position that is on the line of `like`, but that no real node has."""
    node.lineno = node.end_lineno = like.lineno
    node.col_offset = node.end_col_offset = like.col_offset
    return node


def _unary(operator: ast.unaryop, operand: ast.expr, like: Any) -> Any:
    return _placed(ast.UnaryOp(operator, operand), like)


class _Rewriter:
    def __init__(self, names: frozenset[str], follows_calls: bool) -> None:
        self.sources: list[Any] = []
        self.regions: list[Region] = []
        self._names = names
        self._wanted = ARRAY_WORK | CALLS * follows_calls

    def scope(self, node: Any, class_name: str) -> None:
        is_class = type(node) is ast.ClassDef
        lowering = Lowering(
            ast.Module(node.body, []) if is_class else node, class_name, self._names
        )
        if not is_class:  # the names of a class body are looked up by other rules
            self._spans, count = lowering.spans, len(self.regions)
            if type(node) is ast.Lambda:
                node.body = self._expression(node.body)
            else:
                node.body = self._block(node.body)
            if len(self.regions) > count:
                self.sources.append(lowering.finish())
        for nested in lowering.nested:
            self.scope(*nested)

    def _site(self, start: int, end: int, like: Any, *kind: bool) -> tuple[Any, Any]:
        """Return the test that the site declined, and the expression for its value."""
        marker = _placed(ast.Constant(f"{MARKER}{len(self.regions)}"), like)
        self.regions.append(Region(len(self.sources), start, end, *kind))
        declined = _unary(ast.Not(), _unary(ast.USub(), marker, like), like)
        return declined, _unary(ast.Invert(), marker, like)

    def _expression(self, node: Any) -> Any:
        span = self._spans.get(node)
        is_target = type(getattr(node, "ctx", None)) in (ast.Store, ast.Del)
        if span is None or is_target or span.traits & UNSUPPORTED or not span.traits & self._wanted:
            if type(node) not in _DEFINITIONS:
                self._parts(node)
            return node
        like = _first_evaluated(node)
        declined, value = self._site(span.start, span.end, like, True, False, False)
        return _placed(ast.IfExp(declined, node, value), like)

    def _parts(self, node: Any) -> None:
        """Give sites to what is inside a statement or an expression that has none as a whole."""
        for field, part in ast.iter_fields(node):
            if type(part) is list and field in _BLOCKS:
                setattr(node, field, self._block(part))
            elif type(part) is list:
                part[:] = [self._expression(x) if isinstance(x, ast.AST) else x for x in part]
            elif isinstance(part, ast.AST) and part._fields:
                setattr(node, field, self._expression(part))

    def _can_join(self, node: Any) -> bool:
        """Whether the machine can run a statement as a whole, and in a short time."""
        traits = self._spans[node].traits
        if type(node) in _SIMPLE:
            return not traits & UNSUPPORTED
        if type(node) not in (ast.If, ast.For) or traits & (UNSUPPORTED | LEAVES):
            return False
        return not any(map(self._has_open_loop, [*node.body, *node.orelse])) and (
            type(node) is ast.For or not traits & LOOPS
        )

    def _has_open_loop(self, node: Any) -> bool:
        """Whether a statement holds any loop but a `for` that the machine could unroll."""
        if type(node) is ast.For:
            return not self._can_join(node)
        return bool(self._spans[node].traits & LOOPS)

    def _block(self, statements: list[Any]) -> list[Any]:
        result: list[Any] = []
        run: list[Any] = []
        for node in statements:
            if self._can_join(node) and (run or type(node) is not ast.If):
                run.append(node)
                if type(node) is not ast.Return:
                    continue
            result += self._run(run)
            if node not in run:
                result.append(self._alone(node))
            run = []
        return result + self._run(run)

    def _alone(self, node: Any) -> Any:
        if self._spans[node].traits & self._wanted and type(node) not in _DEFINITIONS:
            self._parts(node)
        return node

    def _run(self, run: list[Any]) -> list[Any]:
        """Guard statements that follow each other, from the first array work to the last."""
        traits = [self._spans[node].traits for node in run]
        working = [i for i, own in enumerate(traits) if own & self._wanted]
        if not working:
            return run
        first, end = working[0], working[-1] + 1
        while first and traits[first - 1] & CALLS and type(run[first - 1]) is ast.Assign:
            first -= 1  # a helper's result may feed the work

        # A region ends after a call, so that a debugger can step out of it to the next line.
        groups: list[list[Any]] = []
        is_open = False
        for node, own in zip(run[first:end], traits[first:end], strict=True):
            if is_open and type(node) in _SIMPLE:
                groups[-1].append(node)
            else:
                groups.append([node])
            is_open = type(node) in _SIMPLE and not own & CALLS
        guarded = [node for group in groups for node in self._guard(group, group is not groups[-1])]
        for group in groups:
            if type(group[0]) not in _SIMPLE:
                self._alone(group[0])
        return [*run[:first], *guarded, *run[end:]]

    def _guard(self, group: list[Any], runs_on: bool) -> list[Any]:
        start, end = self._spans[group[0]].start, self._spans[group[-1]].end
        like, is_loop = _first_evaluated(group[0]), type(group[0]) is ast.For
        declined, value = self._site(start, end, like, False, is_loop, runs_on)
        guard = _placed(ast.If(declined, group, []), like)
        if type(group[-1]) is ast.Return:
            return [guard, _placed(ast.Return(value), like)]
        return [guard]


def _follow_calls(tree: ast.AST) -> None:
    """Make each call go to ``FOLLOWER[callee]``, which gives a helper its sites too."""
    pending = [tree]
    while pending:
        node = pending.pop()
        for field, part in ast.iter_fields(node):
            if field not in ("annotation", "returns"):
                parts = part if type(part) is list else [part]
                pending += [x for x in parts if isinstance(x, ast.AST)]
        if type(node) is ast.Call and type(node.func) is not ast.Lambda:
            follower = _placed(ast.Constant(FOLLOWER), node)
            node.func = _placed(ast.Subscript(follower, node.func, ast.Load()), node)


def insert_sites(tree: Any, names: frozenset[str], *, follows_calls: bool = False) -> Table:
    """Rewrite the tree of a module in place."""
    rewriter = _Rewriter(names, follows_calls)
    rewriter.scope(tree, "")
    if follows_calls:
        _follow_calls(tree)
    return tuple(rewriter.sources), tuple(map(tuple, rewriter.regions))
