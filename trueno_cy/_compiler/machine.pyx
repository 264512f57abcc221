"""The state of one run of a site, and the points at which the program gets to see it."""

import warnings

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.object cimport PyObject

from trueno_cy._array cimport fp_errors
from trueno_cy._runtime.kernels cimport current_target
from trueno_cy._runtime.sharing cimport increment, references

from .body cimport Body, tc_frame_bytecode, tc_frame_code, tc_set_position
from .values cimport GROUP, NODE, OBJECT, Group, Node, copy, set_object

cnp.import_array()

cdef enum:
    ROOM_FOR_HELPERS = 8192  # values

cdef tuple WARNING_TEXTS = ((fp_errors.DIVIDE, "divide by zero"), (fp_errors.OVERFLOW, "overflow"),
                            (fp_errors.UNDERFLOW, "underflow"), (fp_errors.INVALID, "invalid value"))
cdef int64_t epochs = 0


cdef class Deferred:
    """Subclasses have `compute(deferred)`, a static method that returns the value of each of a list."""


cdef class DeviceWork:
    cdef object defer(self, object function, tuple arguments, dict keywords, tuple origin, bint may_write):
        """Return the result of a call, a `Deferred` for it, or NotImplemented. `origin` is a body, a pc and a name."""
        raise NotImplementedError

    cdef object compute(self, list deferred, bint is_observed):
        """Make the writes, and return the value of each of a list."""
        raise NotImplementedError


@cython.final
cdef class Machine:
    def __cinit__(self):
        self.graph, self.names = Graph(), Namespace()

    def __dealloc__(self):
        PyMem_Free(self.values)


cdef int make_room(Machine machine, Body body) except -1:
    """No instruction leaves more than two values, on average."""
    cdef Py_ssize_t capacity = body.variable_count + 2 * body.length + ROOM_FOR_HELPERS
    if capacity > machine.capacity:
        PyMem_Free(machine.values)
        machine.capacity, machine.values = 0, <Value*>PyMem_Calloc(capacity, 2 * sizeof(Value) + sizeof(int))
        if machine.values == NULL:
            raise MemoryError
        machine.capacity, machine.saved = capacity, machine.values + capacity
        machine.names.assigned = <int*>(machine.saved + capacity)
    machine.names.values, machine.names.variables = machine.values, body.variables
    machine.bottom = machine.top = machine.values + body.variable_count
    return 0


cdef int point_at(Machine machine, int pc) except -1:
    """Let tracebacks and warnings show the source of an instruction."""
    cdef PyObject* code = tc_frame_code(machine.names.frame)
    cdef int offset = machine.site.body.offset_of(<object>code, pc)
    if offset >= 0:
        tc_set_position(machine.names.frame, tc_frame_bytecode(machine.names.frame) + 2 * offset)
    return 0


cdef int find_deferred(Value* value, list places, bint on_device) except -1:
    cdef Py_ssize_t i, found = len(places)
    if value.kind == OBJECT and isinstance(<object>value.object, Deferred) and (<Deferred>value.object).is_on_device == on_device:
        places.append(<size_t>value)
    for i in range((<Group>value.object).count if value.kind == GROUP else 0):
        find_deferred(&(<Group>value.object).items[i], places, on_device)
        if len(places) > found:
            (<Group>value.object).real = None  # only `foreign` has seen it
    return 0


cdef int replace_deferred(Machine machine, DeviceWork work) except -1:
    """Compute the deferred values that belong to `work`, or with None the others."""
    cdef list places = []
    cdef Value* value = machine.values
    cdef size_t place
    cdef Py_ssize_t i
    while value != machine.top:
        find_deferred(value, places, work is not None)
        value += 1
    if not places and work is None:
        return 0
    deferred = [<object>(<Value*>place).object for place in places]
    results = deferred[0].compute(deferred) if work is None else work.compute(deferred, machine.graph.observer is not None)
    for i in range(len(places)):
        place, result = places[i], results[i]
        clear(<Value*>place)
        set_object(<Value*>place, <PyObject*>result)
    return 0


cdef int compute_deferred(Machine machine) except -1:
    """Work on the device reads no host array, and waits for the commit."""
    machine.has_deferred = machine.device_work is not None
    return replace_deferred(machine, None)


cdef int compute_on_device(Machine machine) except -1:
    cdef DeviceWork work = machine.device_work
    machine.device_work, machine.has_deferred = None, False
    if work.has_writes:
        machine.saved_site = None  # there is no way back now
    return replace_deferred(machine, work)


cdef int give_warnings(Machine machine) except -1:
    cdef Node node
    cdef list flagged = machine.graph.flagged[:]
    del machine.graph.flagged[:]
    cdef dict by_serial = {}
    for node in flagged:
        (<Node>by_serial.setdefault(node.serial, node)).errors |= node.errors
    for _, node in sorted(by_serial.items()):
        if not node.origin.is_inlined:
            point_at(machine, node.origin.pc)
            fp_errors.report(<str>node.name, node.errors)
            continue
        body, names = <Body>node.origin.body, <dict>node.origin.globals
        for error, text in WARNING_TEXTS:  # the helper has no frame to warn at
            if node.errors & error:
                warnings.warn_explicit(f"{text} encountered in {<str>node.name}", RuntimeWarning, body.filename,
                                       body.line_of(node.origin.pc), names.get("__name__", "<string>"),
                                       names.setdefault("__warningregistry__", {}))
    return 0


cdef bint commit(Machine machine) except -1:
    """Compute what waits, assign the variables and warn. False, with nothing assigned, if NumPy would raise."""
    cdef Value* value = machine.bottom
    if machine.graph.pending_count:
        machine.graph.flush()
    if machine.graph.flagged and machine.graph.has_fatal_errors():
        return False
    if machine.has_deferred:
        compute_deferred(machine)
    if machine.device_work is not None:
        compute_on_device(machine)
    forget_checkpoint(machine)
    machine.graph.pinned_bytes = 0
    while value != machine.top:  # the program's code may give an array another shape
        if value.kind == NODE and (array := (<Node>value.object).array) is not None:
            clear(value)
            set_object(value, <PyObject*>array)
        value += 1
    machine.names.commit()
    if machine.graph.flagged:
        give_warnings(machine)
    if machine.graph.helpers:
        del machine.graph.helpers[:]
    return True


cdef void forget_checkpoint(Machine machine) noexcept:
    while machine.saved_count:
        machine.saved_count -= 1
        clear(&machine.saved[machine.saved_count])


cdef void read_backend(Machine machine) noexcept:
    machine.graph.target = current_target()
    machine.on_gpu = machine.graph.target.is_gpu


cdef void set_checkpoint(Machine machine, int pc) noexcept:
    """Nothing that the program can see changes from here to the next commit, so the machine can come back."""
    cdef int i
    machine.graph.epoch, machine.saved_serial = increment(&epochs), machine.graph.serial
    machine.saved_pc, machine.saved_site, machine.saved_regions = pc, machine.site, machine.regions
    machine.saved_count = machine.top - machine.bottom
    for i in range(machine.saved_count):
        copy(&machine.saved[i], &machine.bottom[i])


cdef int abandon(Machine machine) except -1:
    """Drop all that has happened since the checkpoint."""
    drop(machine, machine.top - machine.bottom)
    machine.names.discard()
    machine.has_deferred, machine.device_work = False, None
    machine.graph.forget(machine.saved_serial)
    if machine.graph.helpers:
        del machine.graph.helpers[:]
    return 0


cdef int restore_checkpoint(Machine machine) except -1:
    cdef int i
    abandon(machine)
    machine.site, machine.regions = machine.saved_site, machine.saved_regions
    for i in range(machine.saved_count):
        copy(machine.top, &machine.saved[i])
        machine.top += 1
    return machine.saved_pc


cdef Py_ssize_t other_references(Machine machine, PyObject* held) noexcept:
    """Count the references to an object beside one on the stack, and those of the checkpoint."""
    cdef Py_ssize_t count = references(held) - 1
    cdef int i
    for i in range(machine.saved_count):
        count -= machine.saved[i].object == held
    return count
