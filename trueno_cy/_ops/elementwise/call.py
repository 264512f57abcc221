"""An elementwise call with everything that NumPy's ufuncs allow: subclasses, keywords, overlap."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trueno_cy._array import devices
from trueno_cy._array.layout import may_write_into
from trueno_cy._dispatch import error_log, validation
from trueno_cy._dispatch.fallback import NoKernel, Unsupported
from trueno_cy._dispatch.fork import fork
from trueno_cy._dispatch.operands import without_repeats
from trueno_cy._ops.elementwise import promotion
from trueno_cy._ops.elementwise.executor import Loop
from trueno_cy._ops.elementwise.table import Op
from trueno_cy.errors import InvalidInputError

KEYWORD_DEFAULTS = {
    "where": True,
    "casting": "same_kind",
    "order": "K",
    "dtype": None,
    "subok": True,
    "signature": None,
}
# Python's numbers adapt to the arrays beside them, but these kinds of dtype cannot hold them.
_WEAK: dict[type, str] = {int: "", float: "iu", complex: "iuf"}
_CHUNK = 1 << 16  # elements that pass through NumPy's iterator at a time
_OVERLAP_EFFORT: Any = 1000


@fork("run")
def run_loop(loop: Loop, out: Any, mask: Any, *inputs: Any) -> Any:
    """Return None if the loop cannot take these arrays as they are."""
    return loop.run(list(inputs), out, mask)


class UfuncCall:
    """Converts and checks the arguments when made; nothing is written before `run`."""

    def __init__(self, op: Op, inputs: Sequence[Any], out: Any, keywords: dict[str, Any]) -> None:
        self.op, self.name = op, op.public_name
        self.options = KEYWORD_DEFAULTS | keywords
        self.inputs = [x if type(x) in _WEAK else devices.as_array(x) for x in inputs]
        self.is_on_device = any(isinstance(x, devices.DeviceArrayBase) for x in (*inputs, out))
        if self.is_on_device and op.result == "bool":
            self.inputs = [_comparable(x, self.inputs) for x in self.inputs]
        self.where = self._mask(self.options["where"])
        shapes = dict(zip(op.arguments.split(), map(np.shape, self.inputs), strict=True))
        if self.where is not None:
            shapes["where"] = self.where.shape
        shape = validation.broadcast_shape(self.name, shapes)
        if out is not None:
            validation.check_out(self.name, out, shape, may_be_larger=True)
        self.out = None if out is None else devices.as_array(out)
        self.is_empty = 0 in (shape if out is None else out.shape)

    def _mask(self, where: Any) -> NDArray[np.bool_] | None:
        if where is True:
            return None
        if self.is_on_device:
            raise Unsupported("the where keyword")
        if isinstance(where, np.ndarray) and where.dtype != bool:
            raise TypeError(f"{self.name}: where must have dtype bool, got {where.dtype}")
        return np.asarray(where, dtype=bool)

    def run(self) -> Any:
        loop = self._loop()
        if self.out is not None:
            validation.check_cast_to_out(
                self.name, loop.result, self.out.dtype, self.options["casting"]
            )
        with error_log.noting(as_cast=True):
            arrays = [self._as_array(loop, position) for position in range(self.op.arity)]
        with np.errstate(all="ignore"):
            whole = self.where is None and self.options["order"] in ("K", "k", None)
            if self.is_on_device:
                if not whole:
                    raise Unsupported("the order keyword")
                return run_loop(loop, self.out, None, *arrays)
            # Rounding to a narrow result must come before any cast to a wider `out`.
            direct = self.out is None or loop.result in (loop.dtypes[-1], self.out.dtype)
            arrays = [self._apart_from_out(array) for array in arrays]
            result = run_loop(loop, self.out, None, *arrays) if direct and whole else None
            return self._run_in_chunks(loop, arrays) if result is None else result

    def _loop(self) -> Loop:
        kinds: Any = tuple(getattr(x, "dtype", type(x)) for x in self.inputs)
        dtype, signature, casting = (self.options[key] for key in ("dtype", "signature", "casting"))
        try:
            if dtype is None and signature is None and casting == "same_kind":
                loop = promotion.resolve(self.op, kinds)
            else:
                loop = promotion.resolve_as_asked(self.op, kinds, dtype, signature, casting)
        except TypeError:
            if not self.op.numpy_func:
                raise
            loop = None  # NumPy words its own refusals
        if self.op.has_exponent and promotion.needs_exponent_check(
            self.op, self._result_dtype(loop)
        ):
            self._check_exponents()
        if loop is None:
            raise NoKernel("no kernel for " + ", ".join(np.dtype(kind).name for kind in kinds))
        return loop

    def _result_dtype(self, loop: Loop | None) -> np.dtype[Any]:
        if loop is not None:
            return loop.result
        integers = all(devices.as_array(x).dtype.kind in "biu" for x in self.inputs)
        asked = self.options["dtype"] is not None or self.options["signature"] is not None
        return np.result_type(*self.inputs) if integers and not asked else np.dtype(object)

    def _lowest_exponent(self) -> Any:
        exponents: Any = self.inputs[1]
        if isinstance(self.inputs[1], devices.DeviceArrayBase):
            return int(exponents.min())
        if self.where is None:
            return np.min(exponents, initial=0)
        shape = validation.common_shape(np.shape(exponents), self.where.shape)
        return np.broadcast_to(exponents, shape).min(where=self.where, initial=0)

    def _check_exponents(self) -> None:
        if not self.is_empty and (lowest := self._lowest_exponent()) < 0:
            raise InvalidInputError(
                f"{self.name}: x2 holds {lowest}, but integers to negative integer powers are not "
                "allowed: cast x1 to a float dtype"
            )

    def _as_array(self, loop: Loop, position: int) -> Any:
        value, name = self.inputs[position], self.op.arguments.split()[position]
        if type(value) not in _WEAK:
            return value
        if loop.dtypes[position].kind in _WEAK[type(value)]:
            raise Unsupported(f"an unsafe cast of {name}, a Python {type(value).__name__}")
        if self.op.promotion == "shift" and name == "count":
            value &= 31
        dtype = loop.dtypes[position]
        if dtype.kind == "b":
            dtype = np.dtype(type(value))
        try:
            return np.asarray(value, dtype)
        except OverflowError:
            if loop.result.kind == "b" or self.op.promotion == "select":
                raise Unsupported(f"{name} is beyond the range of {dtype}") from None
            shown = value if value.bit_length() < 256 else f"of {value.bit_length()} bits"
            message = (
                f"{self.name}: {name}, the Python integer {shown}, is out of bounds for {dtype}"
            )
            raise OverflowError(message) from None

    def _apart_from_out(self, array: NDArray[Any]) -> NDArray[Any]:
        """Copy an input that writing the result could change before it is read."""
        out = self.out
        if out is None or may_write_into(out, (array,)):
            return array
        if not np.may_share_memory(array, out, max_work=_OVERLAP_EFFORT):
            return array  # interleaved, so the two can pass chunk by chunk
        return np.broadcast_to(without_repeats(array).copy(order="K"), array.shape)

    def _run_in_chunks(self, loop: Loop, arrays: list[NDArray[Any]]) -> NDArray[Any]:
        """Let NumPy's iterator handle masks, orders and rare casts, around the same kernels."""
        masks = [] if self.where is None else [self._apart_from_out(self.where)]
        if error_log.wanted_errors() and not masks:
            arrays = self._cast_in_advance(loop, arrays)
        iterator = np.nditer(  # type: ignore[call-overload]
            [*arrays, *masks, self.out],
            ["external_loop", "buffered", "zerosize_ok", "refs_ok"],
            [["readonly"]] * len(arrays)
            + [["readonly", "arraymask"]] * len(masks)
            + [["writeonly", "allocate", "no_subtype"] + ["writemasked"] * len(masks)],
            op_dtypes=[*loop.dtypes[:-1], *[np.dtype(bool)] * len(masks), loop.result],
            order=self.options["order"] or "K",
            casting="unsafe",
            buffersize=_CHUNK,
        )
        with iterator:
            result: NDArray[Any] = iterator.operands[-1]
            for *chunks, out in iterator:
                # A scalar stays one, since `power` has a kernel of its own for that.
                inputs = [
                    c if a.ndim else c[:1].reshape(()) for c, a in zip(chunks, arrays, strict=False)
                ]
                mask = chunks[-1] if masks else None
                values = run_loop(loop, None, mask, *inputs)
                _note_cast(values, loop.result, mask)
                np.copyto(out, values, where=True if mask is None else mask)
                _note_cast(out, result.dtype, mask)
        for array, dtype in zip(arrays, loop.dtypes, strict=False):
            if array is not self.out:
                _note_cast(array, dtype, None)
        return result

    def _cast_in_advance(self, loop: Loop, arrays: list[NDArray[Any]]) -> list[NDArray[Any]]:
        """Cast short vectors as NumPy does, whose warning then names the cast."""
        pairs = list(zip(arrays, loop.dtypes, strict=False))
        if any(x.dtype != dtype and (x.ndim > 1 or x.size > np.getbufsize()) for x, dtype in pairs):
            return arrays
        with error_log.noting(as_cast=True):
            return [x.astype(dtype, copy=False) for x, dtype in pairs]


def _comparable(value: Any, inputs: list[Any]) -> Any:
    """Give a Python int its own dtype if it is beyond the integers that it is compared with."""
    limits = [np.iinfo(x.dtype) for x in inputs if type(x) not in _WEAK and x.dtype.kind in "iu"]
    is_beyond = type(value) is int and any(not x.min <= value <= x.max for x in limits)
    return np.asarray(value) if is_beyond else value


def _note_cast(values: NDArray[Any], dtype: np.dtype[Any], mask: Any) -> None:
    """Note the errors of a cast that the iterator makes, and does not report."""
    if (
        values.dtype.kind not in "fc"
        or np.can_cast(values.dtype, dtype)
        or dtype.kind not in "iufc"
    ):
        return
    if error_log.wanted_errors():
        chosen = values if mask is None else np.broadcast_to(values, mask.shape)[mask]
        with error_log.noting():
            for chunk in np.nditer(chosen, ["external_loop", "buffered", "zerosize_ok"]):
                chunk.astype(dtype)  # type: ignore[attr-defined]


def finish(
    result: NDArray[Any], wrap: Callable[..., Any] | None, context: Any, as_scalar: bool
) -> Any:
    """Give the result its class, or make it a scalar."""
    if wrap is None:
        return result[()] if as_scalar else result
    # Older classes take fewer arguments, and NumPy still lets them.
    for arguments in ((context, as_scalar), (context,)):
        try:
            return wrap(result, *arguments)
        except TypeError:
            continue
    return wrap(result)
