"""Random NumPy programs, with views, writes and branches, and the same in our functions."""

from typing import NamedTuple

import numpy as np
import scipy.special
from hypothesis import strategies as st

import trueno_cy as tc
from tests.compiler.fusing import with_source

# Each statement as people write it, and as calls of ours. a, b and c are earlier arrays, all of
# one shape; r is the new one, if the statement makes one.
EXACT = {
    "r = a + b": "r = tc.add(a, b)",
    "r = a - 0.5 * b": "r = tc.subtract(a, tc.multiply(0.5, b))",
    "r = a * row": "r = tc.multiply(a, row)",
    "r = (row + 1) * a - column": "r = tc.subtract(tc.multiply(tc.add(row, 1), a), column)",
    "r = a / (2 + abs(b))": "r = tc.divide(a, tc.add(2, tc.abs(b)))",
    "r = -a": "r = tc.negative(a)",
    "r = np.sqrt(a**2 + 1)": "r = tc.sqrt(tc.add(tc.power(a, 2), 1))",
    "r = np.where((a > b) & ~(c < 0), a, 1)": "r = tc.where((a > b) & ~(c < 0), a, 1)",
    "r = (a >= 0) * b": "r = tc.multiply(tc.greater_equal(a, 0), b)",
    "r = np.clip(a, -1, 1.5)": "r = tc.clip(a, -1, 1.5)",
    "r = a.astype(np.float32)": "",
    "r = a.astype(float)": "",
    "r = np.floor(a.clip(-9, 9)).astype(int) % 3 + b": "",
    "r = a.copy()": "",
    "r = a * WEIGHTS": "",
    "r = a[::-1]": "",
    "r = a[:, ::-1]": "",
    "r = a.T.T[...]": "",
    "r = (a.T + b.T).T": "",
    "r = a.reshape(-1).reshape(a.shape)": "",
    "r = a[np.arange(len(a))[::-1]]": "",
    "r = a[:1] + b[:, -1:]": "",
    "r = np.zeros_like(a); r[1:] = b[1:] - b[:-1]": "",
    "r = np.ones_like(a); r += b": "",
    "r = np.full_like(a, 2.5, int) * b": "",
    "r = np.empty(a.shape); r[...] = a; r = r + b": "",
    "r = np.asarray(a)": "",
    "r = np.sort(a)": "",
    "r = a - b.max(axis=0)": "",
    "t = b[0] * 2; r = (t + a).max() - t.min() + c * t": "",
    "r = a - np.min(b, 1, keepdims=True)": "",
    "r = a + 1 if (a > b).sum() % 2 else b - 1": "",
    "r = a if b[0, 0] > 0 else c": "",
    "a += b": "",
    "a *= 0.5": "",
    "a[1:] -= b[:-1]": "",
    "a[a > 1] = 0.25": "",
    "a[b < c] = 2": "",
    "a[:, 0] = 3": "",
    "np.subtract(b, c, out=a)": "",
    "WEIGHTS[...] += 1": "",
}
ROUNDED = {
    "r = np.exp(-abs(a))": "r = tc.exp(tc.negative(tc.abs(a)))",
    "r = np.log1p(a * a)": "r = tc.log1p(tc.multiply(a, a))",
    "r = np.sin(a) * np.tanh(b)": "r = tc.multiply(tc.sin(a), tc.tanh(b))",
    "r = special.erf(a)": "r = tc.erf(a)",
    "r = tc.gelu(a) + tc.sigmoid(b)": "r = tc.add(tc.gelu(a), tc.sigmoid(b))",
    "r = (1 + abs(a)) ** -1.5": "r = tc.power(tc.add(1, tc.abs(a)), -1.5)",
    "r = a - b.mean()": "r = tc.subtract(a, tc.mean(b))",
    "r = a * np.cos(np.mean(b))": "r = tc.multiply(a, tc.cos(tc.mean(b)))",
    "r = a + b.sum(axis=0) / 64": "r = tc.add(a, tc.divide(tc.sum(b, axis=0), 64))",
    "r = a * np.std(b, axis=1)[:, None]": "r = tc.multiply(a, tc.std(b, axis=1)[:, None])",
}
# No jumps, so that small errors stay small.
SMOOTH = [*ROUNDED, *list(EXACT)[:7], "r = a[::-1]", "a += b", "a[1:] -= b[:-1]"]
INPUTS = 3


class Program(NamedTuple):
    statements: list  # (text, the three earlier arrays that it uses)
    returned: list
    shape: tuple
    dtypes: list

    def source(self, in_tc=False):
        lines = ["def program(v0, v1, v2, row, column):"]
        count = INPUTS
        for text, picks in self.statements:
            spelled = (in_tc and (EXACT | ROUNDED)[text]) or text
            lines += [f"a, b, c = {', '.join(f'v{pick % count}' for pick in picks)}", spelled]
            if "r = " in text:
                lines.append(f"v{count} = r")
                count += 1
        lines.append(
            f"return v{count - 1}, {''.join(f'v{pick % count}, ' for pick in self.returned)}"
        )
        return "\n    ".join(lines)

    def __repr__(self):
        return f"\n{self.source()}\n# {self.shape} {self.dtypes}"

    def run(self, wrap=lambda f: f, in_tc=False, place=lambda x: x):
        """Return the results, and then the inputs as they were left."""
        rng = np.random.default_rng(0)
        shapes = [self.shape] * INPUTS + [self.shape[1:], (self.shape[0], 1)]
        inputs = [
            place(rng.normal(size=s).astype(t)) for s, t in zip(shapes, self.dtypes, strict=True)
        ]
        names = {
            "np": np,
            "tc": tc,
            "special": scipy.special,
            "WEIGHTS": place(rng.normal(size=self.shape)),
        }
        exec(with_source(self.source(in_tc)), names)
        with np.errstate(all="ignore"):
            return [*wrap(names["program"])(*inputs), *inputs]


def programs(texts, longest=12):
    # Small picks are the latest arrays, which are the likeliest to be pending.
    picks = st.integers(-8, -1)
    return st.builds(
        Program,
        st.lists(
            st.tuples(st.sampled_from(list(texts)), st.tuples(picks, picks, picks)),
            min_size=1,
            max_size=longest,
        ),
        st.lists(picks, max_size=2),
        st.sampled_from([(2, 3), (7, 64), (40, 33), (3, 1500)]),
        st.lists(st.sampled_from(["f4", "f8"]), min_size=INPUTS + 2, max_size=INPUTS + 2),
    )


def sharing(arrays):
    return [np.shares_memory(a, b) for a in arrays for b in arrays]
