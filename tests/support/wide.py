"""A vectorised oracle: each row in a wider dtype, by formulas that do not cancel in the tails."""

import numpy as np
import scipy.special

SELU_SCALE = "1.0507009873554804934193349852946"
SELU_ALPHA = "1.6732632423543772848170429916717"
# The oracle's own error, in ULP of the narrow dtype: x87's longdouble has just 11 more bits.
SLACK = 2.0**-7


def _gated(x, gate):
    """``x * gate``, with the limit where `x` is minus infinity."""
    return np.where(gate == 0, np.copysign(gate, x) * np.copysign(1, gate), x * gate)


def _sigmoid(x):
    small = np.exp(-np.abs(x))
    return np.where(x >= 0, 1, small) / (1 + small)


def _softplus(x):
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def _elu(x, alpha):
    return np.where(x > 0, x, alpha * np.expm1(x))


def _gelu_tanh(x):
    number = x.dtype.type
    twice_inner = np.sqrt(2 / np.arctan(number(1))) * (x + number("0.044715") * x * x * x)
    return _gated(x, _sigmoid(twice_inner))


def _swiglu(gate, up):
    # No finite gate shuts out an infinity, though its sigmoid underflows.
    opening = np.where(np.isinf(up) & np.isfinite(gate), gate, _gated(gate, _sigmoid(gate)))
    return np.where(np.abs(gate) < 1, gate * up * _sigmoid(gate), opening * up)


def _power_uniform(x, exponent):
    return np.where(exponent == 0.5, np.sqrt(x), np.power(x, exponent))


_FORMULAS = {
    "power_uniform": _power_uniform,
    "where": np.where,
    "angle": np.angle,
    "lerp": lambda a, b, t: a + t * (b - a),
    "expit": _sigmoid,
    "relu": lambda x: np.maximum(x, 0),
    "leaky_relu": lambda x, slope: np.where(x < 0, _gated(x, slope), x * np.where(x > 0, 1, slope)),
    "elu": _elu,
    "selu": lambda x: x.dtype.type(SELU_SCALE) * _elu(x, x.dtype.type(SELU_ALPHA)),
    "sigmoid": _sigmoid,
    "swish": lambda x: _gated(x, _sigmoid(x)),
    "swiglu": _swiglu,
    "hardswish": lambda x: _gated(x, np.clip(x + 3, 0, 6) / 6),
    "mish": lambda x: _gated(x, np.tanh(_softplus(x))),
    "softplus": _softplus,
    "gelu_tanh": _gelu_tanh,
}
_FLOAT64_FORMULAS = {
    "erf": scipy.special.erf,
    "erfc": scipy.special.erfc,
    "ndtr": scipy.special.ndtr,
    "gelu": lambda x: _gated(x, scipy.special.ndtr(x)),
}


def formula(op, *arrays):
    """Evaluate the row in the arrays' own dtype, float64 or longdouble."""
    evaluate = (
        getattr(np, op.numpy_func) if op.numpy_func else (_FORMULAS | _FLOAT64_FORMULAS)[op.name]
    )
    with np.errstate(all="ignore"):
        return evaluate(*arrays)


def available(op, dtype):
    """Whether `oracle` has more precision than `dtype` for this row, on this machine."""
    if dtype == np.float32:
        return True
    return np.finfo(np.longdouble).nmant >= 63 and op.name not in _FLOAT64_FORMULAS


def oracle(op, *arrays):
    """Return the row's results in float64 for float32 arguments, longdouble for float64 ones."""
    dtype = arrays[-1].dtype
    if not available(op, dtype):
        raise LookupError(f"nothing here computes {op.name} in more than {dtype}")
    wider = np.float64 if dtype == np.float32 else np.longdouble
    with np.errstate(all="ignore"):  # widening a signalling NaN
        return formula(op, *(a.astype(wider) for a in arrays))
