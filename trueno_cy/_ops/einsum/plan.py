"""Breaks a contraction into those that `contract` does at once, with small temporaries."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.validation import Shape, cached_plan
from trueno_cy._ops.einsum.contraction import Equation, contract, view_of
from trueno_cy._ops.einsum.subscripts import LETTERS, equation, lengths_of
from trueno_cy._ops.elementwise import api as elementwise

Array = NDArray[Any]
Path = tuple[tuple[int, ...], ...]  # as from `numpy.einsum_path`

_TEMPORARY_BYTES = 8 << 20  # or a quarter of the largest array, if that is more
_UNLIMITED = ("greedy", 1 << 62)


class Tensor(NamedTuple):
    """An array with a label for each axis."""

    array: Array
    labels: str

    def simplified(self) -> "Tensor":
        """Drop the axes of length 1, and take the diagonal of those that share a label."""
        labels = "".join(x for x, n in zip(self.labels, self.array.shape, strict=True) if n != 1)
        return Tensor(self.array.squeeze(), labels).arranged(_among(labels, labels))

    def arranged(self, labels: str) -> "Tensor":
        if labels == self.labels:
            return self
        return Tensor(view_of(equation((self.labels,), labels), self.array), labels)

    def part(self, label: str, cut: slice) -> "Tensor":
        index: Any = (*(cut if x == label else slice(None) for x in self.labels), ...)
        return Tensor(self.array[index], self.labels).simplified()

    def in_memory_order(self) -> str:
        """Return the labels, the slowest first."""
        strides = dict(zip(self.labels, self.array.strides, strict=True))
        return "".join(sorted(strides, key=lambda label: -abs(strides[label])))


def _among(labels: Iterable[str], wanted: str, keep: bool = True) -> str:
    """Return each of the labels that is wanted once, or if not `keep`, each of the others."""
    return "".join(x for x in dict.fromkeys(labels) if (x in wanted) == keep)


@cached_plan
def path_for(whole: Equation, shapes: tuple[Shape, ...], optimize: Any = _UNLIMITED) -> Path:
    dummies = (np.broadcast_to(0.0, shape) for shape in shapes)
    choice = (
        list(optimize) if type(optimize) is tuple and optimize[0] == "einsum_path" else optimize
    )
    return tuple(map(tuple, np.einsum_path(str(whole), *dummies, optimize=choice)[0][1:]))


def _in_pairs(whole: Equation, shapes: tuple[Shape, ...]) -> Path:
    path = path_for(whole, shapes)
    # One step means that no order saves a multiplication.
    return path if len(path) > 1 else tuple((0, last) for last in range(len(shapes) - 1, 0, -1))


@cached_plan
def _steps(whole: Equation, path: Path) -> list[tuple[tuple[int, ...], str]]:
    """Return the places of each step's operands, and the labels of its result."""
    terms, steps = list(whole.inputs), []
    for places in path:
        taken = "".join(terms[place] for place in places)
        terms = [term for place, term in enumerate(terms) if place not in places]
        terms.append(_among(taken, whole.output + "".join(terms)))
        steps.append((places, terms[-1]))
    return steps


def evaluate(whole: Equation, operands: Sequence[Array], out: Array, path: Path | None) -> None:
    """Fill `out`, which has a dtype with kernels and lies apart. No operand is empty."""
    tensors = [Tensor(*pair).simplified() for pair in zip(operands, whole.inputs, strict=True)]
    largest = max(array.nbytes for array in (*operands, out))
    limit = max(_TEMPORARY_BYTES, largest // 4) // out.itemsize
    _Contraction(tensors, Tensor(out, whole.output).simplified(), limit, path).run()


class _Contraction:
    """Its tensors are simplified. A temporary should have at most `limit` elements."""

    def __init__(self, inputs: list[Tensor], out: Tensor, limit: int, path: Path | None = None):
        self.inputs, self.out, self.limit, self.path = inputs, out, limit, path
        self.equation = equation(tuple(x.labels for x in inputs), out.labels)
        self.arrays = [x.array for x in inputs]
        self.lengths = lengths_of(self.equation, [x.shape for x in self.arrays])

    def run(self) -> None:
        dtype = self.out.array.dtype
        if others := [x.labels for x in self.inputs if x.array.dtype != dtype]:
            if not self._ran_in_halves(others):
                cast = [Tensor(x.array.astype(dtype, copy=False), x.labels) for x in self.inputs]
                _Contraction(cast, self.out, self.limit, self.path).run()
        elif self.path is not None and len(self.path) > 1:
            self._follow(self.path)
        elif contract(self.equation, self.arrays, self.out.array) is not None:
            return
        elif len(self.inputs) == 1:
            raise Unsupported("a sum that no reduction takes")
        elif len(self.inputs) == 2:
            self._multiply()
        else:
            self._follow(_in_pairs(self.equation, tuple(x.shape for x in self.arrays)))

    def _size(self, labels: str) -> int:
        return math.prod(self.lengths[label] for label in labels)

    def _ran_in_halves(self, temporaries: Sequence[str], path: Path | None = None) -> bool:
        """If a temporary with one of these sets of labels is too large, halve it by a label."""
        largest = max(temporaries, key=self._size, default="")
        if self._size(largest) <= self.limit:
            return False
        # Halves of a sum need a second result, which must be small too.
        if self.out.array.size > self.limit:
            largest = _among(largest, self.out.labels) or self.out.labels
        label = max(largest, key=self.lengths.__getitem__)
        middle, is_summed = self.lengths[label] // 2, label not in self.out.labels
        second = Tensor(np.empty_like(self.out.array), self.out.labels) if is_summed else self.out
        for cut, out in ((slice(middle), self.out), (slice(middle, None), second)):
            halves = [x.part(label, cut) for x in self.inputs]
            _Contraction(halves, out.part(label, cut), self.limit, path or self.path).run()
        if is_summed:
            elementwise.add(self.out.array, second.array, out=self.out.array)
        return True

    def _contracted(self, inputs: list[Tensor], labels: str) -> Tensor:
        """Return a temporary, which is laid out for one matrix product to fill."""
        orders = [x.in_memory_order() for x in inputs]
        shared = _among(orders[0], orders[-1]) if len(inputs) > 1 else ""
        labels = _among(shared + "".join(orders), labels)
        array = np.empty([self.lengths[x] for x in labels], self.out.array.dtype)
        _Contraction(inputs, Tensor(array, labels), self.limit).run()
        return Tensor(array, labels)

    def _follow(self, path: Path) -> None:
        *steps, _ = _steps(self.equation, path)
        if self._ran_in_halves([labels for _, labels in steps], path):
            return
        tensors = self.inputs
        for places, labels in steps:
            result = self._contracted([tensors[place] for place in places], labels)
            tensors = [*(x for place, x in enumerate(tensors) if place not in places), result]
        _Contraction(tensors, self.out, self.limit).run()

    def _multiply(self) -> None:
        for place, (own, other) in enumerate((self.inputs, self.inputs[::-1])):
            if _among(own.labels, other.labels + self.out.labels, keep=False):
                self._follow(((place,), (0, 1)))
                return
        if self._ran_in_halves([x.labels for x in (*self.inputs, self.out)]):
            return
        if contract(self.equation, self.arrays, self.out.array, may_copy=True) is None:
            raise Unsupported("an out whose strides are odd numbers of bytes")


def _miniature(shape: Shape, strides: Shape, dtype: np.dtype[Any]) -> Array:
    """Return zeros with no axis longer than 2, whose axes have the same order in memory."""
    small = [min(length, 2) for length in shape]
    steps, extent = [0] * len(shape), dtype.itemsize
    for axis in sorted(range(len(shape)), key=lambda axis: (abs(strides[axis]), -axis)):
        if strides[axis]:
            steps[axis], extent = extent, extent * max(small[axis], 1)
    return np.ndarray(small, dtype, bytes(extent), 0, steps)


class Layout(NamedTuple):
    """What NumPy's result is like, which depends on the steps that NumPy takes."""

    order: list[int]  # of the axes, the slowest first
    is_scalar: bool

    def allocate(self, shape: Shape, dtype: np.dtype[Any]) -> Array:
        result = np.empty([shape[axis] for axis in self.order], dtype)
        return result.transpose([self.order.index(axis) for axis in range(len(shape))])


@cached_plan
def numpys_layout(whole: Equation, operands: tuple[Any, ...], path: Path | None) -> Layout:
    """Ask NumPy, with miniatures of operands of these shapes, strides and dtypes."""
    optimize: Any = ["einsum_path", *path] if path else False
    subscripts = str(whole)
    if path and len(path) > 1:
        # NumPy sorts an intermediate's labels by length, for which the letters must stand in.
        lengths = lengths_of(whole, [shape for shape, _, _ in operands])
        ranked = "".join(sorted(lengths, key=lambda label: (lengths[label], label)))
        subscripts = subscripts.translate(str.maketrans(ranked, LETTERS[: len(ranked)]))
    result = np.einsum(subscripts, *(_miniature(*x) for x in operands), optimize=optimize)
    order = sorted(range(result.ndim), key=lambda axis: -abs(result.strides[axis]))
    return Layout(order, np.isscalar(result))


def hashable(optimize: Any) -> Any:
    """Return the `optimize` of `einsum` as the key of a plan."""
    if type(optimize) in (list, tuple):
        return tuple(tuple(x) if type(x) is list else x for x in optimize)
    if type(optimize) not in (bool, str):
        raise Unsupported(f"optimize={optimize!r}")
    return optimize


@cached_plan
def short_plan(whole: Equation, operands: tuple[Any, ...], optimize: Any) -> Any:
    """Return each step's places and equation, the result's shape, and with `optimize` its layout.

    `operands` has their shapes, strides and one dtype. Return None if a temporary would be large.
    """
    shapes, itemsize = tuple(shape for shape, _, _ in operands), operands[0][2].itemsize
    lengths = lengths_of(whole, shapes)
    asked = None if optimize is False else path_for(whole, shapes, optimize)
    path = asked if asked and (len(asked) > 1 or len(shapes) < 3) else _in_pairs(whole, shapes)
    terms, steps = list(whole.inputs), []
    for places, labels in _steps(whole, path):
        taken = tuple(terms[place] for place in places)
        terms = [term for place, term in enumerate(terms) if place not in places]
        if terms and math.prod(map(lengths.__getitem__, labels)) * itemsize > _TEMPORARY_BYTES:
            return None
        steps.append((places, Equation(taken, labels if terms else whole.output)))
        terms.append(labels)
    shape = tuple(lengths[label] for label in whole.output)
    return steps, shape, asked and numpys_layout(whole, operands, asked)
