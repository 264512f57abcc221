"""Compares what a program can observe with and without the accelerator, and shrinks a difference.

``python -m tests.compiler.fuzzer FIRST LAST`` prints the shrunk failures among those seeds.
"""

import ast
import copy
import itertools
import linecache
import re
import sys
import traceback
import warnings
import weakref
from dataclasses import replace

import numpy as np

import trueno_cy as tc
from tests.compiler.random_programs import INPUTS, LOCALS, PRELUDE, random_program
from trueno_cy._compiler.bytecode import compile_with_sites

_PRELUDE = compile(PRELUDE, "<prelude>", "exec")
_numbers = itertools.count()
_OVERFLOW_OF_A_SUM = re.compile("overflow encountered in (reduce|dot)")
LARGEST_WHOLE = 2**26  # the product of two is still exact


def _leaves(name, value):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(f"{name}.{key}", item)
    elif isinstance(value, list | tuple) and (len(value) < 20 or name == ".log"):
        yield f"len({name})", len(value)
        for place, item in enumerate(value):
            yield from _leaves(f"{name}[{place}]", item)
    else:
        yield name, value


def _describe(roots):
    """Return the facts about these values by kind, and weak references to their arrays."""
    facts, arrays = {}, {}
    for name, x in _leaves("", roots):
        facts["type", name] = type(x).__name__
        if isinstance(x, np.ndarray):
            arrays[name] = x
            facts["form", name] = x.dtype.str, x.shape
            facts["layout", name] = x.flags.c_contiguous, x.flags.f_contiguous
            facts["writeable", name] = x.flags.writeable
        is_numeric = isinstance(x, np.ndarray | np.generic | float | complex)
        facts["value", name] = np.array(x) if is_numeric else re.sub(r"0x\w+", "", repr(x))
    for (first, x), (second, y) in itertools.combinations(list(arrays.items())[:30], 2):
        if x is y or np.may_share_memory(x, y):
            facts["alias", f"{first} {second}"] = "same" if x is y else "shared"
    return facts, [weakref.ref(x) for x in arrays.values()]


def _outcome(code, program, names):
    """Run the code, and return its exception and its warnings."""
    failure = None
    with warnings.catch_warnings(record=True) as caught, np.errstate(all=program.errors):
        warnings.resetwarnings()  # with any "error" filter left, NumPy would do all the warning
        warnings.simplefilter(program.warnings)
        try:
            exec(code, names)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            places = [(x.lineno, x.colno, x.end_colno) for x in frames if "<fuzz" in x.filename]
            if isinstance(error, UnboundLocalError):  # CPython's position varies as code warms up
                places = []
            failure = type(error).__name__, str(error), places
    return {
        ("exception", ""): failure,
        ("warnings", ""): [
            (x.category.__name__, str(x.message), x.lineno if "<fuzz" in x.filename else None)
            for x in caught
        ],
    }


def observe(program, is_accelerated):
    """Yield the facts after each of the program's setups."""
    source, filename = program.source, f"<fuzz {next(_numbers)}>"
    linecache.cache[filename] = len(source), None, source.splitlines(True), filename
    is_fused = is_accelerated and program.form == "fuse"
    compiler = compile_with_sites if is_accelerated and not is_fused else compile
    with warnings.catch_warnings(action="ignore"):
        code = compiler(source, filename, "exec")
    for setup in program.setups:
        names = {"__name__": "program", "decorate": tc.fuse if is_fused else lambda f: f}
        exec(_PRELUDE, names)
        exec(setup, names)
        inputs = {x: names.setdefault(x, None) for x in INPUTS}
        facts = _outcome(code, program, names)
        roots = {x: names[x] for x in (*INPUTS, *LOCALS, "rounded", "result", "log") if x in names}
        roots |= {"input": inputs, "o": vars(inputs.pop("o"))}
        described, references = _describe(roots)
        del roots, inputs
        names.clear()
        facts["leak", ""] = sum(reference() is not None for reference in references)
        yield facts | described
    del linecache.cache[filename]


def _are_equal(ours, theirs, is_rounded, is_whole):
    if not isinstance(theirs, np.ndarray) or not isinstance(ours, np.ndarray):
        return type(ours) is type(theirs) and ours == theirs
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return False
    if theirs.dtype.kind not in "fc":
        return np.array_equal(ours, theirs)
    if is_rounded:
        eps = float(np.finfo(theirs.dtype).eps)
        # The variance of equal numbers is all rounding, so there is an absolute bound too.
        return np.allclose(ours, theirs, eps**0.6, 20 * eps, equal_nan=True)
    if theirs.dtype.kind == "c":
        parts = (np.real, np.imag)
        return all(_are_equal(part(ours), part(theirs), False, is_whole) for part in parts)
    same = (ours == theirs) & (is_whole or np.signbit(ours) == np.signbit(theirs))
    return bool((same | np.isnan(ours) & np.isnan(theirs)).all())


def _has_outgrown_whole_numbers(facts):
    arrays = (x for x in facts.values() if isinstance(x, np.ndarray) and x.dtype.kind == "f")
    return not all((abs(x) < LARGEST_WHOLE).all() for x in arrays)


def _ends_in_nan(facts):
    rounded = (x for (kind, name), x in facts.items() if kind == "value" and "rounded" in name)
    return any(isinstance(x, np.ndarray) and np.isnan(x).any() for x in rounded)


def difference(program):
    """Return the kind of the first difference and a description of it, or None."""
    runs = zip(observe(program, False), list(observe(program, True)), strict=True)
    for number, (theirs, ours) in enumerate(runs):
        if program.is_whole and _has_outgrown_whole_numbers(theirs):
            continue
        for kind, name in theirs | ours:
            x, y = ours.get((kind, name)), theirs.get((kind, name))
            if kind == "warnings" and len(x) < len(y) and _ends_in_nan(theirs):
                # Whether a sum overflows before it meets a NaN depends on its order.
                y = [each for each in y if not _OVERFLOW_OF_A_SUM.fullmatch(each[1])]
            if kind == "warnings" and len(x) == len(y):
                # What NumPy reports from inside its own source, we may report at the user's line.
                x = [(*a[:2], b[2] and a[2]) for a, b in zip(x, y, strict=True)]
            with np.errstate(all="ignore"):
                if _are_equal(x, y, "rounded" in name, program.is_whole):
                    continue
                if isinstance(x, np.ndarray) and np.shape(y) == x.shape and (x != y).any():
                    x, y = x[x != y][:4], y[x != y][:4]
            return kind, f"run {number}, {kind} {name}: {x!r:.300}, but NumPy has {y!r:.300}"
    return None


def _smaller_bodies(body):
    """Yield the body without a statement, or with a part in place of the whole."""
    tree = ast.parse(body)
    for number, node in enumerate(ast.walk(tree)):
        for field, value in ast.iter_fields(node):
            for place, child in enumerate(value if isinstance(value, list) else [value]):
                if isinstance(child, ast.stmt):
                    options = [[], *([child.body] if hasattr(child, "body") else [])]
                elif isinstance(child, ast.BinOp | ast.Call | ast.UnaryOp | ast.Subscript):
                    parts = [x for x in ast.walk(child) if isinstance(x, ast.expr)][1:5]
                    skipped = (ast.Slice, ast.Tuple)
                    callee = getattr(child, "func", None)
                    options = [[x] for x in parts if x is not callee and not isinstance(x, skipped)]
                else:
                    continue
                for option in options:
                    smaller = copy.deepcopy(tree)
                    parent = next(itertools.islice(ast.walk(smaller), number, None))
                    if isinstance(value, list):
                        getattr(parent, field)[place : place + 1] = option
                    else:
                        setattr(parent, field, option[0])
                    yield ast.unparse(smaller)


def _smaller(program):
    if len(program.setups) > 1:
        yield from (replace(program, setups=(setup,)) for setup in program.setups)
    if program.form != "module":
        yield replace(program, form="module", returned=())
    for name in program.returned:
        yield replace(program, returned=tuple(x for x in program.returned if x != name))
    if program.errors or program.warnings != "always":
        yield replace(program, errors=None, warnings="always")
    for body in _smaller_bodies(program.body):
        yield replace(program, body=body)


def shrink(program, kind):
    def still_fails(candidate):
        try:
            return (difference(candidate) or [None])[0] == kind
        except SyntaxError:
            return False

    while smaller := next(filter(still_fails, _smaller(program)), None):
        program = smaller
    return program


def report(program):
    """Describe a program that fails, with only the inputs that it names."""
    named = set(re.findall(r"\w+", program.body))
    named |= {"a", "b"} if "d" in named else set()
    lines = (x for setup in program.setups for x in setup.splitlines())
    setup = "; ".join(x for x in lines if re.match(r"\w+", x)[0] in named)
    settings = f"{program.form} {program.returned} {program.errors} {program.warnings}"
    return f"[{settings}] {setup}\n{program.body}\n-> {difference(program)}"


def hunt(seeds):
    """Yield a report on each seed that fails."""
    for seed in seeds:
        program = random_program(seed)
        if found := difference(program):
            yield f"seed {seed} ({found[1]})\n{report(shrink(program, found[0]))}"


if __name__ == "__main__":
    for failure in hunt(range(int(sys.argv[1]), int(sys.argv[2]))):
        print(failure, end="\n\n", flush=True)
