"""Translates the syntax tree of one scope into the instructions of a stack machine.

Syntax that the machine cannot run is translated too, behind an UNSUPPORTED instruction, so that
the liveness analysis sees every name that it reads.
"""

import ast
import re
import sys
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from trueno_cy._compiler.body import ITEM, LONGEST_LIST, OPERATORS, Op

# What is known about a piece of syntax, as bits.
ARRAY_WORK = 1  # it may compute on arrays
CALLS = 2  # it calls something that may not be NumPy's
UNSUPPORTED = 4
LEAVES = 8  # it holds a return, break or continue
LOOPS = 16
_VARIES = 32  # it is no constant

_OPERATOR_NODES = (
    ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.MatMult, ast.BitAnd,
    ast.BitOr, ast.BitXor, ast.LShift, ast.RShift, ast.Lt, ast.LtE, ast.Eq, ast.NotEq, ast.Gt,
    ast.GtE, ast.USub, ast.UAdd, ast.Invert,
)  # fmt: skip
_OPERATORS: dict[type, int] = dict(zip(_OPERATOR_NODES, range(len(OPERATORS)), strict=True))
_ARRAY_METHODS = frozenset({
    "sum", "prod", "mean", "var", "std", "min", "max", "argmin", "argmax", "any", "all", "cumsum",
    "dot", "clip", "astype", "copy", "round",
})  # fmt: skip
# A function that mentions one of these may read its locals by their names.
_INTROSPECTION = frozenset({
    "locals", "vars", "dir", "eval", "exec", "evaluate", "query", "_getframe", "currentframe",
    "f_locals", "breakpoint", "set_trace", "embed",
})  # fmt: skip
_BLAMES_THE_TEST = sys.version_info >= (3, 12)
_WORD = re.compile(r"\w+")

Scope = ast.Module | ast.Interactive | ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Span(NamedTuple):
    """The instructions of a statement or an expression."""

    start: int
    end: int
    traits: int


class Nested(NamedTuple):
    scope: Any
    class_name: str


def _position(node: Any, attribute: Any = None) -> tuple[int, int, int, int]:
    if attribute is not None and node.lineno != attribute.end_lineno:
        # CPython points at the attribute's name where that is on a later line.
        column = attribute.end_col_offset - len(attribute.attr)
        return attribute.end_lineno, node.end_lineno, column, node.end_col_offset
    return node.lineno, node.end_lineno, node.col_offset, node.end_col_offset


def _is_constant(node: ast.AST, *types: type) -> bool:
    return type(node) is ast.Constant and type(node.value) in types


def _is_bookkeeping(operator: ast.AST, left: ast.AST, right: ast.AST) -> bool:
    """Whether it looks like `i + 1` or `"%d" % n`, which seldom involve an array."""
    if type(operator) in (ast.Add, ast.Sub) and _is_constant(right, int):
        return type(left) in (ast.Name, ast.Attribute)
    return _is_constant(left, str, bytes) or _is_constant(right, str, bytes)


def _looks_like_an_array(result: Any) -> bool:
    """Whether a helper that only returns this is worth inlining, as `return u[1:-1]` is."""
    if type(result) is ast.Subscript:
        return any(type(index) is ast.Slice for index in ast.walk(result.slice))
    return type(result) is ast.Compare


class Lowering:
    """`numpy_names` are the global names whose attributes or calls are likely NumPy's."""

    def __init__(self, scope: Scope, class_name: str, numpy_names: frozenset[str]) -> None:
        self.code: list[Any] = []
        self.spans: dict[ast.AST, Span] = {}
        self.nested: list[Nested] = []
        self._class_name, self._numpy_names = class_name, numpy_names
        self._is_function = type(scope) not in (ast.Module, ast.Interactive)
        self._prints = type(scope) is ast.Interactive
        self._handlers: list[tuple[int, int, int]] = []
        self._loops: list[tuple[int, list[int]]] = []
        self._comprehended: set[str] = set()
        self._assigned: set[str] = set()
        self._global: set[str] = set()
        self._counters: set[str] = set()  # of loops over a range
        self._observable: set[str] = set()
        self._introspects = False
        if isinstance(scope, ast.Lambda):
            self._expression(scope.body)
        else:
            self._block(scope.body)
            self.code.append((Op.CONST.value, None, (0, 0, 0, 0)))
        self.code.append((Op.RETURN.value, None, (0, 0, 0, 0)))

    def finish(self) -> tuple[Any, ...]:
        """Return the source of a `Body`, which `marshal` can store."""
        observable = None if self._introspects else frozenset(self._observable)
        own = self._assigned - self._global if self._is_function else set()
        return (
            tuple(self.code),
            tuple(self._handlers),
            frozenset(self._comprehended - own),
            observable,
        )

    def _emit(self, op: Op, argument: Any, node: Any, attribute: Any = None) -> int:
        if op is Op.STORE:
            self._assigned.add(argument)
        self.code.append((op._value_, argument, _position(node, attribute)))
        return len(self.code) - 1

    def _land(self, *jumps: int) -> None:
        for jump in jumps:
            op, _, position = self.code[jump]
            self.code[jump] = op, len(self.code), position

    def _name(self, name: str) -> str:
        self._introspects |= name in _INTROSPECTION
        if name[:2] == "__" and name[-2:] != "__" and (owner := self._class_name.lstrip("_")):
            return f"_{owner}{name}"
        return name

    # Expressions. Each method returns the traits of its node.

    def _expression(self, node: Any) -> int:
        start = len(self.code)
        traits: int = getattr(self, "_" + type(node).__name__, self._unsupported)(node)
        if traits & (ARRAY_WORK | CALLS):
            self.spans[node] = Span(start, len(self.code), traits)
        return traits

    def _expressions(self, nodes: Iterable[Any]) -> int:
        traits = 0
        for node in nodes:
            traits |= self._expression(node)
        return traits

    def _unsupported(self, node: Any, parts: Iterable[Any] | None = None) -> int:
        self._emit(Op.UNSUPPORTED, None, node)
        traits = UNSUPPORTED | _VARIES
        for part in ast.iter_child_nodes(node) if parts is None else parts:
            if isinstance(part, ast.expr):
                traits |= self._expression(part)
            elif part is not None:
                traits |= self._unsupported(node, ast.iter_child_nodes(part))
        return traits

    def _Constant(self, node: ast.Constant) -> int:
        if type(node.value) is str and self._is_function:
            self._observable.update(_WORD.findall(node.value))  # as in df.query("k > @limit")
        self._emit(Op.CONST, node.value, node)
        return 0

    def _Name(self, node: ast.Name) -> int:
        if node.id == "__debug__":
            return self._unsupported(node)
        self._emit(Op.LOAD, self._name(node.id), node)
        return _VARIES

    def _Attribute(self, node: ast.Attribute) -> int:
        traits = self._expression(node.value)
        self._emit(Op.ATTRIBUTE, self._name(node.attr), node, node)
        return traits | _VARIES

    def _operator(self, op: Op, operator: Any, node: Any, left: Any, right: Any) -> int:
        traits = self._expression(left) | self._expression(right)
        self._emit(op, _OPERATORS[type(operator)], node)
        is_work = traits & _VARIES and not _is_bookkeeping(operator, left, right)
        return traits | ARRAY_WORK if is_work else traits

    def _BinOp(self, node: ast.BinOp) -> int:
        return self._operator(Op.BINARY, node.op, node, node.left, node.right)

    def _UnaryOp(self, node: Any) -> int:
        if type(node.op) is ast.USub and _is_constant(node.operand, int, float):
            self._emit(Op.CONST, -node.operand.value, node)
            return 0
        traits = self._expression(node.operand)
        if type(node.op) is ast.Not:
            self._emit(Op.NOT, None, node)
        else:
            self._emit(Op.UNARY, _OPERATORS[type(node.op)], node)
        return traits

    def _Compare(self, node: Any) -> int:
        kind, right = type(node.ops[0]), node.comparators[0]
        is_identity = kind in (ast.Is, ast.IsNot)
        if len(node.ops) > 1 or (is_identity and not _is_constant(right, type(None), bool)):
            return self._unsupported(node)
        traits = self._expression(node.left)
        if is_identity:
            self._emit(Op.IS, right.value, node)
        else:
            traits |= self._expression(right)
            self._emit(Op.BINARY if kind in _OPERATORS else Op.CONTAINS, _OPERATORS.get(kind), node)
        if kind in (ast.IsNot, ast.NotIn):
            self._emit(Op.NOT, None, node)
        return traits

    def _BoolOp(self, node: ast.BoolOp) -> int:
        traits, exits = 0, []
        jump = Op.JUMP_IF_FALSE if type(node.op) is ast.And else Op.JUMP_IF_TRUE
        for value in node.values[:-1]:
            traits |= self._expression(value)
            self._emit(Op.DUPLICATE, 1, node)
            exits.append(self._emit(jump, None, node))
            self._emit(Op.POP, 1, node)
        traits |= self._expression(node.values[-1])
        self._land(*exits)
        return traits

    def _branch(self, test: Any, when: bool, jumps: list[int], owner: Any) -> int:
        """Jump if the truth of `test` is `when`, asking each operand for its truth once."""
        if type(test) is ast.UnaryOp and type(test.op) is ast.Not:
            return self._branch(test.operand, not when, jumps, owner)
        if type(test) is not ast.BoolOp:
            traits = self._expression(test)
            # Python 3.11 blames the whole statement for a value that has no truth.
            blamed = test if type(test) is ast.Compare or _BLAMES_THE_TEST else owner
            jumps.append(self._emit(Op.JUMP_IF_TRUE if when else Op.JUMP_IF_FALSE, None, blamed))
            return traits
        traits, decides = 0, type(test.op) is ast.Or
        passed: list[int] = []
        for value in test.values[:-1]:
            traits |= self._branch(value, decides, jumps if decides == when else passed, owner)
        traits |= self._branch(test.values[-1], when, jumps, owner)
        self._land(*passed)
        return traits

    def _choice(self, node: Any, lower: Callable[[Any], int]) -> int:
        otherwise: list[int] = []
        traits = self._branch(node.test, False, otherwise, node) | lower(node.body)
        end = self._emit(Op.JUMP, None, node)
        self._land(*otherwise)
        traits |= lower(node.orelse)
        self._land(end)
        return traits

    def _IfExp(self, node: ast.IfExp) -> int:
        return self._choice(node, self._expression)

    def _Tuple(self, node: ast.Tuple | ast.List) -> int:
        if len(node.elts) > LONGEST_LIST:
            return self._unsupported(node)
        traits = self._expressions(node.elts)
        self._emit(Op.TUPLE if type(node) is ast.Tuple else Op.LIST, len(node.elts), node)
        return traits | _VARIES

    _List = _Tuple

    def _Dict(self, node: Any) -> int:
        if 2 * len(node.keys) > LONGEST_LIST or not all(_is_constant(x, str) for x in node.keys):
            return self._unsupported(node)
        traits = self._expressions(
            x for pair in zip(node.keys, node.values, strict=True) for x in pair
        )
        self._emit(Op.DICT, 2 * len(node.keys), node)
        return traits | _VARIES

    def _indices(self, node: Any) -> tuple[tuple[bytes, bool], int]:
        """Push the array and the indices of a subscript; return their pattern and traits."""
        traits = self._expression(node.value) | _VARIES
        is_tuple = type(node.slice) is ast.Tuple and len(node.slice.elts) <= LONGEST_LIST // 3
        pattern = bytearray()
        for index in node.slice.elts if is_tuple else [node.slice]:
            if type(index) is ast.Slice:
                parts = index.lower, index.upper, index.step
                traits |= self._expressions(filter(None, parts))
                pattern.append(sum(1 << i for i, part in enumerate(parts) if part))
            else:
                traits |= self._expression(index) | ARRAY_WORK * (type(index) is ast.Compare)
                pattern.append(ITEM)
        return (bytes(pattern), is_tuple), traits

    def _may_select(self, node: Any) -> bool:
        """Whether it is a subscript that may have a mask or an index array."""
        if type(node) is not ast.Subscript:
            return False
        indices = node.slice.elts if type(node.slice) is ast.Tuple else [node.slice]
        return any(
            type(x) in (ast.Attribute, ast.Subscript)
            or (type(x) is ast.UnaryOp and type(x.op) is ast.Invert)
            or (type(x) is ast.Name and x.id not in self._counters)
            for x in indices
        )

    def _Subscript(self, node: ast.Subscript) -> int:
        pattern, traits = self._indices(node)
        self._emit(Op.INDEX, pattern, node)
        return traits

    def _is_numpys(self, callee: Any) -> bool:
        if type(callee) is ast.Attribute and callee.attr in _ARRAY_METHODS:
            return True
        while type(callee) is ast.Attribute:
            callee = callee.value
        return type(callee) is ast.Name and callee.id in self._numpy_names

    def _Call(self, node: Any) -> int:
        names = tuple(keyword.arg for keyword in node.keywords)
        count, callee = len(node.args) + len(names), node.func
        if None in names or count > LONGEST_LIST:
            return self._unsupported(node)
        is_method = type(callee) is ast.Attribute
        traits = self._expression(callee.value if is_method else callee)
        if is_method:
            self._emit(Op.METHOD, self._name(callee.attr), callee, callee)
        else:
            self._emit(Op.GAP, None, node)
        traits |= self._expressions([*node.args, *(keyword.value for keyword in node.keywords)])
        self._emit(Op.CALL, (count, names or None), node, callee if is_method else None)
        return traits | _VARIES | (ARRAY_WORK if self._is_numpys(callee) else CALLS)

    def _Lambda(self, node: Any) -> int:
        self.nested.append(Nested(node, self._class_name))
        return self._unsupported(node, [*node.args.defaults, *node.args.kw_defaults])

    def _ListComp(self, node: Any) -> int:
        for generator in node.generators:
            names = (x.id for x in ast.walk(generator.target) if type(x) is ast.Name)
            self._comprehended.update(map(self._name, names))
        return self._unsupported(node)

    _SetComp = _DictComp = _GeneratorExp = _ListComp

    # Statements.

    def _block(self, statements: list[Any]) -> int:
        traits = 0
        for node in statements:
            start = len(self.code)
            own = getattr(self, "_" + type(node).__name__, self._unsupported)(node)
            self.spans[node] = Span(start, len(self.code), own)
            traits |= own
        return traits

    def _store(self, target: Any) -> int:
        kind = type(target)
        if kind is ast.Name:
            self._emit(Op.STORE, self._name(target.id), target)
            return 0
        if kind is ast.Attribute:
            traits = self._expression(target.value)
            self._emit(Op.STORE_ATTRIBUTE, self._name(target.attr), target, target)
            return traits
        if kind is ast.Subscript:
            pattern, traits = self._indices(target)
            self._emit(Op.STORE_INDEX, pattern, target)
            return traits | ARRAY_WORK * pattern[1]
        if kind is ast.Starred or len(target.elts) > LONGEST_LIST:
            return self._unsupported(target)
        self._emit(Op.UNPACK, len(target.elts), target)
        traits = 0
        for item in target.elts:
            traits |= self._store(item)
        return traits

    def _Assign(self, node: Any) -> int:
        is_work = type(node.value) is ast.Compare or any(
            map(self._may_select, [node.value, *node.targets])
        )
        traits = self._expression(node.value) | ARRAY_WORK * is_work
        for target in node.targets:
            if target is not node.targets[-1]:
                self._emit(Op.DUPLICATE, 1, node)
            traits |= self._store(target)
        return traits

    def _AnnAssign(self, node: Any) -> int:
        if node.value is None or not self._is_function or type(node.target) is not ast.Name:
            return self._unsupported(node, [node.value, node.target])
        return self._expression(node.value) | self._store(node.target)

    def _AugAssign(self, node: Any) -> int:
        target, kind = node.target, type(node.target)
        argument: Any
        if kind is ast.Subscript:
            argument, traits = self._indices(target)
            held = 1 + sum(1 if part == ITEM else part.bit_count() for part in argument[0])
            load, store, attribute = Op.INDEX, Op.STORE_INDEX, None
        elif kind is ast.Attribute:
            argument, traits, held = self._name(target.attr), self._expression(target.value), 1
            load, store, attribute = Op.ATTRIBUTE, Op.STORE_ATTRIBUTE, target
        else:
            argument, traits, held = self._name(target.id), 0, 0
            load, store, attribute = Op.LOAD, Op.STORE, None
        if held:
            self._emit(Op.DUPLICATE, held, node)
        self._emit(load, argument, target, attribute)
        traits |= self._expression(node.value)
        self._emit(Op.IN_PLACE, _OPERATORS[type(node.op)], node)
        for _ in range(held):
            self._emit(Op.RAISE_TO_TOP, held, node)
        self._emit(store, argument, target, attribute)
        return traits | ARRAY_WORK * (not _is_bookkeeping(node.op, target, node.value))

    def _Expr(self, node: ast.Expr) -> int:
        if type(node.value) is ast.Constant:
            return 0  # a docstring is no use of the names in it
        if self._prints:
            return self._unsupported(node)
        traits = self._expression(node.value)
        self._emit(Op.POP, 1, node)
        return traits

    def _Global(self, node: ast.Global) -> int:
        self._global.update(map(self._name, node.names))
        return self._unsupported(node)

    def _Pass(self, node: ast.Pass) -> int:
        return 0

    def _Return(self, node: ast.Return) -> int:
        if node.value is None:
            self._emit(Op.CONST, None, node)
        traits = 0 if node.value is None else self._expression(node.value)
        self._emit(Op.RETURN, None, node)
        is_work = _looks_like_an_array(node.value) or self._may_select(node.value)
        return traits | LEAVES | ARRAY_WORK * is_work

    def _If(self, node: ast.If) -> int:
        return self._choice(node, self._block)

    def _loop(self, node: Any, top: int, exits: list[int]) -> int:
        breaks: list[int] = []
        self._loops.append((top, breaks))
        traits = self._block(node.body)
        self._loops.pop()
        self._emit(Op.JUMP, top, node)
        self._land(*exits)
        traits |= self._block(node.orelse)
        self._land(*breaks)
        return traits | LOOPS

    def _For(self, node: Any) -> int:
        source = node.iter
        if getattr(getattr(source, "func", None), "id", None) in ("range", "enumerate"):
            first = getattr(node.target, "elts", None) or [node.target]
            self._counters.add(getattr(first[0], "id", ""))
        if type(node) is ast.AsyncFor:
            traits = self._unsupported(node, [source])
        elif type(source) is ast.Call and 0 < len(source.args) < 8 and not source.keywords:
            traits = self._expressions([source.func, *source.args])
            self._emit(Op.LOOP, len(source.args), source)
        else:
            traits = self._expression(source)
            self._emit(Op.LOOP, 0, source)
        top = self._emit(Op.NEXT, None, node)
        return traits | self._store(node.target) | self._loop(node, top, [top])

    _AsyncFor = _For

    def _While(self, node: ast.While) -> int:
        top = len(self.code)
        exits: list[int] = []
        return self._branch(node.test, False, exits, node) | self._loop(node, top, exits)

    def _Break(self, node: Any) -> int:
        traits = self._unsupported(node) | LEAVES
        if self._loops:  # else the compiler will refuse it
            top, breaks = self._loops[-1]
            jump = self._emit(Op.JUMP, top, node)
            breaks += [jump] * (type(node) is ast.Break)
        return traits

    _Continue = _Break

    def _With(self, node: Any) -> int:
        traits = self._unsupported(node, node.items)
        start = len(self.code)
        traits |= self._block(node.body)
        self._handlers.append((start, len(self.code), len(self.code)))  # it may swallow an error
        return traits

    _AsyncWith = _With

    def _Try(self, node: Any) -> int:
        traits = self._unsupported(node, [])
        start = len(self.code)
        traits |= self._block(node.body) | self._block(node.orelse)
        exits = [self._emit(Op.JUMP, None, node)]
        for handler in node.handlers:
            self._handlers.append((start, len(self.code), len(self.code)))
            traits |= self._unsupported(node, [handler.type]) | self._block(handler.body)
            exits.append(self._emit(Op.JUMP, None, node))
        self._land(*exits)
        self._handlers.append((start, len(self.code), len(self.code)))
        return traits | self._block(node.finalbody)

    _TryStar = _Try

    def _Match(self, node: Any) -> int:
        patterns = (x for case in node.cases for x in ast.walk(case.pattern))
        names = [x for x in patterns if type(x) is ast.Name]
        traits = self._unsupported(node, [node.subject, *names, *(x.guard for x in node.cases)])
        exits = []
        for case in node.cases:
            passed = self._emit(Op.JUMP_IF_FALSE, None, node)
            traits |= self._block(case.body)
            exits.append(self._emit(Op.JUMP, None, node))
            self._land(passed)
        self._land(*exits)
        return traits

    def _FunctionDef(self, node: Any) -> int:
        self._unsupported(node, node.decorator_list)
        return self._Lambda(node) & ~ARRAY_WORK

    _AsyncFunctionDef = _FunctionDef

    def _ClassDef(self, node: ast.ClassDef) -> int:
        self.nested.append(Nested(node, node.name))
        return self._unsupported(node, [*node.decorator_list, *node.bases, *node.keywords])

    def _TypeAlias(self, node: Any) -> int:
        return self._unsupported(node, [])
