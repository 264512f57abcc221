"""A record of every call's result, to compare with another run's."""

from __future__ import annotations

import contextlib
import copy
import math
from collections.abc import Iterator
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from trueno_cy._dispatch.dispatcher import Operation
from trueno_cy._dispatch.listeners import Listener, source_line
from trueno_cy._dispatch.validation import flag, real_scalar
from trueno_cy._text import counted, source_at
from trueno_cy.errors import InvalidInputError, TruenoError
from trueno_cy.profiling import _listening, _outputs, _report, _trace_file
from trueno_cy.profiling._checks import amount, integer
from trueno_cy.profiling._checksums import DivergenceInfo
from trueno_cy.profiling._divergence import first_divergence
from trueno_cy.profiling._files import FilePath
from trueno_cy.profiling._lock import lock
from trueno_cy.profiling._trace_file import Calls, Site

MAX_BYTES = 1 << 30
_ARRAY_BYTES = 256  # what a kept output costs beyond its elements


class TraceFullError(TruenoError, MemoryError):
    """A trace cannot keep another output within its ``max_bytes``.

    Examples
    --------
    >>> with tc.trace(keep=True, max_bytes=100):
    ...     y = tc.exp(np.ones(1000))
    Traceback (most recent call last):
    trueno_cy.profiling.TraceFullError: ...
    """


class TracedCall(NamedTuple):
    """One call of a trace. The parameters are attributes too.

    Parameters
    ----------
    name : str
        The function.
    filename, lineno
        Where the call is.
    shape, dtype
        Those of its first output.
    checksum : int
        The hash of its outputs.
    outputs : tuple or None
        Copies of the outputs, if they were kept.

    Examples
    --------
    >>> with tc.trace(keep=True) as calls:
    ...     y = tc.sqrt([1.0, 4.0])
    >>> calls[0].name, calls[0].shape, calls[0].outputs[0].tolist()
    ('sqrt', (2,), [1.0, 2.0])
    """

    name: str
    filename: str
    lineno: int
    shape: tuple[int, ...]
    dtype: str
    checksum: int
    outputs: tuple[NDArray[Any], ...] | None


class Trace:
    """The calls of one run, from `trace` or `load`: a sequence of `TracedCall`.

    Examples
    --------
    >>> with tc.trace() as reference:
    ...     y = tc.sqrt([1.0, 4.0])
    >>> with tc.use_backend("scalar"), tc.trace() as other:
    ...     y = tc.sqrt([1.0, 4.0])
    >>> len(other), other.find_divergence(reference)
    (1, None)
    """

    def __init__(self) -> None:
        self._calls = Calls(_report.machine())

    @property
    def machine(self) -> dict[str, Any]:
        """The library's version, the CPU, the backend and the threads when the trace began."""
        return dict(self._calls.machine)

    def __len__(self) -> int:
        return len(self._calls)

    @overload
    def __getitem__(self, position: int) -> TracedCall: ...
    @overload
    def __getitem__(self, position: slice) -> list[TracedCall]: ...
    def __getitem__(self, position: int | slice) -> TracedCall | list[TracedCall]:
        if isinstance(position, slice):
            return [self[i] for i in range(len(self))[position]]
        if not -len(self) <= (position := integer("a trace's index", position)) < len(self):
            raise IndexError(f"there is no call {position} in a trace of {len(self):,}")
        position %= len(self)
        name, filename, lineno, _, forms = self._calls.site(position)
        dtype, shape = forms[0] if forms else ("", ())
        checksum, outputs = self._calls.checksums[position], self._calls.kept.get(position)
        return TracedCall(name, filename, lineno, shape, dtype, checksum, outputs)

    def __iter__(self) -> Iterator[TracedCall]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<Trace of {counted(len(self), 'call')}, {len(self._calls.kept):,} kept>"

    def _so_far(self) -> Calls:
        """Return the calls in a form that other threads do not add to."""
        with lock:
            return Calls(*map(copy.copy, vars(self._calls).values()))

    def find_divergence(
        self, reference: Trace, rtol: float = 0, atol: float = 0
    ) -> DivergenceInfo | None:
        """Return the first call that differs from the reference's, or None.

        A missing or extra call differs, and so does another shape or dtype. Values must have the
        same bits, NaNs aside. With a tolerance, which needs kept outputs in both traces, they must
        be within ``atol + rtol * abs(expected)``.

        Parameters
        ----------
        reference : Trace
            The trace with the expected results.
        rtol, atol : float, optional
            The relative and the absolute tolerance.
        """
        if not isinstance(reference, Trace):
            raise TypeError(f"reference must be a Trace, got {type(reference).__name__}")
        tolerances = {"rtol": rtol, "atol": atol}
        for name, value in tolerances.items():
            tolerances[name] = real_scalar("find_divergence", name, value)
            if not 0 <= tolerances[name] < math.inf:
                raise InvalidInputError(f"{name} must be finite and at least 0, got {value}")
        return first_divergence(self._so_far(), reference._so_far(), **tolerances)

    def save(self, path: FilePath) -> None:
        """Write the trace to a file. If that fails, any earlier file stays as it was.

        Parameters
        ----------
        path : str or path
            The file to write.
        """
        _trace_file.write(path, self._so_far())

    @classmethod
    def load(cls, path: FilePath, *, max_bytes: int = MAX_BYTES) -> Trace:
        """Read a saved trace.

        Raises `InvalidInputError`, with the cause, for any file that is not a whole trace.

        Parameters
        ----------
        path : str or path
            The file to read.
        max_bytes : int, optional
            The most that its calls, and its kept outputs, may each take.
        """
        loaded = cls()
        loaded._calls = _trace_file.read(path, amount("max_bytes", max_bytes))
        return loaded


class _Tracer(Listener):
    def __init__(self, keep: bool, max_bytes: int) -> None:
        self.trace = Trace()
        self._keep, self._max_bytes, self._kept_bytes = keep, max_bytes, 0
        self._site_numbers: dict[Any, int] = {}

    def called(self, operation: Operation, result: Any) -> None:
        parts = list(_outputs.parts_of(result))
        forms, arrays = tuple(form for form, _ in parts), [array for _, array in parts]
        key = operation.__name__, *source_line(), forms
        checksum, calls = _outputs.checksum_of(arrays), self.trace._calls
        with lock:
            if key not in self._site_numbers:
                self._site_numbers[key] = len(calls.sites)
                calls.sites.append(Site(*key[:3], source_at(*key[1:3]), forms))
            calls.site_numbers.append(self._site_numbers[key])
            calls.checksums.append(checksum)
            if self._keep:
                self._reserve(calls.site(-1))
                calls.kept[len(calls) - 1] = tuple(map(_frozen_copy, forms, arrays))

    def _reserve(self, site: Site) -> None:
        needed = self._kept_bytes + sum(form.nbytes + _ARRAY_BYTES for form in site.forms)
        if needed > self._max_bytes:
            raise TraceFullError(
                f"keeping the output of {site.name} at {site.filename}:{site.lineno} would take "
                f"the trace to {needed:,} bytes, and max_bytes allows {self._max_bytes:,}: raise "
                "max_bytes, trace fewer calls, or use keep=False"
            )
        self._kept_bytes = needed


def _frozen_copy(form: _outputs.Form, array: NDArray[Any]) -> NDArray[Any]:
    kept = np.array(array, form.storage, order="C")
    kept.flags.writeable = False
    return kept


@contextlib.contextmanager
def trace(keep: bool = False, *, max_bytes: int = MAX_BYTES) -> Iterator[Trace]:
    """Give a ``with`` block a `Trace` of every trueno_cy call: its name, line, shape and hash.

    The hash covers the whole output, in C order, with all NaNs alike.

    Parameters
    ----------
    keep : bool, optional
        Whether the trace also holds a copy of each output.
    max_bytes : int, optional
        A call that would take the kept outputs past this size raises `TraceFullError`.

    Examples
    --------
    >>> with tc.trace() as calls:
    ...     y = tc.sum(tc.sqrt([1.0, 4.0]))
    >>> [call.name for call in calls]
    ['sqrt', 'sum']
    """
    tracer = _Tracer(flag("trace", "keep", keep), amount("max_bytes", max_bytes))
    with _listening.listening(tracer):
        yield tracer.trace
