"""Seeded random calls of every public function, with odd shapes, strides, dtypes and arguments.

    python -m tests.fuzz.random_calls FIRST_SEED COUNT

Each call must give an answer or a clear exception. After a crash, the last line of the output
names the seed, which alone repeats that call.
"""

import faulthandler
import inspect
import random
import sys
import traceback
import warnings

import numpy as np

import trueno_cy as tc
import trueno_cy.numpy
from tests.support.backends import CPU_BACKENDS
from tests.support.layouts import LAYOUTS
from trueno_cy._runtime import threads

CLEAR = (TypeError, ValueError, IndexError, OverflowError, MemoryError, np.linalg.LinAlgError)
NOT_COMPUTATIONS = {*tc.backends.__all__, "accelerate", "fuse", "profile", "trace"}
LENGTHS = [0, 1, 1, 2, 2, 3, 4, 5, 7, 8, 16, 17, 31, 32, 33, 64, 65, 100, 256]
DTYPES = ["f4"] * 8 + ["f8"] * 5 + ["i4", "i4", "u4", "i8", "u8", "i1", "u2", "?", "f2", "c8"]
VALUES = [0, -1, np.nan, np.inf, -np.inf, 1e30, 1e-40]
JUNK = [None, ..., "text", b"", -1, 2**70, -(2**63), 1e400, np.nan, 1j, (), [[]], [1, [2]], {}, int]
JUNK += [(0, 0), (None,), True, np.float16(2), np.array("a"), np.array([None]), np.zeros((1,) * 64)]
CHOICES = {
    "axis": [None, 0, 1, -1, 2, (0, 1), (), (-1, 0)],
    "dtype": [None, np.float32, float, "f8", "i8"],
    "decimals": [0, 2, -1, 40, -400],
    "ddof": [0, 1, 2.5, 1000],
    "ord": [None, 1, 2, np.inf, "fro"],
    "mode": ["full", "same", "valid"],
    "window": [1, 2, 5, 130],
    "min_count": [None, 1, 2],
    "kernel_size": [1, 2, 3, (1, 2)],
    "stride": [None, 1, 2, (3, 1)],
    "padding": [0, 0, 1],
    "boundary": ["fill", "wrap", "symm"],
    "metric": ["euclidean", "sqeuclidean", "cosine", "cityblock"],
    "UPLO": ["L", "U"],
    "layout": ["interleaved", "half"],
    "activations": ["float32", "int8"],
    "format": tc.quant.FORMATS,
    "approximate": ["none", "tanh"],
    "nan_policy": ["propagate", "omit", "raise"],
    "casting": ["same_kind", "unsafe", "no"],
    "order": ["K", "C", "F"],
    "kth": [0, 1, -1, [0, 2], 300],
    "minlength": [0, 1, 300],
    "range": [None, None, (0, 5), [(0, 5), (-1, 1)]],
    "positions": [0, 7, 2**32 - 1, np.arange(2), np.arange(3)],
    **dict.fromkeys(
        ("keepdims", "causal", "precise", "rowvar", "return_sign", "subok"), (True, False)
    ),
    **dict.fromkeys(
        ("eps", "theta", "scale", "alpha", "negative_slope", "fillvalue"), (0, 1e-5, 2.0)
    ),
}
SQUARING = (tc.outer, tc.cov, tc.corrcoef, tc.dot, tc.convolve2d, tc.correlate2d, tc.einsum)
HISTOGRAMS = (tc.histogram, tc.histogram2d, tc.histogramdd)
# Arguments that these need, and that chance would seldom give them.
OWN_CHOICES = {
    (tc.top_k, "k"): [0, 1, 3, 300],
    **{
        (function, "q"): [0, 0.5, 1, [0.1, 0.9]]
        for function in (tc.quantile, tc.nanquantile, tc.percentile, tc.nanpercentile)
    },
}
EQUATIONS = ["...,...", "...i,...i->...", "...ij,...jk", "i...,i...->i", "...i,...j", "ii...,..."]
RANKS = {"q": 3, "k": 3, "v": 3, "image": 2, "kernel": 2, "w": 2, "m": 2, "bias": 1}
OFTEN_ABSENT = {"signature", "like", "initial", "mean", "correction", "min", "max", "where"}


def functions():
    """Return the elementwise functions, and the others."""
    modules = (tc, tc.integer, tc.linalg, tc.nn, tc.quant)
    named = (
        getattr(m, name) for m in modules for name in m.__all__ if name not in NOT_COMPUTATIONS
    )
    found = [f for f in dict.fromkeys(filter(callable, named)) if not isinstance(f, type)]
    return [f for f in found if hasattr(f, "nin")], [f for f in found if not hasattr(f, "nin")]


class Call:
    """Arrays draw on a few lengths, a rank and a dtype, so that they often fit together."""

    def __init__(self, seed, kinds):
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.function = self.random.choice(self.random.choice([*kinds, kinds[1]]))
        self.lengths = self.random.choices(LENGTHS, k=self.random.choice([1, 2, 2]))
        self.rank, self.dtype = (
            self.random.choice([0, 1, 1, 2, 2, 2, 3, 3, 4]),
            self.random.choice(DTYPES),
        )
        self.made = []
        if self.function in (tc.convolve, tc.correlate) and self.chance(0.7):
            self.rank = 1
        if self.function is tc.cross and self.chance(0.7):
            self.lengths = [3]

    def chance(self, share):
        return self.random.random() < share

    def array(self, name):
        rank = self.random.randrange(4) if self.chance(0.15) else RANKS.get(name, self.rank)
        shape = self.random.choices(self.lengths, k=rank)
        while np.prod(shape) > (500 if self.function in SQUARING else 40_000):
            shape[shape.index(max(shape))] = self.random.choice([1, 3])
        dtype = self.random.choice(DTYPES) if self.chance(0.15) else self.dtype
        values = np.asarray(self.numbers.normal(0, 9, shape))
        if self.chance(0.2):
            values[self.numbers.random(shape) < 0.2] = self.random.choice(VALUES)
        array = values.astype("?" if name in ("mask", "where") and self.chance(0.7) else dtype)
        if rank and self.chance(0.5):
            array = self.random.choice(list(LAYOUTS.values()))(array)
        elif rank and self.chance(0.1):
            array = np.broadcast_to(array[..., :1], shape)
        self.made.append(array)
        return array

    def argument(self, name):
        if self.chance(0.04):
            return self.random.choice(JUNK)
        if name == "bins" and self.function in HISTOGRAMS:
            return self.random.choice([1, 7, (2, 3), [-1, 0, 9], "sqrt"])
        if name == "a" and self.function is tc.linalg.cholesky and self.chance(0.7):
            root = self.numbers.normal(size=(self.lengths[0], *[self.lengths[-1] % 18] * 2))
            return root @ root.mT
        if name == "sample":  # the grid grows by a factor for each column
            return self.numbers.normal(size=(self.lengths[0], self.random.randrange(4)))
        if name == "indices" and self.chance(0.8):
            shape = self.random.choices([1, 1, 3, self.lengths[0] % 9], k=self.rank)
            return self.numbers.integers(-1, self.random.choice([1, 9]), shape)
        if name == "mode" and self.function is tc.take:
            return self.random.choice(["raise", "wrap", "clip"])
        if (self.function, name) in OWN_CHOICES:
            return self.random.choice(OWN_CHOICES[self.function, name])
        if name in CHOICES:
            return self.random.choice(CHOICES[name])
        if self.made and self.chance(0.15):  # the same memory again
            again = self.random.choice(self.made)
            return self.random.choice([again, again.T, np.flip(again)])
        if name == "weight" and self.function is tc.nn.linear and self.chance(0.7):
            weights = self.numbers.normal(size=(self.random.choice(LENGTHS), self.lengths[-1]))
            return tc.quant.quantize(weights, self.random.choice(tc.quant.FORMATS))
        if name == "x" and self.function is tc.bincount and self.chance(0.7):
            return self.numbers.integers(0, 99, self.lengths[0])
        if self.chance(0.07):
            return self.random.choice([2, 0.5, -300, 2**40])
        return self.array(name).tolist() if self.chance(0.03) else self.array(name)

    def run(self):
        positional, keywords = [], {}
        for name, parameter in inspect.signature(self.function).parameters.items():
            if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
                continue
            if parameter.default is parameter.empty or parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(self.argument(name))
            elif self.chance(0.03 if name in OFTEN_ABSENT else 0.1 if name == "out" else 0.4):
                keywords[name] = self.argument(name)
        function = self.function
        if function is tc.einsum:
            positional = [self.random.choice(EQUATIONS), self.argument("a"), self.argument("b")]
        if hasattr(function, "nin") and self.chance(0.15):
            keywords = {"out": self.argument("out"), "where": self.argument("where")}
        if self.chance(0.1):
            function = getattr(trueno_cy.numpy, function.__name__, function)
        elif self.chance(0.15):
            function = tc.fuse(lambda x, *rest, **named: self.function(x * 1, *rest, **named))
        tc.set_num_threads(self.random.choice([1, 3]))
        with tc.use_backend(self.random.choice([*CPU_BACKENDS, *CPU_BACKENDS[-1:] * 3])):
            function(*positional, **keywords)


def main(first, count):
    faulthandler.enable()
    warnings.simplefilter("ignore")
    threads.force_parallel(True)
    kinds, answered = functions(), []
    for seed in range(first, first + count):
        call = Call(seed, kinds)
        print(seed, call.function.__name__, flush=True)
        faulthandler.dump_traceback_later(120, exit=True)
        try:
            call.run()
            answered.append(call.function)
        except CLEAR as error:
            assert str(error), repr(error)
        except Exception as error:
            # A fallback's errors are NumPy's own, whatever their class.
            frames = {frame.name for frame in traceback.extract_tb(error.__traceback__)}
            if not frames & {"fall_back", "trueno_cy.numpy._wrapper_base.finish"}:
                raise
    never = sorted(f.__name__ for f in kinds[1] if f not in answered)
    print(f"{len(answered)} of {count} answered; never: {never}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
