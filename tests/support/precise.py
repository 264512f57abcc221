"""The mpmath oracle of every row that has an error bound."""

import mpmath
import numpy as np

from tests.support.ulps import Truth
from tests.support.wide import SELU_ALPHA, SELU_SCALE

mp = mpmath.mp.clone()
mp.prec = 160


def _limit(x, size=4000):
    """Clamp an argument far beyond overflow or saturation, where mpmath is slow or gives up."""
    return mp.mpf(max(-size, min(size, x)))


def _exp(x):
    return mp.exp(_limit(x))


def _power(x, y):
    if x < 0 and not mp.isint(y):
        return mp.nan
    sign = -1 if x < 0 and int(y) % 2 else 1
    return sign * _exp(y * mp.log(abs(x)))


def _logaddexp(a, b):
    return max(a, b) + mp.log1p(_exp(-abs(a - b)))


def _sigmoid(x):
    return 1 / (1 + _exp(-x))


def _erfc(x):
    return mp.erfc(_limit(x, 60))


def _ndtr(x):
    return _erfc(-x / mp.sqrt(2)) / 2


def _elu(x, alpha):
    return x if x > 0 else alpha * mp.expm1(_limit(x))


_FORMULAS = {
    "cbrt": lambda x: mp.sign(x) * mp.cbrt(abs(x)),
    "power": _power,
    "power_uniform": _power,
    "radians": lambda x: x * mp.pi / 180,
    "degrees": lambda x: x * 180 / mp.pi,
    "lerp": lambda a, b, t: a + t * (b - a),
    "exp": _exp,
    "exp2": lambda x: _exp(x * mp.ln2),
    "expm1": lambda x: mp.expm1(_limit(x)),
    "log": mp.log,
    "log2": lambda x: mp.log(x) / mp.ln2,
    "log10": lambda x: mp.log(x) / mp.ln10,
    "log1p": mp.log1p,
    "logaddexp": _logaddexp,
    "sin": mp.sin,
    "cos": mp.cos,
    "tan": mp.tan,
    "arcsin": lambda x: mp.asin(x) if abs(x) <= 1 else mp.nan,
    "arccos": lambda x: mp.acos(x) if abs(x) <= 1 else mp.nan,
    "arctan": mp.atan,
    "arctan2": mp.atan2,
    "angle": mp.arg,
    "hypot": mp.hypot,
    "sinh": lambda x: mp.sinh(_limit(x)),
    "cosh": lambda x: mp.cosh(_limit(x)),
    "tanh": lambda x: mp.tanh(_limit(x)),
    "arcsinh": mp.asinh,
    "arccosh": lambda x: mp.acosh(x) if x >= 1 else mp.nan,
    "arctanh": lambda x: mp.atanh(x) if abs(x) <= 1 else mp.nan,
    "erf": lambda x: mp.erf(_limit(x, 60)),
    "erfc": _erfc,
    "ndtr": _ndtr,
    "expit": _sigmoid,
    "leaky_relu": lambda x, slope: x if x > 0 else slope * x,
    "elu": _elu,
    "selu": lambda x: mp.mpf(SELU_SCALE) * _elu(x, mp.mpf(SELU_ALPHA)),
    "sigmoid": _sigmoid,
    "swish": lambda x: x * _sigmoid(x),
    "swiglu": lambda gate, up: gate * _sigmoid(gate) * up,
    "hardswish": lambda x: x * max(0, min(6, x + 3)) / 6,
    "mish": lambda x: x * mp.tanh(_limit(_logaddexp(x, mp.zero))),
    "softplus": lambda x: _logaddexp(x, mp.zero),
    "gelu": lambda x: x * _ndtr(x),
    "gelu_tanh": lambda x: x * _sigmoid(mp.sqrt(8 / mp.pi) * (x + mp.mpf("0.044715") * x**3)),
}


def ordinary(arrays):
    """Keep the elements whose arguments are all finite and nonzero: mpmath has no signed zero."""
    keep = np.all([np.isfinite(a) & (a != 0) for a in arrays], axis=0)
    return tuple(a[keep] for a in arrays)


def _split(value):
    if isinstance(value, mp.mpc):  # outside the real domain
        return np.nan, 0.0, 0
    if not mp.isfinite(value):
        return float(value), 0.0, 0
    fraction, exponent = mp.frexp(value)
    high = float(fraction)
    return high, float(fraction - high), exponent


def oracle(op, *arrays):
    """Return the `Truth` of the row on `ordinary` arrays of one shape."""
    evaluate = _FORMULAS[op.name]
    rows = zip(*(a.ravel().tolist() for a in arrays), strict=True)
    parts = np.array([_split(evaluate(*map(mp.mpf, row))) for row in rows]).reshape(-1, 3)
    high, low, exponent = (column.reshape(arrays[0].shape) for column in parts.T)
    return Truth(high, low, exponent.astype(np.int32))
