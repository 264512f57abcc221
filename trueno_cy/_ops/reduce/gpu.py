"""Launches the reductions and the softmax family (`reduce.cu` and `reduce_rows.cu`)."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from trueno_cy._array.dtypes import KERNEL_DTYPES
from trueno_cy._array.layout import may_write_into
from trueno_cy._cuda import driver
from trueno_cy._cuda.array import DeviceArray, compact, empty, to_device, write_out
from trueno_cy._cuda.compiler import source_of
from trueno_cy._cuda.launch import THREADS, Kernel, ceil_div
from trueno_cy._cuda.memory import Block
from trueno_cy._dispatch.validation import Shape
from trueno_cy._ops.reduce.driver import Form, ReductionKernel
from trueno_cy._ops.reduce.gpu_tiling import Source, Tiling, fields_of, most_threads, place_of
from trueno_cy._ops.reduce.order_of_sums import RUN, STEP_BYTES, lanes_for, power_of_two_from
from trueno_cy._ops.reduce.table import REDUCERS, Reducer, kernel_for

# The stages of each kernel, in order. One that it may well repeat stands twice, so that the
# repeat is spread over the GPU too. The kernels of a group share a module.
_ANY_DTYPE = (
    {"sum": "sum", "prod": "product", "dot": "dot"},
    {name: name for name in ("min", "max", "minmax", "argmin", "argmax")},
)
_REAL_ONLY = (
    {"mean": "sum", "nansum": "nansum", "nanmean": "nansum"},
    {
        "nanmin": "nanmin",
        "nanmax": "nanmax",
        "nanargmin": "nanargmin nanmax",
        "nanargmax": "nanargmax nanmax",
    },
    {
        "var": "sum moments moments",
        "std": "sum moments moments",
        "zscore": "sum moments moments affine",
    },
    {
        "nanvar": "nansum nanmoments nanmoments",
        "nanstd": "nansum nanmoments nanmoments",
        "nanzscore": "nansum nanmoments nanmoments affine",
    },
    {"norm_1": "magnitudes magnitudes", "norm_2": "squares squares", "norm_inf": "peak"},
    {
        "normalize_1": "magnitudes magnitudes affine",
        "normalize_2": "squares squares affine",
        "normalize_inf": "peak affine",
        "minmax_normalize": "minmax affine",
    },
    {
        "logsumexp": "max exponentials",
        "softmax": "largest stored_exponentials rescale",
        "log_softmax": "largest exact_exponentials affine",
    },
)
_GROUPS = {name: group for group in (*_ANY_DTYPE, *_REAL_ONLY) for name in group}
# Those with kernels for contiguous rows of reals. The last group holds a row for all its stages.
_OF_ROWS = (
    ("sum", "mean", "dot", "min", "max", "argmin", "argmax"),
    ("var", "std", "norm_2"),
    ("softmax", "log_softmax"),
)
_ROW_GROUPS = {name: group for group in _OF_ROWS for name in group}
_WARP = 32
# Bools are staged as 0 and 1, and a GPU gains nothing from stopping early.
_ON_BOOLS = {"any": "max", "all": "min", "first_true": "argmax", "first_false": "argmin"}

_WHOLE, _SPLIT, _JOIN, _JOIN_AND_FINISH = range(4)
_FIELDS, _PROGRESS_BYTES = 3, 96
_BLOCKS_PER_MULTIPROCESSOR = 8
_BOOL, _INT32 = np.dtype(bool), np.dtype(np.int32)


def _stages_of(name: str, dtype: np.dtype[Any]) -> list[str]:
    """A plain sum of reals is redone on scaled terms if it overflows."""
    stages = _GROUPS[name][name]
    may_overflow = dtype.kind == "f" and stages in ("sum", "nansum", "dot")
    return [stages, f"scaled_{stages}"] if may_overflow else stages.split()


def _listed_stages(name: str, dtype: np.dtype[Any]) -> str:
    listed = ", ".join(f"{step}_stage" for step in dict.fromkeys(_stages_of(name, dtype)))
    return f"{int('arg' in name)}, {listed}"


@functools.cache
def kernel_of(name: str, dtype: np.dtype[Any], converts: bool) -> Kernel:
    lines = [f"REDUCTION({each}, {_listed_stages(each, dtype)})" for each in _GROUPS[name]]
    macros = {"CONVERTS": 1} if converts else {}
    return Kernel(source_of("reduce.cu", lines, dtype, **macros), f"reduce_{name}")


class _Form(NamedTuple):
    """The template arguments and launch bounds of a kernel for rows."""

    lanes: int  # of a thread
    held_steps: int  # none if each stage reads the row
    threads: int
    blocks: int  # of a multiprocessor


def _row_forms(name: str, dtype: np.dtype[Any]) -> dict[str, _Form]:
    pack, is_single = 16 // dtype.itemsize, dtype.itemsize == 4
    if name not in _OF_ROWS[-1]:
        return {"any": _Form(pack, 0, THREADS, 2 + 2 * is_single)}
    return {
        "short": _Form(pack, RUN // pack, THREADS, 1 + 2 * is_single),
        "long": _Form(1, RUN, THREADS << is_single, 1 + is_single),
    }


@functools.cache
def _row_kernel(name: str, form: str, dtype: np.dtype[Any]) -> Kernel:
    lines = [
        f"ROWS({each}, {kind}, {', '.join(map(str, fields))}, {_listed_stages(each, dtype)})"
        for each in _ROW_GROUPS[name]
        for kind, fields in _row_forms(each, dtype).items()
    ]
    return Kernel(source_of("reduce_rows.cu", lines, dtype), f"{name}_of_{form}_rows")


def all_kernels() -> Iterator[Kernel]:
    """Converting changes only the staging, which all kernels of a dtype share."""
    for dtype in (np.dtype(name) for name in KERNEL_DTYPES if name != "bool"):
        yield kernel_of("sum", dtype, True)
        for group in _ANY_DTYPE + _REAL_ONLY * (dtype.kind == "f"):
            yield from (kernel_of(name, dtype, False) for name in group)
        for name in _ROW_GROUPS if dtype.kind == "f" else ():
            yield from (_row_kernel(name, form, dtype) for form in _row_forms(name, dtype))


def _tiling(shape: tuple[int, int, int], dtype: np.dtype[Any], arrays: int) -> tuple[Tiling, int]:
    """Return the tiling, which cannot change a result, and the lanes, which are the CPU's."""
    _, length, width = shape
    threads, step = most_threads(dtype) // arrays, STEP_BYTES // dtype.itemsize
    all_lanes = lanes_for(length, width, dtype.itemsize)
    lanes = min(all_lanes, power_of_two_from(ceil_div(length, RUN)))
    room = threads // (lanes * min(width, step))
    runs = min(power_of_two_from(ceil_div(length, RUN * lanes)), 1 << (room.bit_length() - 1))
    return Tiling.of(shape, threads, runs, lanes, min(width, threads // (runs * lanes))), all_lanes


class _Rows(NamedTuple):
    """The launches of `reduce_rows.cu` for one call."""

    kernel: Kernel
    job: tuple[Any, ...]  # up to the length of the rows
    team: int
    runs: int
    is_held: bool

    @classmethod
    def of(
        cls, name: str, dtype: np.dtype[Any], shape: Shape, sources: Sequence[Source | None]
    ) -> "_Rows | None":
        rows, length, width = shape
        if name not in _ROW_GROUPS or dtype.kind != "f" or width > 1 or length <= RUN:
            return None
        arrays = [
            (0, 0) if x is None else (x.array._view.pointer, x.row_stride(length)) for x in sources
        ]
        if any(None in fields for fields in arrays) or any(
            x and x.array.dtype != dtype for x in sources
        ):
            return None
        lanes = lanes_for(length, width, dtype.itemsize)
        runs = power_of_two_from(ceil_div(length, RUN * lanes))
        for form, (own_lanes, steps, threads, _) in _row_forms(name, dtype).items():
            team = lanes // own_lanes
            if not steps or length <= steps * lanes * (threads // team if steps == RUN else 1):
                job = (*arrays[0], *arrays[1], rows, length)
                return cls(_row_kernel(name, form, dtype), job, team, runs, bool(steps))
        return None

    def launch(self, runs: int, segments: int, *rest: Any) -> None:
        """Each row, or each of its segments, has this many runs."""
        teams = runs if self.is_held else min(runs, THREADS // self.team)
        threads = teams * self.team if teams * self.team > _WARP else THREADS
        blocks = ceil_div(self.job[-2] * teams * self.team, threads)
        self.kernel.launch((blocks, segments), threads, *self.job, teams, runs // teams, *rest)


def _launch(
    name: str,
    dtype: np.dtype[Any],
    shape: tuple[int, int, int],
    sources: Sequence[Source | None],
    outputs: tuple[Any, ...],
) -> None:
    """`sources` are x and the second array, and `outputs` the fields of an `Outputs`."""
    tiling, lanes = _tiling(shape, dtype, 2 if name == "dot" else 1)
    enough = _BLOCKS_PER_MULTIPROCESSOR * driver.device().multiprocessors
    segment = power_of_two_from(ceil_div(tiling.chunks, max(1, enough // tiling.tiles)))
    segments = ceil_div(tiling.chunks, segment)
    rows = _Rows.of(name, dtype, shape, sources)
    if rows and (segments == 1 or rows.is_held or rows.runs * rows.team <= THREADS):
        rows.launch(rows.runs, 1, *outputs, 0, 0)
        return

    converts = any(x.array.dtype != dtype or not x.is_compact for x in sources if x)
    kernel = kernel_of(name, dtype, converts)
    job = (*tiling, lanes, *fields_of(sources[0]), *fields_of(sources[1]), *outputs)
    if segments == 1:
        kernel.launch(tiling.tiles, tiling.threads, *job, 1, segment, 0, 0, _WHOLE, True)
        return

    state_bytes = _FIELDS * dtype.itemsize * tiling.lanes * tiling.columns
    partials = Block(tiling.tiles * segments * state_bytes)
    saved = Block(tiling.items * tiling.width * _PROGRESS_BYTES)
    job += (segments, segment, partials.pointer, saved.pointer)
    rounds = len(_stages_of(name, dtype))
    for index in range(rounds):
        if rows:
            resumed = saved.pointer if index else 0
            rows.launch(segment * tiling.runs, segments, *outputs, partials.pointer, resumed)
        else:
            kernel.launch((tiling.tiles, segments), tiling.threads, *job, _SPLIT, index == 0)
        join = _JOIN if index + 1 < rounds else _JOIN_AND_FINISH
        kernel.launch(tiling.tiles, tiling.threads, *job, join, index == 0)


def _reduce(
    reduction_kernel: ReductionKernel,
    x: DeviceArray,
    y: DeviceArray | None,
    axes: Sequence[int],
    ddof: float,
    out: DeviceArray | None,
    degenerate: DeviceArray | None,
) -> list[DeviceArray]:
    """Return the results with the reduced axes kept. Only one of x's shape may go to `out`."""
    order = x._view.order
    first = next((i for i, axis in enumerate(order) if axis in axes and x.shape[axis] > 1), x.ndim)
    faster, slower = ([a for a in part if a not in axes] for part in (order[:first], order[first:]))
    # An index counts in C order.
    walked = (
        sorted(axes)[::-1]
        if reduction_kernel.form == Form.INDEX
        else [a for a in order if a in axes]
    )
    staged = [*faster, *walked, *slower]
    items, length, width = (
        math.prod(x.shape[a] for a in part) for part in (slower, walked, faster)
    )

    name = _ON_BOOLS.get(reduction_kernel.name, reduction_kernel.name)
    dtype = _INT32 if reduction_kernel.kernel.itemsize < 4 else reduction_kernel.kernel
    if reduction_kernel.kernel == _BOOL:
        x = x.astype(_BOOL, copy=False)
    source, second = Source.of(x, staged), y
    fields: list[DeviceArray | None] = [None, None]
    if reduction_kernel.form == Form.MAPPED:
        fits = out is not None and out.dtype == dtype and out._view.is_compact(staged)
        in_place = fits and out is not None and may_write_into(out._view, (source.array._view,))
        second = out if out is not None and in_place else empty(x.shape, dtype, staged)
        results = [second]
    else:
        shape = tuple(1 if axis in axes else n for axis, n in enumerate(x.shape))
        results = [
            empty(shape, reduction_kernel.result, order)
            for _ in range(1 + (reduction_kernel.form == Form.PAIR))
        ]
        first_field = int(reduction_kernel.form == Form.INDEX)
        fields[first_field : first_field + len(results)] = results
    sources = source, None if second is None else Source.of(second, staged)
    outputs = *place_of(fields[0]), *place_of(fields[1]), place_of(degenerate)[0], float(ddof)
    _launch(name, dtype, (items, length, width), sources, outputs)
    if out is not None and results[0] is out:
        return results
    # NumPy lays indices out in C order, and all else like the input.
    layout = None if reduction_kernel.form == Form.INDEX else order
    return [compact(result, layout, reduction_kernel.result) for result in results]


def range_of(array: DeviceArray) -> tuple[int, int]:
    """Bring the least and the greatest of some integers to the host, for a check."""
    reduction_kernel: Any = kernel_for(REDUCERS["minmax"], array.dtype)
    lowest, highest = _reduce(reduction_kernel, array, None, range(array.ndim), 0, None, None)
    return int(lowest), int(highest)


def run(
    reducer: Reducer,
    reduction_kernel: ReductionKernel,
    x: Any,
    y: Any,
    axes: Sequence[int],
    keepdims: bool,
    ddof: float,
    out: Any,
) -> tuple[Any, bool]:
    """Like `ReductionKernel.run`, for checked arguments, all on the device or all on the host.

    Finding out whether a result was degenerate waits for the GPU.
    """
    on_device = isinstance(x, DeviceArray)
    flag = empty((), _INT32) if reducer.fails_without_numbers or not on_device else None
    if flag is not None:
        flag[...] = 0
    second = None if y is None else to_device(y)
    out = out if on_device else None
    results = _reduce(reduction_kernel, to_device(x), second, axes, ddof, out, flag)
    if not keepdims and reduction_kernel.form != Form.MAPPED:
        key = tuple(0 if axis in axes else slice(None) for axis in range(x.ndim))
        results = [result[key] for result in results]
    written = tuple(write_out(result, out, on_device) for result in results)
    return written if reduction_kernel.form == Form.PAIR else written[0], bool(flag)
