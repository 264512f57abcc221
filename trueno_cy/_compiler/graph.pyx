"""The operations that wait to be computed, and the passes that compute them."""

import functools
import warnings

import numpy as np

cimport cython
from cpython.object cimport PyObject
from libc.stdlib cimport labs

from trueno_cy._core cimport fp_errors, layout
from trueno_cy._core.arrays cimport Array, size_of, type_number_of
from trueno_cy._core.layout cimport Space
from trueno_cy._core.panels cimport Producer
from trueno_cy._core.programs cimport execute as execute_program

cimport numpy as cnp

from .body cimport Body
from .loop cimport ONE_BLOCK, STAGED, producer_of
from .site cimport note_work
from .values cimport (CAST, CONSTANT, GROUP, MOST_AXES, NODE, ROLL, SPENT, STORED, Group, allocate, array_of,
                      describe_node, has_shape, is_pending, new_node, shape_like)

cnp.import_array()

cdef enum:
    KEPT_BELOW_BYTES = 8 << 20  # a larger array that is reduced and used again is computed again


cdef int fatal_errors() except -1:
    """Return the floating-point errors that may do more than print a warning."""
    cdef int errors = fp_errors.errors_not_ignored()
    for rule in <list?>warnings.filters if errors else ():
        if len(rule[0]) == len("error") and rule[0] == "error" and issubclass(RuntimeWarning, rule[2]):
            return errors
    return fp_errors.errors_acted_on()


cdef bint meet(Py_ssize_t offset, const Py_ssize_t* shape, const Py_ssize_t* strides, int ndim, int size) noexcept:
    """Whether an array and its image `offset` bytes on share a byte. The strides must nest, the longest first."""
    if ndim == 0:
        return labs(offset) < size
    cdef Py_ssize_t steps = labs(offset) // strides[0], rest = labs(offset) - steps * strides[0]
    return (steps < shape[0] and meet(rest, shape + 1, strides + 1, ndim - 1, size)
            or steps + 1 < shape[0] and meet(rest - strides[0], shape + 1, strides + 1, ndim - 1, size))


cdef bint interleave(const Space* space, const Array* target, const Array* source) noexcept:
    """Whether two views within the same bounds have no element in common, as two columns of a matrix."""
    cdef Py_ssize_t[MOST_AXES] shape, strides
    cdef int i, axis, ndim = 0
    for i in range(space.ndim - 1, -1, -1):
        axis = space.order[i]
        if layout.stride_in(space, target, axis) != layout.stride_in(space, source, axis):
            return False
        if space.shape[axis] > 1:
            shape[ndim], strides[ndim], ndim = space.shape[axis], labs(target.strides[axis]), ndim + 1
    return not meet(source.data - target.data, shape, strides, ndim, max(size_of(target.dtype), size_of(source.dtype)))


cdef inline void release_operands(Node node) noexcept:
    for operand in (node.first, node.second, node.third):
        if operand is not None:
            (<Node>operand).users -= 1
    node.first = node.second = node.third = None


cdef inline bint is_zeros(Node node) noexcept:
    return (node.kind == CAST and node.first.kind == CONSTANT and node.is_c_ordered
            and (<int64_t*>node.first.inside)[0] == 0)


@cython.final
cdef class Graph:
    """`pending` is in the program's order. A node there has the shape of any pending operand."""

    def __cinit__(self):
        self.pending, self.flagged, self.current = [], [], Pass()

    cdef int add(self, Node node, str name) except -1:
        cdef Node operand
        self.serial += 1
        node.name, node.serial, node.pc = name, self.serial, self.origin.pc
        node.body, node.globals = <Body>self.origin.body, <object>self.origin.globals if self.origin.is_inlined else None
        self.pending.append(node)
        self.gain_ns += 300 + node.size / 4.0
        for operand in (node.first, node.second, node.third):
            if operand is not None and operand.owner is not None and operand.users == 1 and operand.handles <= 1:
                if (<PyObject*>operand.owner).ob_refcnt <= 3:  # the node twice, and the machine's checkpoint
                    self.pinned_bytes += cnp.PyArray_NBYTES(<cnp.ndarray>operand.owner)
        return 0

    cdef int prune(self) except -1:
        """Drop the nodes that are stored, and those that nothing needs."""
        cdef Py_ssize_t i, count = 0
        cdef Node node
        for i in range(len(self.pending) - 1, -1, -1):
            node = <Node>self.pending[i]
            if node.data != NULL or node.is_checked and not node.handles and not node.users:
                node.kind = SPENT if node.data == NULL else STORED
                release_operands(node)
        for i in range(len(self.pending)):
            if is_pending(<Node>self.pending[i]):
                self.pending[count], count = self.pending[i], count + 1
        del self.pending[count:]
        return 0

    cdef int store(self, Node node) except -1:
        if not is_pending(node):
            return 0
        node.handles += 1
        try:
            self.prune()
            if is_zeros(node):  # the system may have zeroed pages at no cost
                allocate(node, True)
                node.epoch = self.epoch
                return self.prune()
            self.current.begin(node)
            self.current.visit(node)
            self.current.keep_what_is_needed()
            self.execute()
        finally:
            node.handles -= 1
        return 0

    cdef int store_value(self, Value* value) except -1:
        cdef int i
        if value.kind == NODE:
            return self.store(<Node>value.object)
        for i in range((<Group>value.object).count if value.kind == GROUP else 0):
            self.store_value(&(<Group>value.object).items[i])
        return 0

    cdef int mark(self, Node node) except -1:
        if node is not None and is_pending(node) and node.marked != self.marks:
            node.marked = self.marks
            return 1 + self.mark(node.first) + self.mark(node.second) + self.mark(node.third)
        return 0

    cdef int flush(self, Node spared=None) except -1:
        """Compute every node but `spared` and its operands. Even one that nothing needs may have to warn."""
        cdef Node node, first
        self.pinned_bytes = 0
        self.marks += 1
        if self.mark(spared) == len(self.pending):
            return 0
        self.prune()
        while True:
            first = None
            for node in self.pending:
                if node.marked == self.marks or node.users:
                    continue
                if is_zeros(node):
                    if first is None:
                        first = node
                        break
                    continue
                if first is None:
                    first = node
                    self.current.begin(first)
                if has_shape(node, first.ndim, first.shape) and node.is_c_ordered == first.is_c_ordered:
                    self.current.visit(node)
            if first is None:
                return 0
            if is_zeros(first):
                self.store(first)
            else:
                self.current.keep_what_is_needed()
                self.execute()

    cdef bint write(self, Node target, Node source) except -1:
        """Compute `source`, a pending node of the target's shape and dtype, into the target.

        Other nodes that read the target must have been flushed. Returns False, with nothing
        written, if NumPy would raise first and the program could see the target.
        """
        cdef Pass current = self.current
        cdef Array place = describe_node(target)
        cdef Array* read
        cdef bint overlaps = False, clobbers = False
        cdef int i
        cdef Node copy
        current.begin(target)
        current.visit(source)
        current.keep(source, target)
        current.keep_what_is_needed()
        current.compile()
        for i in range(current.loop.input_count):
            read = &current.loop.inputs[i].array
            if read.ndim and layout.overlap(&place, read):
                if current.loop.inputs[i].shifts != NULL or layout.may_clobber(&current.loop.space, &place, read):
                    if current.loop.inputs[i].shifts == NULL and interleave(&current.loop.space, &place, read):
                        continue
                    clobbers = True
                overlaps = True
        if clobbers and (target.size > ONE_BLOCK or source.kind == ROLL):
            copy = new_node(CAST, source.dtype)
            shape_like(copy, source)
            use(copy, 0, source)
            copy.is_checked = True
            self.store(source)
            self.add(copy, "copy")
            return self.write(target, copy)
        if overlaps:
            current.loop.outputs[0].writing = STAGED

        if target.epoch != self.epoch and (self.flagged or current.may_fail) and fatal_errors():
            if current.may_fail:
                current.rehearse()
                current.collect_errors(self.flagged)
            if self.has_fatal_errors():
                return False
        self.execute()
        return True

    cdef object reduce(self, Node source, Program program, tuple outline, double ddof):
        """Take a C-ordered pending node as (groups, length, width), and reduce the middle axis without storing it."""
        self.prune()
        self.current.begin(source)
        self.current.visit(source)
        self.current.keep(source, None)
        if source.size * size_of(source.dtype) < KEPT_BELOW_BYTES and program.result.kind != "b":
            source.handles -= 1  # the reduction's own
            self.current.keep_what_is_needed()
            source.handles += 1
        dtype = cnp.PyArray_DescrFromType(type_number_of(source.dtype))
        return self.execute((program, np.ndarray(outline, dtype, bytes(8), 0, (0, 0, 0)), ddof))

    cdef object execute(self, tuple reduction=None):
        cdef Node node
        for node in self.current.outputs:
            if node is not None and node.data == NULL:
                allocate(node)
                node.epoch = self.epoch
        self.current.compile()
        if self.observer is None:
            result = self.run(reduction)
        else:
            work = functools.partial(run_observed, self, reduction)
            result = self.observer.run_pass(self.name, self.current.describe(), reduction, work)
        self.current.collect_errors(self.flagged)
        note_work(self.current.loop.space.size)
        self.current.end()
        self.prune()
        return result

    cdef object run(self, tuple reduction):
        cdef Producer producer
        cdef bint degenerate
        self.current.bind()
        if reduction is None:
            return self.current.run()
        producer = producer_of(&self.current.loop)
        program, outline, ddof = reduction
        return execute_program(program, outline, None, 1 << 1, False, ddof, None, &degenerate, &producer)

    cdef bint has_fatal_errors(self) except -1:
        cdef int fatal = fatal_errors() if self.flagged else 0
        cdef Node node
        for node in self.flagged:
            if node.errors & fatal:
                return True
        return False

    cdef int forget(self, int64_t since) except -1:
        """Drop the errors and the work of the nodes after a serial number, which no value refers to."""
        cdef Node node
        self.current.end()
        for node in self.pending:
            node.is_checked |= node.serial > since
        if self.flagged:
            self.flagged = [node for node in self.flagged if node.serial <= since]
        return self.prune()


def run_observed(Graph graph, tuple reduction):
    """Return what the pass computed."""
    result = graph.run(reduction)
    return tuple([array_of(node) for node in graph.current.outputs]) if reduction is None else result
