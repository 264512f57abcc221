"""Compiles source with sites, and puts the sites into the code objects."""

import ast
import opcode
import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any

from trueno_cy._compiler.body import Body
from trueno_cy._compiler.regions import FOLLOWER, MARKER, Region, Table, insert_sites, numpy_names
from trueno_cy._compiler.site import Site

_NEGATIVE, _JUMP = opcode.opmap["UNARY_NEGATIVE"], opcode.opmap["JUMP_FORWARD"]
_LOAD, _CACHE = opcode.opmap["LOAD_CONST"], opcode.opmap["CACHE"]
_LOAD_LOCAL = opcode.opmap["LOAD_FAST"]
# Python 3.11 joins the loads of a local and a constant as code warms up, so a guard restores both.
_JOINS_LOADS = sys.version_info < (3, 12)
_NO_SITES: Table = ((), ())


def _arguments_start(code: bytes, offset: int) -> tuple[int, int]:
    """Return the argument of the instruction at `offset`, and where its prefixes start."""
    argument, shift = code[offset + 1], 8
    while offset and code[offset - 2] == opcode.EXTENDED_ARG:
        offset -= 2
        argument, shift = argument | code[offset + 1] << shift, shift + 8
    return argument, offset


def _guards(code: bytes, constants: dict[int, Any]) -> Iterator[tuple[Any, int, int]]:
    """Yield each site, the offset of its guard, and how far on the original statements are."""
    opcodes, word = code[::2], 0
    while (word := opcodes.find(bytes([_LOAD, _NEGATIVE]), word + 1)) > 0:
        index, start = _arguments_start(code, 2 * word)
        if index not in constants:
            continue
        branch = word + 2
        while opcodes[branch] not in opcode.hasjrel:
            branch += 1
        target = branch + 1
        while opcodes[target] == _CACHE:
            target += 1
        if opcode.opname[opcodes[branch]].endswith("FALSE"):
            target += _arguments_start(code, 2 * branch)[0]
        yield constants[index], start, target - start // 2 - 1


def bind(code: CodeType, table: Table, follower: Any = None) -> CodeType:
    """Replace the markers of `insert_sites`. With a `follower`, the code is that of `fuse`.

    What `co_code` shows jumps over every guard, so Numba, cloudpickle and `dis` meet the original
    statements. Only the bytecode that CPython runs is then changed back.
    """
    sources, regions = table
    constants = list(code.co_consts)
    numbered: dict[int, Site] = {}
    placed: dict[int, Site] = {}
    body = None
    for index, constant in enumerate(constants):
        if type(constant) is CodeType:
            constants[index] = bind(constant, table, follower)
        elif type(constant) is str and constant == FOLLOWER:
            constants[index] = follower
        elif type(constant) is str and constant.startswith(MARKER):
            number = int(constant.removeprefix(MARKER))
            region = Region(*regions[number])
            if body is None:
                body = Body(sources[region.scope], code)
                body.follow = follower
            site = Site(body, index, region.start, region.end, region.is_expression, region.is_loop)
            constants[index] = placed[index] = numbered[number] = site

    original, shown = code.co_code, bytearray(code.co_code)
    guards = [guard for guard in _guards(original, placed) if guard[2] < 256]
    for _, offset, distance in guards:
        shown[offset : offset + 2] = _JUMP, distance
    bound = code.replace(co_code=bytes(shown), co_consts=tuple(constants))
    for site, offset, _ in guards:
        start = offset - 2 * (_JOINS_LOADS and original[offset - 2] == _LOAD_LOCAL)
        site.add_guard(bound, start, original[start : offset + 2])
    for number, site in numbered.items():
        site.next = numbered.get(number + 1) if Region(*regions[number]).runs_on else None
        site.switch_on()
    return bound


def with_markers(
    source: Any, filename: str, mode: str = "exec", flags: int = 0
) -> tuple[CodeType, Table]:
    """Compile text, bytes or a tree, which is changed. `marshal` can store the result."""
    try:
        tree: Any = compile(source, filename, mode, flags | ast.PyCF_ONLY_AST, dont_inherit=True)
        table = _NO_SITES if mode == "eval" else insert_sites(tree, numpy_names(tree.body))
        return compile(tree, filename, mode, flags, dont_inherit=True), table
    except RecursionError:  # Python compiles text that is deeper than any tree it accepts
        return compile(source, filename, mode, flags, dont_inherit=True), _NO_SITES


def compile_with_sites(source: Any, filename: str, mode: str = "exec", flags: int = 0) -> CodeType:
    """Like `compile`, but the code runs its array work on our kernels."""
    return bind(*with_markers(source, filename, mode, flags))
