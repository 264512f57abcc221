"""The operations that wait to be computed, and the passes that compute them."""

import functools
from trueno_cy._compiler.warning_filters import current_filters

import numpy as np

cimport cython
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.stdlib cimport llabs

from trueno_cy._array cimport fp_errors, layout
from trueno_cy._array.arrays cimport Array, size_of, type_number_of
from trueno_cy._array.layout cimport Space
from trueno_cy._array.loop cimport IN_PLACE, ONE_BLOCK, STAGED, Operand, produce
from trueno_cy._ops.reduce.driver cimport execute as execute_reduction
from trueno_cy._ops.reduce.iterator cimport Producer
from trueno_cy._runtime.sharing cimport references

cimport numpy as cnp

from .buffers cimport new_buffer
from .site cimport note_work
from .values cimport (
    CAST, CONSTANT, GATHER, GROUP, MOST_AXES, NODE, ROLL, SPENT, STORED, Group, allocate, array_of, describe_node, has_shape,
    is_pending, new_node, release_operands, shape_like, use,
)

cnp.import_array()

cdef enum:
    PASS_NS = 400  # to compile and bind one
    PASS_OVERHEAD_NS = 500
    WORTH_A_PASS = 16384  # elements, from which threads make even one cheap operation gain
    MOST_WAITING_WRITES = 16
    KEPT_BELOW_BYTES = 8 << 20  # a larger array that is reduced and used again is computed again


cdef int fatal_errors() except -1:
    """Return the floating-point errors that may do more than print a warning."""
    cdef int errors = fp_errors.errors_not_ignored()
    for rule in <list?>current_filters() if errors else ():
        if len(rule[0]) == len("error") and rule[0] == "error" and issubclass(RuntimeWarning, rule[2]):
            return errors
    return fp_errors.errors_acted_on()


cdef bint meet(Py_ssize_t offset, const Py_ssize_t* shape, const Py_ssize_t* strides, int ndim, int size) noexcept:
    """Whether an array and its image `offset` bytes on share a byte. The strides must nest, the longest first."""
    if ndim == 0:
        return llabs(offset) < size
    cdef Py_ssize_t steps = llabs(offset) // strides[0], rest = llabs(offset) - steps * strides[0]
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
            shape[ndim], strides[ndim], ndim = space.shape[axis], llabs(target.strides[axis]), ndim + 1
    return not meet(source.data - target.data, shape, strides, ndim, max(size_of(target.dtype), size_of(source.dtype)))


cdef inline bint is_zeros(Node node) noexcept:
    """The system may have zeroed pages for a large one at no cost, and give them only as they are used."""
    return (node.kind == CAST and (<Node>node.operands[0]).kind == CONSTANT and node.is_c_ordered
            and node.size * size_of(node.dtype) >= KEPT_BELOW_BYTES
            and (<int64_t*>(<Node>node.operands[0]).inside)[0] == (<int64_t*>(<Node>node.operands[0]).inside)[1] == 0)


cdef inline bint is_alike(Node one, Node other) noexcept:
    return has_shape(one, other.ndim, other.shape) and one.is_c_ordered == other.is_c_ordered


cdef inline Py_ssize_t bytes_pinned_by(Node operand) noexcept:
    """The last three references to a temporary are two of its node's and the checkpoint's."""
    if operand.owner is None or operand.users > 1 or operand.handles > 1 or references(<PyObject*>operand.owner) > 3:
        return 0
    return operand.size * size_of(operand.dtype) if operand.size >= LARGE_BYTES // 8 else 0


cdef inline void mark_as_updated(Pass current, int output, bint is_shifted) noexcept:
    """An output of the compiled pass overlaps an input."""
    cdef Operand* operand = &current.loop.operands[current.loop.input_count + output]
    operand.writing, current.loop.updates = STAGED if is_shifted or operand.writing == STAGED else IN_PLACE, True


@cython.final
cdef class Graph:
    """`pending` is in the program's order. A node there has the shape of any pending operand."""

    def __cinit__(self):
        self.flagged, self.helpers, self.current = [], [], Pass()

    cdef int add(self, Node node, str name) except -1:
        cdef int i
        self.serial += 1
        node.name, node.serial, node.origin = <PyObject*>name, self.serial, self.origin
        Py_INCREF(node)
        self.pending[self.pending_count] = <PyObject*>node
        self.pending_count += 1
        self.gain_ns += 300 + node.size / 4.0
        self.has_gathers |= node.kind == GATHER
        for i in range(node.arity):
            self.pinned_bytes += bytes_pinned_by(<Node>node.operands[i])
        return 0

    cdef int prune(self) except -1:
        """Drop the nodes that are stored, and those that nothing needs."""
        cdef int i, count = 0
        cdef PyObject* node
        for i in range(self.pending_count - 1, -1, -1):
            node = self.pending[i]
            if (<Node>node).data != NULL or (<Node>node).is_checked and not (<Node>node).handles and not (<Node>node).users:
                (<Node>node).kind = SPENT if (<Node>node).data == NULL else STORED
                release_operands(<Node>node)
        for i in range(self.pending_count):
            if is_pending(<Node>self.pending[i]):
                self.pending[count], count = self.pending[i], count + 1
            else:
                Py_XDECREF(self.pending[i])
        self.pending_count = count
        self.has_gathers &= count > 0
        return 0

    cdef int store(self, Node node) except -1:
        if not is_pending(node):
            return 0
        node.handles += 1
        try:
            if self.has_gathers and not node.is_c_ordered:
                self.store_gathers(NULL)
            self.prune()
            if is_zeros(node):
                allocate(node, True)
                node.epoch = self.epoch
                return self.prune()
            self.current.begin(node, self.target)
            self.current.visit(node)
            self.current.keep_what_is_needed()
            self.execute()
        finally:
            node.handles -= 1
        return 0

    cdef int store_gathers(self, const Array* overlapping) except -1:
        """Store all of them, as a pass that is not in C order needs, or those that read an array."""
        cdef Array table, index
        cdef Node node
        cdef int i
        cdef list gathers = []
        for i in range(self.pending_count):
            node = <Node>self.pending[i]
            if node.kind == GATHER and (node.handles or node.users):
                table, index = describe_node(<Node>node.operands[0]), describe_node(<Node>node.operands[1])
                if overlapping == NULL or layout.overlap(overlapping, &table) or layout.overlap(overlapping, &index):
                    gathers.append(node)
        for node in gathers:
            self.store(node)
        return 0

    cdef int store_value(self, Value* value) except -1:
        cdef int i
        if value.kind == NODE:
            return self.store(<Node>value.object)
        for i in range((<Group>value.object).count if value.kind == GROUP else 0):
            self.store_value(&(<Group>value.object).items[i])
        return 0

    cdef int mark(self, Node node) except -1:
        cdef int i, count = is_pending(node) and node.marked != self.marks
        if count:
            node.marked = self.marks
            for i in range(node.arity):
                count += self.mark(<Node>node.operands[i])
        return count

    cdef int flush(self, Node spared=None) except -1:
        """Compute every node but `spared` and its operands. Even one that nothing needs may have to warn."""
        cdef PyObject* node
        cdef PyObject* first
        cdef int i
        for i in range(self.pending_count if self.has_gathers else 0):
            if not (<Node>self.pending[i]).is_c_ordered:
                self.store_gathers(NULL)
                break
        self.pinned_bytes, self.has_waiting_writes = 0, False
        self.marks += 1
        if spared is not None and self.mark(spared) == self.pending_count:
            return 0
        self.prune()
        while self.pending_count:
            first = NULL
            for i in range(self.pending_count):
                node = self.pending[i]
                if (<Node>node).marked == self.marks or (<Node>node).users:
                    continue
                if first == NULL:
                    first = node
                    if is_zeros(<Node>first):
                        break
                    self.current.begin(<Node>first, self.target)
                elif is_zeros(<Node>node) or not is_alike(<Node>node, <Node>first):
                    continue
                self.current.visit(<Node>node)
            if first == NULL:
                break
            if is_zeros(<Node>first):
                self.store(<Node>first)
            else:
                self.current.keep_what_is_needed()
                self.execute()
        return 0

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
        if self.has_gathers:
            source.handles += 1
            try:
                self.store_gathers(&place if target.is_c_ordered else NULL)
            finally:
                source.handles -= 1
            if not is_pending(source):
                return self.write_a_copy(target, source)
        current.begin(target, self.target)
        current.visit(source)
        current.keep(source, target)
        current.keep_what_is_needed()
        current.compile()
        for i in range(current.loop.input_count):
            read = &current.loop.operands[i].array
            if read.ndim and layout.overlap(&place, read):
                if current.loop.operands[i].shifts != NULL or layout.may_clobber(&place, read):
                    if current.loop.operands[i].shifts == NULL and interleave(&current.loop.space, &place, read):
                        continue
                    clobbers = True
                overlaps = True
        if clobbers and (target.size > ONE_BLOCK or source.kind == ROLL):
            return self.write_a_copy(target, source)
        if overlaps:
            mark_as_updated(current, 0, clobbers)

        if target.epoch != self.epoch and (self.flagged or current.may_fail) and fatal_errors():
            if current.may_fail:
                current.rehearse()
                current.collect_errors(self.flagged)
            if self.has_fatal_errors():
                return False
        self.execute()
        return True

    cdef bint write_a_copy(self, Node target, Node source) except -1:
        cdef Node copy = new_node(CAST, source.dtype)
        shape_like(copy, source)
        use(copy, source)
        copy.is_checked = True
        self.store(source)
        self.add(copy, "copy")
        return self.write(target, copy)

    cdef bint send(self, Node source, Node target) except -1:
        """Have the next pass compute a node into a view of a new array, if only the caller refers to that node."""
        if not is_pending(source) or source.kind >= GATHER or source.users or source.handles != 1 or is_zeros(source):
            return False
        if source.dtype != target.dtype or not has_shape(source, target.ndim, target.shape):
            return False
        Py_INCREF(target)
        source.destination, source.handles = <PyObject*>target, source.handles + 1
        return True

    cdef bint write_later(self, Node whole, Node target, Node source) except -1:
        """Let a write into a view of a new array wait, so that `a[0] = ...` and `a[1] = ...` share a pass.

        The caller must flush before anything reads `whole`.
        """
        cdef Array place = describe_node(target), other
        cdef int i, awaited = whole.awaited if whole.awaits_since == self.marks else 0
        if whole.epoch != self.epoch or whole.is_view or whole.users or whole.handles != 2 or awaited == MOST_WAITING_WRITES:
            return False
        if references(<PyObject*>whole.owner) != 3 + awaited:  # no view of it is left elsewhere
            return False
        for i in range(self.pending_count if awaited else 0):
            if (<Node>self.pending[i]).destination != NULL:
                other = describe_node(<Node>(<Node>self.pending[i]).destination)
                if layout.overlap(&place, &other):
                    return False
        if not self.send(source, target):
            return False
        whole.awaits_since, whole.awaited, self.has_waiting_writes = self.marks, awaited + 1, True
        return True

    cdef bint take_over(self, int output) noexcept:
        """Give a large output the memory of an input that dies with the pass, which is also the warmest."""
        cdef Node spent, node = <Node>self.current.outputs[output].place
        cdef int i
        for i in range(self.current.entry_count if node.size * size_of(node.dtype) >= 4 * LARGE_BYTES else 0):
            spent = <Node>self.current.entries[i].node
            if spent.kind != STORED or spent.epoch != self.epoch or spent.is_view or spent.handles or spent.users != spent.uses:
                continue
            if spent.owner is None or references(<PyObject*>spent.owner) != 2 or spent.dtype != node.dtype:
                continue
            if spent.is_c_ordered and is_alike(spent, node):
                node.owner, node.array, node.data = spent.owner, spent.owner, spent.data
                mark_as_updated(self.current, output, False)
                return True
        return False

    cdef object reduce(self, Node source, ReductionKernel reduction_kernel, tuple outline, double ddof):
        """Take a C-ordered pending node as (groups, length, width), and reduce the middle axis without storing it."""
        self.prune()
        self.current.begin(source, self.target)
        self.current.visit(source)
        self.current.keep(source, None)
        if source.size * size_of(source.dtype) < KEPT_BELOW_BYTES and reduction_kernel.result.kind != "b":
            source.handles -= 1  # the reduction's own
            self.current.keep_what_is_needed()
            source.handles += 1
        dtype = cnp.PyArray_DescrFromType(type_number_of(source.dtype))
        return self.execute((reduction_kernel, np.ndarray(outline, dtype, bytes(8), 0, (0, 0, 0)), ddof))

    cdef object execute(self, tuple reduction=None):
        cdef PyObject* node
        cdef int i
        self.current.compile()
        for i in range(self.current.loop.output_count):
            node = self.current.outputs[i].place
            if node != NULL and (<Node>node).data == NULL:
                if not (reduction is None and self.observer is None and self.take_over(i)):
                    allocate(<Node>node)
                (<Node>node).epoch = self.epoch
        if self.observer is None:
            result = self.run(reduction)
        else:
            work = functools.partial(run_observed, self, reduction)
            result = self.observer.run_pass(self.name, self.current.describe(), reduction, work)
        self.current.collect_errors(self.flagged)
        for i in range(self.current.visited_count):
            (<Node>self.current.visited[i]).handles -= (<Node>self.current.visited[i]).destination != NULL
        note_work(self.current.loop.space.size)
        self.gain_ns -= PASS_NS
        self.overhead_ns += PASS_OVERHEAD_NS + min(self.current.loop.space.size, <Py_ssize_t>WORTH_A_PASS) / 4.0
        self.allowance -= self.current.loop.space.size
        self.prune()
        return result

    cdef object run(self, tuple reduction):
        cdef Producer producer
        cdef bint degenerate
        cdef Py_ssize_t[2] shape
        cdef int dtype
        self.current.bind()
        if reduction is None:
            self.current.run()
            return None
        producer = Producer(produce, &self.current.loop, self.current.loop.worker_bytes, self.current.loop.element_ns)
        reduction_kernel, outline, ddof = reduction
        shape[0], shape[1], dtype = outline.shape[0], outline.shape[2], (<ReductionKernel>reduction_kernel).result_dtype
        out = new_buffer(dtype, 2, shape, NULL, shape[0] * shape[1] * size_of(dtype))
        return execute_reduction(reduction_kernel, outline, None, 1 << 1, False, ddof, out, &degenerate, &producer)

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
        cdef int i
        for i in range(self.pending_count):
            node = <Node>self.pending[i]
            node.is_checked |= node.serial > since
            node.handles -= node.destination != NULL and node.serial > since
        if self.flagged:
            self.flagged[:] = [node for node in self.flagged if node.serial <= since]
        return self.prune()


def run_observed(Graph graph, tuple reduction):
    """Return what the pass computed."""
    cdef int i
    result = graph.run(reduction)
    if reduction is not None:
        return result
    return tuple([array_of(<Node>graph.current.outputs[i].place) for i in range(graph.current.loop.output_count)])
