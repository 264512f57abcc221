"""Which kernel serves which argument dtypes, and the dtype of the result."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from trueno_cy._array import fp_errors
from trueno_cy._dispatch.validation import NUMERIC_NEEDED, is_numeric, is_numeric_or_complex
from trueno_cy._ops.elementwise.executor import Loop
from trueno_cy._ops.elementwise.table import OPS, ROWS, WORD, Op

DType = np.dtype[Any]
# Python's own types stand for its numbers, which adapt to the arrays beside them.
Kinds = tuple[DType | type, ...]
# The dtype of the kernel and that of the result, if it differs from the kernel's own.
Choice = tuple[DType, DType | None]

_ROWS = {op.name: row for row, op in enumerate(ROWS)}
_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)

fp_errors.enter_rules(ROWS)


def numpy_func_of(op: Op) -> np.ufunc | None:
    # `np.clip` is a Python function, and its ufunc is private.
    module = np._core.umath if op.numpy_func == "clip" else np  # type: ignore[attr-defined]
    return getattr(module, op.numpy_func) if op.numpy_func else None


def _common_dtype(kinds: Kinds) -> DType:
    return np.result_type(*(kind() if isinstance(kind, type) else kind for kind in kinds))


def _is_numeric(kind: DType | type) -> bool:
    return is_numeric(np.dtype(kind))


def _refuse(op: Op, kinds: Kinds, accepted: Callable[[Any], bool], expected: str) -> None:
    for name, kind in zip(op.arguments.split(), kinds, strict=True):
        if not accepted(kind):
            raise TypeError(f"{op.public_name}: {name} has dtype {np.dtype(kind)}, but {expected}")


def _real_dtype(op: Op, kinds: Kinds) -> DType:
    _refuse(op, kinds, _is_numeric, NUMERIC_NEEDED)
    return _common_dtype(kinds)


def _as_numpy(op: Op, kinds: Kinds, **keywords: Any) -> Choice | None:
    *inputs, result = numpy_func_of(op).resolve_dtypes((*kinds, None), **keywords)  # type: ignore[union-attr]
    if op.promotion == "logical":
        return (result, None) if result.kind == "b" else None
    kernel = inputs[0]
    return (
        (kernel, None)
        if op.signature(kernel.name) == tuple(t.name for t in (*inputs, result))
        else None
    )


def _as_scipy(op: Op, kinds: Kinds) -> Choice:
    return _FLOAT32 if _real_dtype(op, kinds) == _FLOAT32 else _FLOAT64, None


def _real(op: Op, kinds: Kinds) -> Choice:
    common = _real_dtype(op, kinds)
    if common == np.float16 and "float16" not in op.dtypes:
        return _FLOAT32, common
    return common if common.kind == "f" else _FLOAT64, None


def _tuned(op: Op, kinds: Kinds) -> Choice:
    """The last argument is a parameter, which has no say in the dtype."""
    return _real(op, (*kinds[:-1], int))


def _common(op: Op, kinds: Kinds) -> Choice:
    common = _real_dtype(op, kinds)
    return (common, None) if common.kind in "iu" else _real(op, kinds)


def _angle(op: Op, kinds: Kinds) -> Choice:
    """NumPy takes the arctangent of the parts, and a real number has the Python int 0 for one."""
    dtype = np.dtype(kinds[0])
    return dtype if dtype.kind == "c" else np.arctan2.resolve_dtypes((int, dtype, None))[-1], None


def _select(op: Op, kinds: Kinds) -> Choice:
    return _common_dtype(kinds[1:]), None


def _word(op: Op, kinds: Kinds) -> Choice:
    deciding = kinds[:1] if op.promotion == "shift" else kinds
    names = {kind.name for kind in deciding if not isinstance(kind, type)}

    def accepted(kind: DType | type) -> bool:
        return bool(names) if kind is int else np.dtype(kind).name in WORD

    advice = "int32 or uint32 is needed: cast with .astype(np.int32) or .astype(np.uint32)"
    _refuse(op, kinds, accepted, advice)
    if len(names) > 1:
        raise TypeError(f"{op.name}: x1 and x2 mix int32 and uint32: cast one with .astype()")
    return np.dtype(names.pop()), None


_RULES: dict[str, Callable[[Op, Kinds], Choice | None]] = {
    "numpy": _as_numpy,
    "logical": _as_numpy,
    "scipy": _as_scipy,
    "real": _real,
    "tuned": _tuned,
    "common": _common,
    "select": _select,
    "word": _word,
    "shift": _word,
    "angle": _angle,
}


@functools.cache
def loop_of(op: Op, kernel: str, result: DType | None = None) -> Loop:
    dtypes = tuple(map(np.dtype, op.signature(kernel)))
    uniform = OPS[op.uniform] if op.uniform and kernel in OPS[op.uniform].dtypes else None
    row, result = _ROWS[op.name], dtypes[-1] if result is None else result
    return Loop(row, dtypes, result, op.cost_in(kernel), uniform and loop_of(uniform, kernel))


def needs_exponent_check(op: Op, dtype: DType) -> bool:
    return op.has_exponent and dtype.kind == "i"


def _loop_for(op: Op, kinds: Kinds, choice: Choice | None) -> Loop | None:
    can_read = all(is_numeric_or_complex(np.dtype(kind)) for kind in kinds)
    if choice is None or choice[0].name not in op.dtypes or not can_read:
        return None
    return loop_of(op, choice[0].name, choice[1])


@functools.lru_cache(maxsize=4096)
def _remembered(op: Op, kinds: Kinds, chars: tuple[str, ...]) -> Loop | None:
    return _loop_for(op, kinds, _RULES[op.promotion](op, kinds))


def resolve(op: Op, kinds: Kinds) -> Loop | None:
    """Return the loop for these dtypes, or None if NumPy must do the work."""
    # Where longdouble has 64 bits it equals float64, but has no kernel.
    return _remembered(op, kinds, tuple([getattr(kind, "char", "") for kind in kinds]))


def resolve_as_asked(op: Op, kinds: Kinds, dtype: Any, signature: Any, casting: Any) -> Loop | None:
    """Like `resolve`, under a ufunc's `dtype`, `signature` and `casting` keywords."""
    if dtype is not None and signature is not None:
        raise TypeError(f"{op.public_name}: give dtype or signature, not both")
    if dtype is not None:
        signature = (*[None] * op.arity, dtype)
    if op.numpy_func:
        # NumPy's resolve_dtypes crashes on a Python number under the strictest rules.
        strict = casting not in ("safe", "same_kind", "unsafe")
        if strict and any(isinstance(kind, type) for kind in kinds):
            return None
        asked = {} if signature is None else {"signature": signature}
        return _loop_for(op, kinds, _as_numpy(op, kinds, casting=casting, **asked))

    if isinstance(signature, str):
        signature = signature.replace("->", "")
    fixed = [np.dtype(entry) for entry in signature or () if entry is not None]
    loop = resolve(op, (fixed[0],) * op.arity if fixed else kinds)
    if loop is None or (fixed and (len(signature) != op.arity + 1 or fixed[-1] != loop.result)):
        raise TypeError(f"{op.public_name}: no kernel has the signature {signature!r}")
    for name, kind, wanted in zip(op.arguments.split(), kinds, loop.dtypes, strict=False):
        exempt = isinstance(kind, type) or (op.promotion == "shift" and name == "count")
        target = wanted if loop.result == loop.dtypes[-1] else loop.result
        if not exempt and not np.can_cast(kind, target, casting):
            raise TypeError(
                f"{op.public_name}: cannot cast {name} from {kind} to {target} under {casting!r}"
            )
    return loop
