"""NumPy's composite functions, in terms of the operations that the machine fuses.

The machine inlines these in place of a call on plain arrays. It gives up at a `raise` or at any
error, and the program then calls NumPy's own function. Each rounds in NumPy's order, so they must
not be simplified.
"""

# ruff: noqa: B905, RUF005, SIM210  (the machine has no starred items, and no keywords for `zip`)

from typing import Any

import numpy as np

from trueno_cy._ops.elementwise import parametrised, parts

_REALS = (np.float32, np.float64)
_LARGEST_SINGLE, _LARGEST_DOUBLE = (float(np.finfo(real).max) for real in _REALS)
_MODES = ("constant", "edge", "wrap", "reflect", "symmetric")
_ABSENT = "absent"
_ALL, _BACKWARDS = slice(None), slice(None, None, -1)


def _is_absent(argument: Any) -> Any:
    return isinstance(argument, str) and argument == _ABSENT


def _along(a: Any, axis: Any, index: Any) -> Any:
    """Return the key that applies an index to one axis."""
    if axis >= a.ndim or axis < -a.ndim:
        raise NotImplementedError
    axis %= a.ndim
    return (index,) if axis == 0 else (_ALL, index) if axis == 1 else (_ALL,) * axis + (index,)


def _part(a: Any, axis: Any, start: Any, stop: Any) -> Any:
    if axis == 0:
        return a[start:stop]
    if axis == -1 or axis == a.ndim - 1:
        return a[..., start:stop]
    return a[_along(a, axis, slice(start, stop))]


def _lying_along(vector: Any, axis: Any, ndim: Any) -> Any:
    """Let a vector broadcast along one axis."""
    if vector.ndim != 1:
        raise NotImplementedError
    return vector[(_ALL,) + (None,) * (ndim - 1 - axis % ndim)]


def diff(a: Any, n: Any = 1, axis: Any = -1) -> Any:
    if n < 1 or a.dtype == bool or a.shape[axis] <= n:
        raise NotImplementedError
    for _ in range(n):
        a = _part(a, axis, 1, None) - _part(a, axis, None, -1)
    return a


def _derivative(f: Any, spacing: Any, axis: Any) -> Any:
    if f.dtype not in _REALS or f.shape[axis] < 3:
        raise NotImplementedError
    first = last = spacing
    if not np.isscalar(spacing):
        if spacing.dtype not in _REALS or spacing.shape != (f.shape[axis],):
            raise NotImplementedError
        steps = spacing[1:] - spacing[:-1]
        first, last = steps[0], steps[-1]
        spacing = first if (steps == first).all() else None
    out, inside = np.empty_like(f), _along(f, axis, slice(1, -1))
    behind, ahead = _part(f, axis, None, -2), _part(f, axis, 2, None)
    if spacing is None:
        back, on = _lying_along(steps[:-1], axis, f.ndim), _lying_along(steps[1:], axis, f.ndim)
        a, b, c = -on / (back * (back + on)), (on - back) / (back * on), back / (on * (back + on))
        out[inside] = a * behind + b * f[inside] + c * ahead
    else:
        out[inside] = (ahead - behind) / (2.0 * spacing)
    out[_along(f, axis, 0)] = (f[_along(f, axis, 1)] - f[_along(f, axis, 0)]) / first
    out[_along(f, axis, -1)] = (f[_along(f, axis, -1)] - f[_along(f, axis, -2)]) / last
    return out


def gradient(
    f: Any, h0: Any = 1.0, h1: Any = _ABSENT, h2: Any = _ABSENT, /, *, axis: Any = None
) -> Any:
    given = 1 + (not _is_absent(h1)) + (not _is_absent(h2))
    if axis is not None or f.ndim == 1:
        if given > 1:
            raise NotImplementedError
        return _derivative(f, h0, 0 if axis is None else axis)
    if given == 1 and np.isscalar(h0):
        h1 = h2 = h0
    elif given != f.ndim:
        raise NotImplementedError
    if f.ndim == 2:
        return _derivative(f, h0, 0), _derivative(f, h1, 1)
    if f.ndim != 3:
        raise NotImplementedError
    return _derivative(f, h0, 0), _derivative(f, h1, 1), _derivative(f, h2, 2)


def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Any:
    if y.dtype not in _REALS or y.shape[axis] < 2:
        raise NotImplementedError
    steps = dx if x is None else _lying_along(x[1:] - x[:-1], axis, y.ndim)
    return (steps * (_part(y, axis, 1, None) + _part(y, axis, None, -1)) / 2.0).sum(axis)


def _widths(pad_width: Any, axis: Any, ndim: Any) -> Any:
    if isinstance(pad_width, int):
        return pad_width, pad_width
    if isinstance(pad_width[0], int):
        return pad_width
    if len(pad_width) != ndim:
        raise NotImplementedError
    return pad_width[axis]


def _margin(out: Any, axis: Any, mode: Any, width: Any, near: Any, far: Any) -> Any:
    """Return what lies beyond one end of the data. `near` and `far` are the data's ends."""
    if width + (mode == "reflect") > abs(far - near):
        raise NotImplementedError
    inward = 1 if near < far else -1
    if mode == "edge":
        start, stop = near, near + inward
    elif mode == "wrap":
        start, stop = far, far - inward * width
    else:
        start = near + inward * (mode == "reflect")
        stop = start + inward * width
    part = _part(out, axis, min(start, stop), max(start, stop))
    return (
        part if mode == "wrap" or stop - start == inward else part[_along(part, axis, _BACKWARDS)]
    )


def pad(
    array: Any, pad_width: Any, mode: Any = "constant", *, constant_values: Any = _ABSENT
) -> Any:
    is_constant, number = mode == "constant", 0 if _is_absent(constant_values) else constant_values
    if not array.size or not isinstance(number, (int, float)):
        raise NotImplementedError
    if not is_constant and not _is_absent(constant_values):
        raise NotImplementedError
    shape: Any = ()
    inside: Any = ()
    for axis, length in enumerate(array.shape):
        before, after = _widths(pad_width, axis, array.ndim)
        if min(before, after) < 0 or mode not in _MODES:
            raise NotImplementedError
        shape = shape + (before + length + after,)
        inside = inside + (slice(before, before + length),)
    out = np.empty(shape, array.dtype)
    out[inside] = array
    for axis, length in enumerate(array.shape):
        before, after = _widths(pad_width, axis, array.ndim)
        end = before + length
        if before:
            margin = number if is_constant else _margin(out, axis, mode, before, before, end)
            out[_along(out, axis, slice(before))] = margin
        if after:
            margin = number if is_constant else _margin(out, axis, mode, after, end, before)
            out[_along(out, axis, slice(end, None))] = margin
    return out


def meshgrid(x: Any, y: Any, z: Any = _ABSENT, /, *, indexing: Any = "xy") -> Any:
    if indexing not in ("xy", "ij"):
        raise NotImplementedError
    of_x, of_y = (1, 0) if indexing == "xy" else (0, 1)
    shape: Any = (len(y), len(x)) if indexing == "xy" else (len(x), len(y))
    if _is_absent(z):
        return _spread(x, of_x, shape), _spread(y, of_y, shape)
    shape = shape + (len(z),)
    return _spread(x, of_x, shape), _spread(y, of_y, shape), _spread(z, 2, shape)


def _spread(vector: Any, axis: Any, shape: Any) -> Any:
    return np.broadcast_to(_lying_along(vector, axis, len(shape)), shape).copy()


def append(arr: Any, values: Any, axis: Any = None) -> Any:
    if axis is None and (arr.ndim != 1 or values.ndim != 1):
        raise NotImplementedError
    return np.concatenate((arr, values), axis=0 if axis is None else axis)


def _diagonals(m: Any, k: Any) -> Any:
    """Return numbers for the rows and the columns that are equal on the diagonal `k`."""
    rows, columns = m.shape
    if not isinstance(k, int):
        raise NotImplementedError
    return np.arange(rows)[:, None], np.arange(-k, columns - k)


def triu(m: Any, k: Any = 0) -> Any:
    row, column = _diagonals(m, k)
    return m & (row <= column) if m.dtype == bool else np.where(row <= column, m, 0)


def tril(m: Any, k: Any = 0) -> Any:
    row, column = _diagonals(m, k)
    return m & (row >= column) if m.dtype == bool else np.where(row >= column, m, 0)


def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    if a.dtype not in _REALS or not (isinstance(b, (int, float)) or b.dtype in _REALS):
        raise NotImplementedError
    if not (isinstance(rtol, float) and isinstance(atol, (int, float)) and rtol + atol < np.inf):
        raise NotImplementedError
    # An infinite `b` is kept out of the arithmetic, since NumPy does not warn of it here.
    if isinstance(b, (int, float)):
        is_finite = abs(b) < np.inf
        close = (abs(a - b) <= atol + rtol * abs(b * 1.0)) if is_finite else a == b
    else:
        is_finite = np.isfinite(b)
        finite = np.where(is_finite, b, 0)
        close = (abs(a - finite) <= atol + rtol * abs(finite)) & is_finite
    close = close | (a == b * 1.0 if isinstance(b, int) else a == b)
    return close | (np.isnan(a) & np.isnan(b)) if equal_nan else close


def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: Any = False) -> Any:
    return True if isclose(a, b, rtol, atol, equal_nan).all() else False


def nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if x.dtype not in _REALS:
        raise NotImplementedError
    largest = _LARGEST_SINGLE if x.dtype == np.float32 else _LARGEST_DOUBLE
    above, below = largest if posinf is None else posinf, -largest if neginf is None else neginf
    for number in (nan, above, below):
        if not isinstance(number, (int, float)):
            raise NotImplementedError
    ends = np.where(x == np.inf, float(above), np.where(x == -np.inf, float(below), x))
    return np.where(np.isnan(x), float(nan), ends)


def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if not len(condlist) or len(condlist) != len(choicelist):
        raise NotImplementedError
    out = default
    for i in range(len(condlist) - 1, -1, -1):
        out = np.where(condlist[i], choicelist[i], out)
    # Promotion by pairs is NumPy's only if all the arrays have the result's dtype.
    for condition, choice in zip(condlist, choicelist):
        if condition.dtype != bool or (not np.isscalar(choice) and choice.dtype != out.dtype):
            raise NotImplementedError
        if out.dtype not in _REALS or (
            np.isscalar(choice) and not isinstance(choice, (int, float))
        ):
            raise NotImplementedError
    if not isinstance(default, (int, float)) and default.dtype != out.dtype:
        raise NotImplementedError
    return out


def polyval(p: Any, x: Any) -> Any:
    if x.dtype not in _REALS:
        raise NotImplementedError
    y, coefficients = np.zeros_like(x), np.asarray(p)
    for coefficient in coefficients:
        y = y * x + coefficient
    return y


def ptp(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return a.max(axis, keepdims=keepdims) - a.min(axis, keepdims=keepdims)


def sinc(x: Any) -> Any:
    if x.dtype not in _REALS:
        raise NotImplementedError
    angle = np.pi * x
    angle = np.where(angle == 0, 1e-20, angle)
    return np.sin(angle) / angle


def total(terms: Any, /, start: Any = 0) -> Any:
    """Python's `sum`, which has a rule of its own for the numbers at the front."""
    if not terms[0].ndim:
        raise NotImplementedError
    for term in terms:
        start = start + term
    return start


def outer(a: Any, b: Any) -> Any:
    if a.ndim != 1 or b.ndim != 1:
        raise NotImplementedError
    return a[:, None] * b[None, :]


def round_(a: Any, decimals: Any = 0) -> Any:
    if decimals != 0 or a.dtype not in _REALS:
        raise NotImplementedError
    return np.rint(a)


def real(val: Any) -> Any:
    return val.real


def imag(val: Any) -> Any:
    return val.imag


def angle(z: Any, deg: Any = False) -> Any:
    return parts._angle(z) * (180 / np.pi) if deg else parts._angle(z)


def conj(a: Any) -> Any:
    """The method, unlike the function, returns a real array itself."""
    if a.dtype not in (np.complex64, np.complex128):
        raise NotImplementedError
    return np.conjugate(a)


def leaky_relu(x: Any, negative_slope: Any = 0.01) -> Any:
    return parametrised._leaky_relu(x, float(negative_slope * 1.0))


def elu(x: Any, alpha: Any = 1.0) -> Any:
    return parametrised._elu(x, float(alpha * 1.0))


def gelu(x: Any, approximate: Any = "none") -> Any:
    if approximate not in ("none", "tanh"):
        raise NotImplementedError
    return parametrised._gelu(x) if approximate == "none" else parametrised._gelu_tanh(x)


OF_NUMPY = (
    allclose, append, diff, gradient, isclose, meshgrid, nan_to_num, outer, pad, polyval, ptp,
    select, sinc, trapezoid, tril, triu,
)  # fmt: skip
# The others give NumPy's layout only for arrays in C order.
FOR_ANY_LAYOUT = (allclose, diff, elu, gelu, leaky_relu, outer, ptp, round_)
