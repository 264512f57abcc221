"""What a product must be: its value in higher precision, and its bits by the manual's order."""

import numpy as np

import trueno_cy as tc

REALS = ["float32", "float64"]
KERNEL_DTYPES = [*REALS, "int32", "int64"]
RUN = 256


def random(shape, dtype, seed=0, low=-1.0):
    rng = np.random.default_rng([seed, *np.atleast_1d(shape)])
    if np.dtype(dtype).kind in "iu":
        limits = np.iinfo(dtype)
        return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
    return rng.uniform(low, 1, shape).astype(dtype)


def factors(rows, terms, columns, dtype, layouts="CC", low=-1.0):
    a, b = random((rows, terms), dtype, 1, low), random((terms, columns), dtype, 2, low)
    return a.copy(layouts[0]), b.copy(layouts[1])


def small_integers(shape, dtype, seed=0):
    """Their products sum exactly in any order."""
    return np.random.default_rng(seed).integers(-3, 4, shape).astype(dtype)


def assert_product(got, a, b, product=np.matmul):
    """Assert NumPy's type, dtype, shape and layout, and a value within the bound."""
    theirs = product(a, b)
    assert (type(got), got.dtype, got.shape) == (type(theirs), theirs.dtype, theirs.shape)
    if got.dtype.kind != "f":
        np.testing.assert_array_equal(got, theirs)
        return
    wide = np.longdouble if got.dtype == np.float64 else np.float64
    x, y = (np.asarray(factor).astype(got.dtype).astype(wide) for factor in (a, b))
    allowed = 32 * np.finfo(got.dtype).eps * product(*(np.abs(v).astype(float) for v in (x, y)))
    assert np.all(np.abs(got - product(x, y)) <= allowed)


def _chains(a, b, length):
    """Sum groups of `length` terms, each from +0 in order. The terms are the first axis."""
    whole = len(a) // length * length
    groups = []
    for x, y in ((a[:whole], b[:whole]), (a[whole:], b[whole:])):
        if len(x):
            x, y = (v.reshape(-1, min(length, len(v)), *v.shape[1:]) for v in (x, y))
            sums = np.zeros((), a.dtype)
            for term in range(x.shape[1]):
                sums = tc.fma(x[:, term], y[:, term], sums)
            groups.extend(sums)
    return groups


def _section_in_lanes(a, b):
    lanes = 64 // a.itemsize
    a, b = (np.pad(v, [(0, -len(v) % lanes), (0, 0), (0, 0)]) for v in (a, b))
    (sums,) = _chains(*(v.reshape(-1, lanes, *v.shape[1:]) for v in (a, b)), len(a) // lanes)
    while len(sums) > 1:
        sums = sums[: len(sums) // 2] + sums[len(sums) // 2 :]
    return sums[0]


def _section_in_runs(a, b):
    total, *later = _chains(a, b, RUN)
    for run in later:
        total = total + run
    return total


def in_documented_order(a, b):
    """Multiply two compact matrices with `fma`, as docs/reference/order_of_sums.rst says."""
    (rows, terms), columns = a.shape, b.shape[1]
    few = min(rows, columns)
    along_terms = a.flags.c_contiguous if rows >= columns else b.flags.f_contiguous
    in_lanes = few <= 4 and terms >= 16 * few and along_terms
    length = 4096 if in_lanes or rows * columns > 4096 else 1024
    left, right = a.T[:, :, None], b[:, None, :]
    section = _section_in_lanes if in_lanes else _section_in_runs
    sums = [section(left[k : k + length], right[k : k + length]) for k in range(0, terms, length)]
    while len(sums) > 1:
        sums = [x + y for x, y in zip(sums[::2], sums[1::2], strict=False)] + sums[len(sums) & ~1 :]
    return sums[0]


# Rows, terms and columns that reach each plan, and each way of cutting one up.
PLANS = {
    "tiny": (3, 5, 2),
    "square": (53, 67, 71),
    "packed": (45, 300, 290),
    "tall": (1501, 7, 3),
    "tall and deep": (250, 700, 9),
    "few rows": (5, 530, 300),
    "one row": (1, 1300, 270),
    "one column": (203, 131, 1),
    "three columns": (37, 150, 3),
    "four columns": (26, 150, 4),
    "weighted sum": (1, 3300, 3),
    "long dots": (9, 13000, 2),
    "two vectors": (1, 9001, 1),
    "long": (7, 5200, 11),
    "long and large": (66, 4400, 65),
}
