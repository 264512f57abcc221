"""Seeded inputs. Each generator returns the array arguments of a case, as a tuple."""

import math

import numpy as np

from tests.support import integers
from tests.support.precise import mp


def join(*samples):
    """Concatenate several samples, argument by argument."""
    return tuple(np.concatenate(column) for column in zip(*samples, strict=True))


def take(arrays, index):
    return tuple(a[index] for a in arrays)


def dense(case, shape, seed=0):
    """Floats uniform in the row's domain; integers of every bit length; fair bools."""
    rng = np.random.default_rng([1, seed])

    def draw(dtype):
        if dtype.kind == "f":
            return rng.uniform(*case.op.domain, shape).astype(dtype)
        if dtype.kind == "c":
            return (draw(np.dtype(float)) + 1j * draw(np.dtype(float))).astype(dtype)
        values = rng.integers(*integers.limits(dtype), shape, dtype, endpoint=True)
        if dtype.kind == "b":
            return values
        shifts = rng.integers(-8, 8 * dtype.itemsize, shape).clip(0).astype(dtype)
        return np.asarray(values >> shifts)

    return _legal(case, [draw(dtype) for dtype in case.inputs])


def log_uniform(case, count, exponents=None):
    """Floats of both signs with uniform exponents: by default all, subnormals included."""
    rng, info = np.random.default_rng(2), np.finfo(case.dtype)
    exponents = exponents or (info.minexp - info.nmant, info.maxexp)
    return _legal(case, [_scattered(rng, count, *exponents) for _ in case.inputs])


def special(case):
    """Every combination of the special values of the case's dtypes."""
    return _legal(case, _product(*(special_values(dtype) for dtype in case.inputs)))


def special_values(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        info = np.finfo(dtype)
        sizes = [0, info.smallest_subnormal, info.tiny, 0.5, 1, 2, 2.5, 3, info.max, np.inf, np.nan]
        return np.array([*sizes, *(-float(s) for s in sizes)], dtype)
    low, high = integers.limits(dtype)
    sizes = [0, 1, 2, 3, 7, 31, 32, 33, 63, 64, 2**16, 2**31 - 1, 2**31, 2**32, 2**53 + 1]
    values = {*sizes, *(-s for s in sizes), low, low + 1, high - 1, high, high // 3}
    return np.array(sorted(v for v in values if low <= v <= high), dtype)


def edges(case):
    """Floats where algorithms change branch, overflow, underflow or cancel."""
    rng, info = np.random.default_rng(3), np.finfo(case.dtype)
    with np.errstate(all="ignore"):
        points = _landmarks(case.dtype)
        general = [points, *(rng.permutation(points) for _ in case.inputs[1:])]
        hard = _HARD.get(case.op.name, lambda *_: [])(rng, info, case)
        return join(*(_legal(case, arrays) for arrays in [general, *hard]))


def mixed(case, count):
    """`count` elements of every kind, shuffled, so that neighbours take different branches."""
    rng = np.random.default_rng(4)
    parts = [dense(case, count), special(case)]
    if case.is_float:
        parts += [log_uniform(case, count), log_uniform(case, count, (-12, 12)), edges(case)]
    share = count // len(parts) + 1
    pool = join(*(take(part, rng.integers(len(part[0]), size=share)) for part in parts))
    return take(pool, rng.permutation(len(pool[0]))[:count])


def threaded_size(case):
    """A length with enough work, by the table's cost, to be split among several threads."""
    return int(80_000 / case.op.cost * 4 / case.dtype.itemsize) | 1


def _legal(case, arrays):
    """Convert to the case's dtypes, and move the few inputs that the row makes no promise on."""
    with np.errstate(all="ignore"):
        arrays = [
            np.asarray(a > 0 if dtype.kind == "b" else a).astype(dtype)
            for a, dtype in zip(arrays, case.inputs, strict=True)
        ]
    if case.op.name == "power" and not case.is_float:
        arrays[1] = np.where(arrays[1] < 0, ~arrays[1], arrays[1])
    if case.op.name == "lerp":  # keep b - a from overflowing
        limit = np.finfo(case.dtype).max / 4
        arrays[:2] = (np.where(np.isinf(a), a, np.clip(a, -limit, limit)) for a in arrays[:2])
    return tuple(arrays)


def _product(*columns):
    return [grid.ravel() for grid in np.meshgrid(*columns, indexing="ij")]


def _signs(rng, count):
    return rng.choice([-1.0, 1.0], count)


def _scattered(rng, count, low, high):
    return np.ldexp(rng.uniform(1, 2, count) * _signs(rng, count), rng.integers(low, high, count))


def _around(points, dtype):
    """Each point and its two neighbours, with both signs."""
    points = np.asarray(points).astype(dtype)
    near = np.concatenate([np.nextafter(points, 0), points, np.nextafter(points, np.inf)])
    return np.concatenate([near, -near])


def _landmarks(dtype):
    info = np.finfo(dtype)
    big, small, least = float(info.max), float(info.tiny), float(info.smallest_subnormal)
    logs = np.abs([math.log(big), math.log(small), math.log(least)])
    whole = [2.0 ** (info.nmant + k) for k in (-1, 0, 1)] + [2.0**31, 2.0**32, 2.0**63]
    points = [
        *(big, big / 2, small, least, math.sqrt(big), math.sqrt(small), math.radians(big)),
        *(float(info.eps), math.sqrt(info.eps), math.log(2), math.sqrt(0.5), math.sqrt(2)),
        *(0.25, 0.5, 1, 1.5, 2, 2.5, 3, 8, 10, 27, 1000, *whole),
        *logs,
        *(logs + math.log(2)),
        *(logs / math.log(2)),
    ]
    steps = 1.3 * 2.0 ** -np.arange(2, info.nmant + 1, 2)
    return np.concatenate([_around(points, dtype), 1 + steps, 1 - steps, steps - 1]).astype(dtype)


def _exponential_tails(rng, info, case):
    """Results from normal through subnormal to zero, and up to overflow, for exp and exp2."""
    under = rng.uniform(info.minexp - info.nmant - 14, info.minexp + 2, 200)
    over = rng.uniform(info.maxexp - 2, info.maxexp + 2, 60)
    scale = 1 if case.op.name == "exp2" else math.log(2)
    return [[np.concatenate([under, over, -over]) * scale]]


def _gaussian_tails(rng, info, case):
    (logs,) = _exponential_tails(rng, info, case)[0]
    roots = np.sqrt(-logs[logs < 0][::2] - 3)
    return [[roots if case.op.name == "erfc" else -math.sqrt(2) * roots]]


def _quarter_turns(rng, info, case):
    """The floats nearest to multiples of pi/2, from the first to the largest."""
    multiples = np.concatenate([np.arange(1, 25), np.rint(2 ** rng.uniform(5, info.nmant, 40))])
    closest = []
    # In the binade with spacing 2**e, m * 2**e is closest to a multiple of pi/2 when m is the
    # denominator of a convergent of the continued fraction of 2**e / (pi/2).
    with mp.workprec(info.maxexp + 300):
        top = info.maxexp - info.nmant - 1
        for e in [*range(-info.nmant, top, 1 + info.maxexp // 200), top]:
            rest, previous, current = mp.frac(mp.ldexp(2, e) / mp.pi), 0, 1
            while True:
                rest = 1 / rest
                following = int(rest) * current + previous
                if following >= 2 ** (info.nmant + 1):
                    break
                rest, previous, current = mp.frac(rest), current, following
            closest.append(math.ldexp(current, e))
    closest.append(math.ldexp(6381956970095103, 797))  # the closest of all float64
    return [[_around(multiples * (math.pi / 2), case.dtype)], [np.array(closest)]]


def _powers(rng, info, case, count=150):
    def reaching(bases):  # exponents that spread the results over the whole range, and past it
        bases = bases.astype(case.dtype).astype(np.float64)
        targets = rng.uniform(info.minexp - info.nmant - 3, info.maxexp + 3, count)
        return [bases, targets / np.log2(np.abs(bases))]

    near_one = reaching(1 + _scattered(rng, count, -info.nmant, -1))
    negative = reaching(-1 - np.abs(_scattered(rng, count, -info.nmant, 4)))
    return [
        near_one,
        reaching(rng.uniform(0.5, 2, count)),
        reaching(np.abs(_scattered(rng, count, info.minexp - info.nmant, info.maxexp))),
        [negative[0], np.rint(negative[1])],
        [rng.uniform(-12, 0, count), rng.integers(-30, 30, count) / 2],
        _product([-1.0], _landmarks(case.dtype)),
    ]


def _uniform_powers(rng, info, case):
    """Bases whose power is near overflow or is subnormal, where a chain of products goes wrong."""
    (logs,) = _exponential_tails(rng, info, case)[0]
    return [[np.exp(logs / (case.scalars[0] or 1)) * _signs(rng, len(logs))]]


def _alike(rng, info, case, count=150):
    """Pairs of similar size: anywhere, subnormal, and near overflow."""
    lowest, top = info.minexp - info.nmant, info.maxexp
    ranges = [(lowest, top), (lowest, info.minexp + 2), (top - 2, top)]
    x = np.concatenate([_scattered(rng, count, *exponents) for exponents in ranges])
    return [[x, x * _scattered(rng, len(x), -3, 2)]]


def _complements(rng, info, case):
    p = rng.uniform(0, 1, 100)
    tails = _exponential_tails(rng, info, case)[0][0]
    return [[np.log(p), np.log1p(-p)], [tails, np.full_like(tails, info.smallest_subnormal)]]


def _near_multiples(rng, info, case, count=2000):
    divisors = _scattered(rng, count, -20, 20).astype(case.dtype)
    quotients = np.rint(_scattered(rng, count, 0, info.nmant + 8))
    return [[divisors * quotients, divisors], *_alike(rng, info, case)]


def _single_roundings(rng, info, case, count=400):
    """Products that cancel, lie on a tie, or overflow or underflow on their own."""
    a, b = (_scattered(rng, count, -4, 4).astype(case.dtype) for _ in range(2))
    half = (info.nmant + 1) // 2
    odd = 2 * rng.integers(0, 200, (2, count)) + 1
    tie = [1 + odd[0] * 2.0**-half, 1 + odd[1] * 2.0 ** (half - info.nmant - 1)]
    root = math.sqrt(info.tiny)
    return [
        [a, b, -(a * b)],
        [*tie, _scattered(rng, count, -125, -60)],
        [rng.uniform(0.5, 1, count) * info.max, rng.uniform(1, 3, count), np.full(count, info.min)],
        [a * root, b * root / 256, _scattered(rng, count, info.minexp - info.nmant, info.minexp)],
    ]


def _between(rng, info, case, count=300):
    return [[*(_scattered(rng, count, -8, 8) for _ in range(2)), rng.uniform(0, 1, count)]]


_EXPONENTIAL = "exp exp2 expm1 sinh cosh expit sigmoid swish mish softplus"
_HARD = {
    **dict.fromkeys(_EXPONENTIAL.split(), _exponential_tails),
    **dict.fromkeys(["erfc", "ndtr", "gelu"], _gaussian_tails),
    **dict.fromkeys(["sin", "cos", "tan"], _quarter_turns),
    **dict.fromkeys(["hypot", "arctan2", "divide"], _alike),
    **dict.fromkeys(["floor_divide", "remainder"], _near_multiples),
    "power": _powers,
    "power_uniform": _uniform_powers,
    "logaddexp": _complements,
    "fma": _single_roundings,
    "lerp": _between,
}
