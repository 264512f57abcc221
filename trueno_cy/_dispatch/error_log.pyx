"""Each thread's log of floating-point errors, and the ways for Python code to add to it."""

import numpy as np

from trueno_cy._array.fp_errors import BITS

from trueno_cy._array.fp_errors cimport errors_acted_on, take_flags

cdef extern from *:
    """
    static _Thread_local int tc_error_log[16];
    """
    int tc_error_log[16]  # room for an ErrorLog, which Cython cannot declare thread-local


cdef ErrorLog* current_log() noexcept nogil:
    return <ErrorLog*>tc_error_log


cpdef void note_flags() noexcept:
    """Keep the hardware's flags, which the next call of NumPy would clear."""
    current_log().flags |= take_flags()


cpdef void note_fallback() noexcept:
    """NumPy takes the call over, and reports its own errors."""
    cdef ErrorLog* log = current_log()
    log.wanted, log.degenerate = 0, False


def note_degenerate():
    current_log().degenerate = True


def wanted_errors():
    cdef ErrorLog* log = current_log()
    return log.wanted if log.is_open else errors_acted_on()


def for_fallback():
    """Return the error state in which NumPy takes over a call of a function that does not warn."""
    cdef ErrorLog* log = current_log()
    wanted = wanted_errors()
    if wanted and log.is_open and log.is_elementwise:
        return np.errstate(all="log", call=_Listener())
    note_fallback()
    if not wanted:
        return np.errstate(all="ignore")
    return np.errstate(**{kind: "ignore" for kind, bit in BITS.items() if not wanted & bit})


def parse(str message):
    """Return the operation and the error in a message of NumPy's "log" mode."""
    kind, _, name = message.removeprefix("Warning: ").strip().partition(" encountered in ")
    return name, next(bit for word, bit in BITS.items() if kind.startswith(word))


cdef class _Listener:
    def write(self, message):
        name, error = parse(message)
        (_note_cast_errors if name == "cast" else _note_errors)(name, error)


def _note_errors(kind, int errors):
    current_log().errors |= errors


def _note_cast_errors(kind, int errors):
    current_log().cast_errors |= errors


def noting(*, bint as_cast=False):
    """Return an error state in which NumPy's errors go into the log."""
    return np.errstate(all="call", call=_note_cast_errors if as_cast else _note_errors)
