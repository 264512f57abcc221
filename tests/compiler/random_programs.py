"""Seeded random programs. Each statement is tried on NumPy as it is written, so most are valid."""

import random
import re
import textwrap
import warnings
from dataclasses import dataclass

import numpy as np

PRELUDE = """
import types, weakref
import numpy as np
log = []
class Sub(np.ndarray):
    def __add__(self, other):
        log.append("add")
        return np.ndarray.__add__(self, other)
class Holder:
    gain = 2.0
    @property
    def counted(self):
        log.append("counted")
        return self.u
def data(seed, shape, dtype, kind):
    rng = np.random.default_rng(seed)
    x = np.array(rng.integers(-3, 4, shape) if kind == "whole" else rng.normal(0, 3, shape))
    if kind == "special":
        odd = rng.choice([0.0, -0.0, np.inf, -np.inf, np.nan, 1e308, 1e-308, 3e38, 1e-40], shape)
        x = np.where(rng.random(shape) < 0.1, odd, x) if np.dtype(dtype).kind in "fc" else x * 40
    with np.errstate(all="ignore"):
        if np.dtype(dtype).kind in "iub":
            x = np.array(x > 0 if dtype == "?" else x).astype("i8")
        return np.array(x + 1j * np.flip(x) if dtype[0] == "c" else x).astype(dtype)
def frozen(x):
    x.flags.writeable = False
    return x
def strided(x):
    return np.repeat(x, 2, -1)[..., ::2] if x.ndim else x
def swapped(x):
    return x.astype(x.dtype.newbyteorder())
def repeated(x):
    return np.broadcast_to(x[:1], x.shape) if x.ndim else x
o = Holder()
"""
HELPERS = """\
def blend(x, y, w=2):
    z = x * w
    return z - y
def bump(x, y):
    x += y
    return x
def noisy(x):
    log.append("noisy")
    return x
def horner(x, coefficients=(1, -2, 3)):
    total = 0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total
def pair(x, y):
    if x is y:
        return x, -y
    return x + y, x
twice = lambda x: x + x
"""
INPUTS = ("a", "b", "c", "d", "v", "m", "ix", "s", "k", "o")
LOCALS = ("t", "u", "x", "y", "z")
FORMS = ("module", "function", "function", "closure", "method", "fuse")
DTYPES = ("f8", "f4", "f2", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1", "?", "c16", "c8")
SMALL = [(), (0,), (1,), (3,), (4,), (7,), (33,), (1, 1), (0, 3), (4, 4), (4, 4), (3, 5), (9, 9)]
MEDIUM = [(1000,), (2049,), (17, 17), (40, 67), (300, 3), (2, 515), (5, 6, 7), (12, 12, 12)]
LARGE = [(40_001,), (70_000,), (191, 191), (130, 517), (33, 35, 37)]
LAYOUTS = (
    "np.asfortranarray({})", "strided({})", "np.flip({})", "frozen({})", "swapped({})",
    "repeated({})", "{}.view(Sub)", "{}.tolist()", "np.asfortranarray({})", "strided({})",
)  # fmt: skip
WHOLE_SCALARS = ("2", "3", "-1", "0", "1", "2.0", "s", "k", "o.gain", "True", "np.float64(2)")
SCALARS = (
    *WHOLE_SCALARS, "0.5", "0.1", "-0.0", "300", "1e300", "1e-300", "2**40", "np.float32(0.1)",
    "np.int8(3)", "np.uint8(200)", "np.inf", "np.nan", "s", "0.25", "1.5",
)  # fmt: skip

# In these templates, E is an expression, A an array, N a scalar, T a local, X an axis, D a dtype,
# and P and Q are indices that select the same shape.
WHOLE = (
    "(E + E)", "(E - E)", "(E * E)", "(E + E)", "(E - E)", "(N * E)", "(E + N)", "(N - E)", "(-E)",
    "abs(E.real)", "(E ** 2)", "np.where(E > N, E, E)", "np.where(m, E, N)", "np.roll(E, k, X)",
    "np.roll(E, -1)", "np.roll(E, (1, -2), (0, 1))", "E.copy()", "np.copy(E)", "np.array(E)",
    "np.asarray(E)", "E.T", "E[::-1]", "E[...]", "(A[P] - A[Q])", "E[P]", "np.diff(E, axis=X)",
    "np.outer(v, E)", "np.concatenate([E, E], axis=X)", "np.zeros_like(E)", "np.ones_like(E)",
    "np.full_like(E, N)", "np.zeros(A.shape)", "np.full(A.shape, N)", "E[m]", "E[ix]", "E[k]",
    "E[..., None]", "E[None]", "E.reshape(-1)", "E.ravel()", "blend(E, E)", "blend(E, y=E, w=N)",
    "twice(E)", "noisy(E)", "horner(E)", "bump(E, E)", "np.add(E, E)", "np.multiply(E, N)",
    "(E if k > 0 else E)", "(+E)", "np.square(E)", "(E * len(A))", "E.flatten()", "E.real",
    "np.eye(len(A))", "np.tril(E)", "sum(w * A for w in (1, 2))", "np.stack([E, E])[1]",
    "(E * (E > N))", "np.pad(E, 1)", "np.tile(E, 2)", "E.astype(float)", "E.swapaxes(0, -1)",
    "np.stack([E, E], axis=X)", "np.hstack((E, E))", "np.column_stack([E, E])", "np.array([E, E])",
    "np.pad(E, (1, 2), 'wrap')", "np.pad(E, 1, mode='reflect')", "sum([E, E])", "np.triu(E, k)",
    "np.polyval([2, -1], E)", "np.meshgrid(v[:3], E)[k]", "np.select([m, E > N], [E, N], E)",
)  # fmt: skip
SUMS = (
    "E.sum()", "E.sum(X)", "np.sum(E, axis=X, keepdims=True)", "(E @ E)", "(E @ v)", "(E.T @ E)",
    "np.dot(E, v)", "E.max()", "E.min(axis=X)", "np.cumsum(E, axis=X)", "E.argmax()", "(E @ E @ E)",
    "np.maximum(E, E)", "np.minimum(E, N)", "np.clip(E, -2, N)", "E.clip(N, 3)", "(A[k] @ A[0])",
    "E.sum(axis=(0, 1))", "float(E.sum())", "(E > N).any()", "(E > N).sum(X)", "(E ** 3)",
)  # fmt: skip
EXACT = (
    "(E / E)", "(E / N)", "(N / E)", "np.sqrt(E.real)", "np.sqrt(abs(E.real))", "(E < E)",
    "(E == N)",
    "(E >= N)", "(E != E)", "(E & E)", "(E | m)", "(E ^ E)", "(~E)", "(E // E)", "(E % N)",
    "(E // N)", "(E << k)", "(E >> E)", "E.astype(D)", "E.astype(D)", "np.asarray(E, D)",
    "np.floor(E)", "np.round(E)", "np.sign(E)", "np.isnan(E)", "np.isfinite(E)", "(E ** -1)",
    "np.zeros(A.shape, D)", "np.logical_and(E, E)", "np.clip(E, 1, 3)", "np.maximum(E, 1)",
    "np.minimum(-1, E)", "(E * 1j)", "np.full(A.shape, N, D)", "np.array([N, N])", "(N * N)",
    "(N / N)", "np.gradient(E, N, axis=X)", "np.isclose(E, E)", "np.nan_to_num(E)",
)  # fmt: skip
ROUNDED = (
    "np.exp(E)", "np.log(E)", "np.sin(E)", "np.tanh(E)", "np.arctan2(E, E)", "(E ** 3)",
    "(E ** 0.5)", "(2.0 ** E)", "np.hypot(E, E)", "abs(E).sum()", "abs(E).mean(X)", "E.max(X)",
    "E.min()", "np.linalg.norm(E)", "(abs(E) @ abs(v))", "np.nansum(abs(E), axis=X)", "A.std()",
    "A.var(axis=X, ddof=1)", "E.argmin(X)", "np.nanmax(E)", "np.log1p(E)", "(E ** 1.5)",
)  # fmt: skip
STATEMENTS = (
    "T = E", "T = E", "T = E", "T = E", "T = E", "A = E", "T = A", "T = A[P]", "T = T = E",
    "T, T = E, E", "T, T = pair(E, E)", "A += E", "A -= E", "A *= N", "A[...] = E", "A[:] = E",
    "A[P] = A[Q]", "A[P] += A[Q] * N", "A[P] = A[P] - N * A[Q]", "A[P] = N", "A[P] -= E[Q]",
    "A[P] = E[Q]", "A[P], A[Q] = A[Q], A[P]", "A[m] = N", "A[m] += N", "A[m] = E[m]",
    "A[m] -= A[m] * N", "A[E > N] = N", "A[ix] = N", "A[ix] += A[ix]", "o.u = E", "o.u += E",
    "np.add(E, E, out=A)", "bump(A, E)", "T = [A * w for w in (1, 2)][k]", "T = E; del T",
    "log.append(E)", "T = (T := E) + E", "A.fill(N)", "m = E > N", "m[...] = E > N", "k = 1 - k",
    "T = A * 2; gone = weakref.ref(T); T = T + 1; log.append(gone() is None)", "T = A[P] = E[Q]",
    "new = np.empty_like(A); new[...] = E; T = new",
    "T = np.zeros_like(A); T[P] = A[Q]",
)  # fmt: skip
GROWING = re.compile(r"concatenate|stack|array\(\[E|tile|meshgrid|outer")  # at each turn of a loop
PLACEHOLDER = re.compile(r"(?<![.\w])[EANTXDPQ]\b")
REBINDING = "np = types.SimpleNamespace(**{**vars(np), 'sqrt': np.abs, 'add': np.subtract})"
BLOCKS = (
    "for i in range(2):", "for i in range(3):", "for i in (1, 0):", "for i in range(40):",
    "for i in range(1, min(len(a), 6)):", "for i in range(0):", "if k > 0:", "if s < 0:",
    "if m.any():", "try:", "with np.errstate(all='ignore'):", "with np.errstate(all='raise'):",
)  # fmt: skip


@dataclass(frozen=True)
class Program:
    """The same code runs after each of `setups`. Results named "rounded" may differ slightly."""

    setups: tuple[str, ...]
    body: str
    form: str = "module"
    returned: tuple[str, ...] = ()
    errors: str | None = None  # for np.errstate
    warnings: str = "always"
    is_whole: bool = False  # its numbers are whole, so sums are exact but for the sign of zero

    @property
    def source(self):
        if self.form == "module":
            return f"{HELPERS}{self.body}\n"
        names = ", ".join(INPUTS)
        body = f"{self.body}\nreturn [{', '.join(self.returned)}]"
        if self.form == "closure":
            body = f"def inner():\n    nonlocal {names}\n{indent(body)}\nreturn inner()"
        if self.form == "method":
            method = f"def f(self, {names}):\n{indent(body)}"
            return f"{HELPERS}class Model:\n{indent(method)}\nresult = Model().f({names})\n"
        return f"{HELPERS}def f({names}):\n{indent(body)}\nresult = decorate(f)({names})\n"


def indent(text):
    return textwrap.indent(text, "    ")


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.is_whole = self.chance(0.35)
        self.shape = self.pick(self.pick([SMALL, SMALL, MEDIUM, MEDIUM, MEDIUM, LARGE]))
        self.templates = WHOLE + (SUMS if self.is_whole else EXACT)
        self.in_loop = False
        self.names = {}

    def chance(self, probability):
        return self.random.random() < probability

    def setup(self, oddness):
        dtypes = ("f8", "i8") if self.is_whole else DTYPES
        usual = self.pick(dtypes if self.chance(0.3) or self.is_whole else ("f8", "f8", "f4"))
        kind = "whole" if self.is_whole else self.pick(["plain", "plain", "whole", "special"])

        def array(shape, dtype=None):
            dtype = dtype or (self.pick(dtypes) if self.chance(oddness) else usual)
            text = f"data({self.random.randrange(99)}, {shape}, {dtype!r}, {kind!r})"
            return self.pick(LAYOUTS).format(text) if self.chance(oddness) else text

        shape = self.shape
        alias = self.pick(["a", "np.flip(a)", "np.transpose(a)", "np.asarray(b)[...]"])
        lines = [f"{name} = {array(shape)}" for name in ("a", "b", "c", "o.u")]
        lines += [
            f"d = {alias if self.chance(0.4) else array(shape)}",
            f"v = {array(shape[-1:])}",
            f"m = {array(shape, '?')}",
            "ix = np.array([0, -1, 0])",
            f"s = {self.pick(['2.0', '-3', 'np.float64(3)', 'np.int64(2)', 'np.array(2.0)'])}",
            f"k = {self.pick(['0', '1', '1', '-1', 'np.int64(1)'])}",
        ]
        return "\n".join(lines)

    def indices(self):
        pairs = [
            ("1:", ":-1"), (":-1", "1:"), ("1:-1", "2:"), ("1:-1", ":-2"), (":", ":"), (":", ":"),
            (":", "::-1"), ("0", "-1"), ("k", "0"), (":-1:2", "1::2"), (":2", "-2:"), ("1", "1"),
        ]  # fmt: skip
        if self.in_loop:
            pairs += [("i", "i - 1"), ("i", "i"), (":i", ":i"), ("i % 2", "0"), ("i", "k")] * 2
        rank = len(self.shape) if self.chance(0.7) else 1
        chosen = [self.pick(pairs) for _ in range(rank)] or [("...", "()")]
        return [", ".join(side) for side in zip(*chosen, strict=True)]

    def array(self):
        written = [name for name in LOCALS if name in self.names]
        others = ["o.u", "o.u", "o.counted", "v", "m"]
        return self.pick(others if self.chance(0.12) else ["a", "a", "b", "c", "d", *written * 2])

    def expression(self, depth):
        if depth <= 0 or self.chance(0.2):
            return self.array()
        template = self.pick(self.templates[: 10 if self.chance(0.4) else None])
        grows = self.in_loop and GROWING.search(template)
        return self.array() if grows else self.fill(template, depth - 1)

    def fill(self, template, depth):
        first, second = self.indices()
        same_local, same_array = self.pick(LOCALS), self.array()
        words = {
            "E": lambda: self.expression(depth),
            "A": lambda: same_array if self.chance(0.5) else self.array(),
            "N": lambda: f"({self.pick(WHOLE_SCALARS if self.is_whole else SCALARS)})",
            "T": lambda: same_local if ";" in template else self.pick(LOCALS),
            "X": lambda: self.pick(["0", "-1", "1"]),
            "D": lambda: repr(self.pick(DTYPES)),
            "P": lambda: first,
            "Q": lambda: second,
        }
        return PLACEHOLDER.sub(lambda match: words[match[0]](), template)

    def simple_statement(self):
        extra = () if self.is_whole else ("A /= E", "A[P] /= A[Q]", "A //= N", "m &= E < N")
        return self.fill(self.pick(STATEMENTS + extra), self.pick([1, 1, 2, 2, 3]))

    def block(self):
        header = self.pick(BLOCKS)
        if np.prod(self.shape) > 3000:
            header = header.replace("40", "4")
        self.in_loop = header.startswith("for")
        self.names["i"] = 1
        body = [self.valid(self.simple_statement) for _ in range(self.pick([1, 2, 3]))]
        self.in_loop = False
        if header.startswith("for") and self.chance(0.2):
            body.insert(1, f"if i == 1:\n    {self.pick(['break', 'continue'])}")
        ending = "\nexcept Exception as error:\n    log.append(str(error))" * (header == "try:")
        return f"{header}\n{indent(chr(10).join(body))}{ending}"

    def valid(self, write):
        """Return a statement that runs, or now and then one that fails."""
        for _ in range(20):
            statement = write()
            try:
                code = compile(statement, "<trial>", "exec")
            except SyntaxError:
                continue
            before = dict(self.names)
            try:
                exec(code, self.names)
                if all(getattr(self.names.get(x), "size", 0) < 300_000 for x in INPUTS + LOCALS):
                    return statement
            except Exception:
                if self.chance(0.02):
                    return statement
            self.names.clear()
            self.names.update(before)
        return "pass"

    def program(self):
        if np.prod(self.shape) > 300:  # these would square the size
            squaring = ("outer", "None]", "eye", "tril", "triu")
            self.templates = tuple(x for x in self.templates if not any(y in x for y in squaring))
        setup = self.setup(self.pick([0, 0, 0.1, 0.3]))
        exec(PRELUDE + HELPERS + setup, self.names)
        body = [
            self.block() if self.chance(0.2) else self.valid(self.simple_statement)
            for _ in range(self.random.randint(1, 7))
        ]
        if not self.is_whole and self.chance(0.4):
            body.append(self.valid(lambda: "rounded = " + self.fill(self.pick(ROUNDED), 1)))
        returned = [x for x in INPUTS[:4] + LOCALS if x in self.names and self.chance(0.6)]
        second = self.setup(0.3) + f"\n{REBINDING}" * self.chance(0.1)
        return Program(
            (setup, setup, second),
            "\n".join(body),
            self.pick(FORMS),
            (*returned, *["{'rounded': rounded}"] * ("rounded" in self.names)),
            self.pick([None, None, None, None, "ignore", "raise", "warn"]),
            self.pick(["always"] * 5 + ["error"]),
            self.is_whole,
        )


def random_program(seed):
    with warnings.catch_warnings(action="ignore"):
        return Writer(seed).program()
