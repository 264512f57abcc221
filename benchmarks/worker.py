"""The inside of a library's process: it answers requests by calling methods of a `Worker`."""

import signal
import sys
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import accuracy
from benchmarks.cases import LIMIT, Array, M
from benchmarks.groups import load_groups
from benchmarks.libraries import LIBRARIES, Call, UnsupportedError
from benchmarks.limits import Probe
from benchmarks.timing import Repeat, best_seconds


class Worker:
    """Holds the calls of one case at a time."""

    def __init__(self) -> None:
        self.repeats: dict[str, Repeat] = {}

    def describe(self) -> dict[str, str]:
        return {}

    def time(self, budget: float) -> tuple[float, str]:
        """Return the best time per call, and the spelling that achieved it."""
        times = {name: best_seconds(repeat, budget) for name, repeat in self.repeats.items()}
        best, spelling = min((seconds, name) for name, seconds in times.items())
        # No noise makes up for such a gap, so later rounds need not wait for that spelling.
        self.repeats = {name: self.repeats[name] for name in times if times[name] < 3 * best}
        return best, spelling


class LimitWorker(Worker):
    def __init__(self, avx2: bool) -> None:
        super().__init__()
        self.probe = Probe(avx2)

    def load(self, input_bytes: Sequence[int], output_bytes: int) -> None:
        self.repeats = self.probe.of_memory(input_bytes, output_bytes)

    def load_arithmetic(self, multiply_adds: int, itemsize: int) -> None:
        self.repeats = self.probe.of_arithmetic(multiply_adds, itemsize)


class LibraryWorker(Worker):
    def __init__(self, name: str, avx2: bool) -> None:
        super().__init__()
        self.name = name
        self.library = LIBRARIES[name](avx2)
        self.groups = load_groups()

    def describe(self) -> dict[str, str]:
        return self.library.describe()

    def load(self, group: str, case: str) -> dict[str, Array]:
        """Prepare the case, and return a sample of each spelling's result."""
        self.repeats = {}
        self.calls: dict[str, Call] = {}
        self.case = next(each for each in self.groups[group].cases if each.name == case)
        self.operands = self.case.build_operands()
        refusal = UnsupportedError("no such function")
        for spelling in self.case.spellings_of(self.name):
            try:
                names = self.operands | self.case.programs_in(spelling)
                self.calls[spelling] = self.library.prepare(spelling, names)
            except UnsupportedError as error:
                refusal = error
        if not self.calls:
            raise refusal
        self.repeats = {spelling: call.repeat for spelling, call in self.calls.items()}
        return {spelling: accuracy.sample(call.once()) for spelling, call in self.calls.items()}

    def verify(self) -> tuple[accuracy.Verdict, list[int], int]:
        """Return the verdict on our one spelling, and the bytes of its inputs and its result."""
        (call,) = self.calls.values()
        if self.case.program:
            outputs = call.once()
            with threadpool_limits(1, "blas"):
                return accuracy.verify_program(self.case, outputs), [], 0
        result = np.asarray(call.once())
        input_bytes = [array.nbytes for array in self.operands.values()]
        # BLAS threads would spin on into our first turn, and they are no part of what is timed.
        with threadpool_limits(1, "blas"):
            return accuracy.verify(self.case, self.operands, result), input_bytes, result.nbytes


def _settle_allocator() -> None:
    # glibc raises its mmap and trim thresholds to fit the largest block freed, up to 32 MB. Going
    # there at once, as a long-running program would, makes a time independent of earlier cases.
    np.empty(31 * M, np.uint8)


def serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    _settle_allocator()
    worker: Worker | None = None
    while True:
        try:
            method, arguments = connection.recv()
        except EOFError:
            return
        reply: tuple[Any, str | None]
        try:
            if method == "start":
                name, avx2 = arguments
                worker = LimitWorker(avx2) if name == LIMIT else LibraryWorker(name, avx2)
                reply = worker.describe(), None
            else:
                reply = getattr(worker, method)(*arguments), None
        except UnsupportedError as error:
            reply = None, str(error)
        except Exception as error:  # shown beside the case; one failure must not end the benchmark
            reply = None, f"{type(error).__name__}: {error}"
        connection.send(reply)


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
