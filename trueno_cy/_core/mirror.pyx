"""The compiled part of `trueno_cy.numpy`, which puts no Python frame between NumPy and its caller."""

from cpython.object cimport PyObject

from .door cimport Operation
from .fp_errors cimport errors_acted_on


cpdef bint numpy_acts_on_errors() except -1:
    """Whether `np.errstate` asks for more than a warning."""
    return errors_acted_on() != 0


cdef class Fallback:
    """A call of NumPy that is still to be made. Made from here, it warns at the caller's line."""

    cdef object call

    def __init__(self, call):
        self.call = call


cdef object finish(object result):
    return (<Fallback>result).call() if type(result) is Fallback else result


cdef class MirrorOperation(Operation):
    """Its subclass has a method `_try`, which returns the result or a `Fallback`."""

    cdef Operation ours

    def __init__(self, Operation ours not None):
        self.ours, self.warns = ours, True
        self.is_elementwise, self.possible_errors = ours.is_elementwise, ours.possible_errors

    cdef object run_plain(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint careful):
        return None if self.ours is None else self.ours.run_plain(arguments, positional, keywords, True)

    def _run_general(self, /, *arguments, **keywords):
        return finish(self._try(*arguments, **keywords))


def call_prepared(prepare, /, *arguments, **keywords):
    """Make the call that `prepare` returns for these arguments."""
    return prepare(*arguments, **keywords)()
