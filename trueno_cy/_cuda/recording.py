"""Notes what a call allocates and launches, so that a plan can repeat it on other arrays.

Whatever a recording cannot account for spoils it, and the call then goes on taking its slow path.
"""

import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from trueno_cy._cuda.view import Pointer


class Number(NamedTuple):
    """An operand that travels with the launch, and that a plan may take anew from each call.

    It stands for the argument at `position` in a call of `function`, whose only check of it is that
    it fits the dtype. A plan never takes a negative integer so.
    """

    value: np.generic
    function: str = ""
    position: int = -1

    @property
    def ndim(self) -> int:
        return 0

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.value.dtype


class Launch(NamedTuple):
    function: Any
    grid: tuple[int, ...]
    block: tuple[int, ...]
    parameters: bytes
    pointers: list[tuple[int, int, int]]  # a place in the parameters, a base, and an offset from it
    numbers: list[tuple[int, int, np.dtype[Any]]]  # a place, which of the call's numbers, a dtype


class Recording:
    """The bases of pointers are the call's arrays, and then the blocks that it allocates."""

    def __init__(self, name: str, arrays: Sequence[Any], positions: Sequence[int]) -> None:
        self.name, self.arrays, self.positions = name, arrays, positions
        self.spans = [(view.pointer, view.extent) for view in (x._view for x in arrays)]
        self.blocks: list[int] = []  # their sizes
        self.launches: list[Launch] = []
        self.constants: list[Any] = []
        self.is_spoiled = False

    def base_of(self, address: int) -> tuple[int, int] | None:
        for base in reversed(range(len(self.spans))):
            origin, extent = self.spans[base]
            if extent.start <= address < extent.stop:
                return base, int(address - origin)
        return None

    def note_block(self, address: int, nbytes: int) -> None:
        extent, first = range(address, address + max(nbytes, 1)), len(self.arrays)
        known = [origin for origin, _ in self.spans[first:]]
        if address not in known:
            known.append(address)
            self.spans.append((address, extent))
            self.blocks.append(nbytes)
        index = known.index(address)  # a block that is back from the pool is one base
        self.blocks[index] = max(self.blocks[index], nbytes)
        for base, (origin, other) in enumerate(self.spans[first:], first):
            if other.start < extent.stop and extent.start < other.stop:  # it has been freed
                self.spans[base] = origin, range(0)
        self.spans[first + index] = address, extent

    def _is_argument(self, number: Number) -> bool:
        return number.function == self.name and number.position in self.positions

    def note_launch(self, launch: Launch, fields: Iterator[tuple[int, Any]]) -> None:
        """`fields` has each value among the parameters, after its place."""
        for place, value in fields:
            if type(value) is Pointer and (found := self.base_of(value)) is not None:
                launch.pointers.append((place, *found))
            elif type(value) is Pointer:
                self.is_spoiled |= not any(int(value) in x._view.extent for x in self.constants)
            elif type(value) is int:  # an address that has lost its type?
                self.is_spoiled |= self.base_of(value) is not None
            elif type(value) is Number and self._is_argument(value):
                launch.numbers.append((place, self.positions.index(value.position), value.dtype))
        self.launches.append(launch)


class _Current(threading.local):
    recording: Recording | None = None


current = _Current()


def note_block(address: int, nbytes: int) -> None:
    if current.recording is not None:
        current.recording.note_block(address, nbytes)


def note_constant(array: Any) -> None:
    """Let the plan keep a device array that is no argument, and never changes."""
    if current.recording is not None:
        current.recording.constants.append(array)


def spoil() -> None:
    """Note that the call does what a plan cannot repeat, such as a transfer or a wait."""
    if current.recording is not None:
        current.recording.is_spoiled = True
