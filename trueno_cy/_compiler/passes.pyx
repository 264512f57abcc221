"""Compiles nodes of one shape into a kernel of the fused loop: each value once, in few registers."""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.string cimport memcmp, memset

from trueno_cy._array cimport fp_errors, layout
from trueno_cy._array.arrays cimport Array, PyArray_Scalar, size_of, type_number_of
from trueno_cy._array.loop cimport EXACT, IN_PLACE, STAGED, TC_MAX_VECTOR_BYTES, WHOLE_VECTORS, Step
from trueno_cy._ops.elementwise.executor cimport Loop as MapLoop
from trueno_cy._ops.indexing.rows cimport Rows
from trueno_cy._runtime.kernels cimport TC_bool, TC_float64
from trueno_cy._runtime.sharing cimport increment

cimport numpy as cnp

from .body cimport Body
from .casts cimport cast_in_pass
from .chains cimport link_chains
from .values cimport CAST, CONSTANT, GATHER, MAP, ROLL, STORED, array_of, describe_node, has_shape, is_pending

cnp.import_array()

cdef enum:
    CAPACITY = 4500  # entries; more than four for each operation that may wait
    WORTH_ALIGNING = 4  # reads of an input, if each of its loads would cross two cache lines
    WORTH_SEARCHING = 8192  # elements, for a common subexpression

cdef int64_t stamps = 0


cdef void* zeroed(size_t size) except NULL:
    cdef void* memory = PyMem_Calloc(CAPACITY, size)
    if memory == NULL:
        raise MemoryError
    return memory


cdef bint is_same_input(Node one, Node other) noexcept:
    if one.kind != other.kind or one.dtype != other.dtype:
        return False
    if one.kind == GATHER:
        return one.rows == other.rows and is_same_input(<Node>one.operands[0], <Node>other.operands[0])
    if one.kind == CONSTANT:
        return memcmp(one.inside, other.inside, size_of(one.dtype)) == 0
    return (one.data == other.data and one.kind != ROLL and has_shape(one, other.ndim, other.shape)
            and memcmp(one.strides, other.strides, one.ndim * sizeof(Py_ssize_t)) == 0)


cdef inline bint loads_whole_lines(Target target) noexcept:
    """Narrower loads lose less to misalignment than to a copy, which no arithmetic overlaps."""
    return target.kernels.elementwise[<int>TC_float64][0].width * sizeof(double) == TC_MAX_VECTOR_BYTES


cdef bint can_end_in_place(Loop* loop) noexcept:
    """Make STAGED each output that is marked IN_PLACE, unless the last step can write it."""
    cdef const Step* last = &loop.kernel.steps[max(loop.kernel.step_count - 1, 0)]
    cdef Operand* output
    cdef int overlapping = 0
    for output in loop.operands[loop.input_count:loop.input_count + loop.output_count]:
        overlapping += output.writing in (STAGED, IN_PLACE)
    cdef bint can = overlapping == 1 and loop.kernel.step_count and last.call.kernel != NULL and (
        fp_errors.has_exact_flags(last.row, last.dtype) or not fp_errors.possible_errors(last.row, last.dtype))
    for output in loop.operands[loop.input_count:loop.input_count + loop.output_count]:
        if output.writing == IN_PLACE:
            if can and output.slot == last.target:
                return True
            output.writing = STAGED
    return False


cdef void gather(const void* node, char* out, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    (<Rows>(<Node>node).rows).gather(out, (<Node>(<Node>node).operands[0]).data, (<Node>node).size // (<Rows>(<Node>node).rows).count,
                                     size_of((<Node>node).dtype), first, count)


@cython.final
cdef class Pass:
    """One is built and run at a time: `begin`, `visit` and `keep`, `compile`, `bind`, `run`."""

    def __cinit__(self):
        self.workspace, self.visited, self.outputs = Workspace(), <PyObject**>zeroed(sizeof(PyObject*)), <Output*>zeroed(sizeof(Output))
        self.entries, self.free_slots = <Entry*>zeroed(sizeof(Entry)), <int*>zeroed(sizeof(int))
        self.kernel.steps, self.loop.errors = <Step*>zeroed(sizeof(Step)), <int*>zeroed(sizeof(int))
        self.links = <tc_link*>zeroed(sizeof(tc_link))
        self.loop.operands, self.loop.kernel = <Operand*>zeroed(sizeof(Operand)), &self.kernel

    def __dealloc__(self):
        PyMem_Free(self.entries)
        PyMem_Free(self.links)
        PyMem_Free(self.free_slots)
        PyMem_Free(self.visited)
        PyMem_Free(self.kernel.steps)
        PyMem_Free(self.loop.errors)
        PyMem_Free(self.loop.operands)
        PyMem_Free(self.outputs)

    cdef int begin(self, Node like, Target target) except -1:
        """The pass has the shape of `like`, and walks it in the order of its memory."""
        cdef Array array = describe_node(like)
        cdef int axis
        self.stamp, self.target, self.may_fail, self.is_compiled = increment(&stamps), target, False, False
        self.entry_count = self.visited_count = self.loop.output_count = self.loop.updates = 0
        if not like.is_c_ordered:
            layout.broadcast(&self.loop.space, &array, 1)
            return 0
        self.loop.space.ndim, self.loop.space.size = like.ndim, like.size
        for axis in range(like.ndim):
            self.loop.space.shape[axis], self.loop.space.order[axis] = like.shape[axis], like.ndim - 1 - axis
        return 0

    cdef int visit(self, Node node) except -1:
        """Return the number of the node's value."""
        if node.visited == self.stamp:
            return node.number
        cdef int[TC_MAX_INPUTS] sources
        cdef int i, arity = 0 if node.kind >= GATHER else node.arity
        node.visited, node.uses = self.stamp, 0
        for i in range(arity):
            sources[i] = self.visit(<Node>node.operands[i])
            (<Node>node.operands[i]).uses += 1
        if is_pending(node):
            self.may_fail |= not node.is_checked
            self.visited[self.visited_count] = <PyObject*>node
            self.visited_count += 1
        node.number = self.enter(node, arity, sources)
        if node.kind == ROLL:  # its slot is an input's, so a step must copy it if it is to be stored
            self.entries[node.number].is_written = True
        return node.number

    cdef int enter(self, Node node, int arity, const int* sources) except -1:
        cdef Entry* entry
        cdef int i, number
        for number in range(self.entry_count if self.loop.space.size >= WORTH_SEARCHING else 0):
            entry = &self.entries[number]
            if entry.arity != arity or arity and entry.sources[0] != sources[0]:
                continue
            if arity == 0 and is_same_input(node, <Node>entry.node):
                return number
            if (arity and node.loop == (<Node>entry.node).loop and node.dtype == (<Node>entry.node).dtype
                    and memcmp(entry.sources, sources, arity * sizeof(int)) == 0):
                return number
        entry = &self.entries[self.entry_count]
        memset(entry, 0, sizeof(Entry))
        entry.node, entry.arity, entry.step = <PyObject*>node, arity, -1
        for i in range(TC_MAX_INPUTS if arity else 0):
            entry.sources[i] = sources[min(i, arity - 1)]
            self.entries[entry.sources[i]].uses += i < arity
        self.entry_count += 1
        return self.entry_count - 1

    cdef int keep_what_is_needed(self) except -1:
        """Store the nodes that a variable, or a node outside the pass, refers to."""
        cdef PyObject* node
        cdef int i
        for i in range(self.visited_count):
            node = self.visited[i]
            if (<Node>node).destination != NULL:
                self.keep(<Node>node, <Node>(<Node>node).destination)
            elif (<Node>node).handles or (<Node>node).users > (<Node>node).uses:
                self.keep(<Node>node, <Node>node)
        return 0

    cdef int keep(self, Node node, Node place) except -1:
        """Write the value of a visited node to `place`, which has its memory by the time of `bind`, or is None."""
        cdef Output* output = &self.outputs[self.loop.output_count]
        cdef Entry* entry = &self.entries[node.number]
        output.place, output.number = NULL if place is None else <PyObject*>place, node.number
        output.writing = STAGED if entry.is_written else WHOLE_VECTORS
        if not entry.is_written and not entry.uses and node.kind == CAST:
            output.writing = EXACT
        entry.is_kept = entry.is_written = True
        self.loop.output_count += 1
        return 0

    cdef int compile(self) except -1:
        cdef Entry* entry
        cdef Operand* operand
        cdef Node node
        cdef int number
        if self.is_compiled:
            return 0
        self.is_compiled = True
        self.kernel.step_count = self.kernel.slots = self.free_count = self.loop.input_count = 0
        self.kernel.grain, self.kernel.widest, self.kernel.element_ns = 1, 1, 0
        for number in range(self.entry_count):
            entry = &self.entries[number]
            node = <Node>entry.node
            self.kernel.widest = max(self.kernel.widest, size_of(node.dtype))
            if entry.arity == 0 and node.kind != GATHER:
                operand = &self.loop.operands[self.loop.input_count]
                self.loop.input_count += 1
                operand.slot = entry.slot = self.take_slot()
                operand.writing = STAGED if entry.uses >= WORTH_ALIGNING and loads_whole_lines(self.target) else EXACT
                operand.array = describe_node(<Node>node.operands[0] if node.kind == ROLL else node)
                operand.shifts = <Py_ssize_t*>node.inside if node.kind == ROLL else NULL
        for number in range(self.entry_count):
            if self.entries[number].arity or (<Node>self.entries[number].node).kind == GATHER:
                self.emit(number)
        for number in range(self.loop.output_count):
            operand = &self.loop.operands[self.loop.input_count + number]
            operand.slot, operand.writing = self.entries[self.outputs[number].number].slot, self.outputs[number].writing
            operand.shifts = NULL
        return 0

    cdef int take_slot(self) noexcept:
        if self.free_count:
            self.free_count -= 1
            return self.free_slots[self.free_count]
        self.kernel.slots += 1
        return self.kernel.slots - 1

    cdef int emit(self, int number) except -1:
        cdef Entry* entry = &self.entries[number]
        cdef Entry* source
        cdef Node node = <Node>entry.node
        cdef Step* step = &self.kernel.steps[self.kernel.step_count]
        cdef int i, size, freed = 0
        cdef int[TC_MAX_INPUTS] dying
        cdef bint keeps_size = node.kind == MAP
        entry.step = self.kernel.step_count
        self.kernel.step_count += 1
        step.call.kernel, step.gather, step.span, step.readers = NULL, NULL, 1, entry.uses + entry.is_kept
        step.uniform, step.size, step.result_dtype, step.is_final = 0, size_of(node.dtype), node.dtype, entry.uses == 0
        if node.kind == MAP:
            step.row, step.dtype = (<MapLoop>node.loop).row, (<MapLoop>node.loop).kernel_dtype
            step.call.kernel = &self.target.kernels.elementwise[step.dtype][step.row]
            if step.dtype != TC_bool:  # those kernels take far more elements, and do not mind stray ones
                self.kernel.grain = max(self.kernel.grain, step.call.kernel.width)
            self.kernel.element_ns += (<MapLoop>node.loop).cost_ns * self.target.slowness * 0.5
        elif node.kind == GATHER:
            step.dtype, step.gather, step.context = node.dtype, gather, <void*>node
            self.kernel.element_ns += 0.2 + 0.4 * (<Rows>node.rows).count / node.size
        else:
            step.dtype = (<Node>node.operands[0]).dtype
            step.convert = cast_in_pass(self.target, step.dtype, node.dtype)
            self.kernel.element_ns += 0.05

        for i in range(TC_MAX_INPUTS):
            source = &self.entries[entry.sources[i]]
            size = size_of((<Node>source.node).dtype)
            step.call.sources[i], step.call.advances[i] = source.slot, 0
            if (<Node>source.node).kind == CONSTANT:
                step.uniform |= 1 << i
            elif node.kind == MAP:
                step.call.advances[i] = step.call.kernel.width * size
            if i < entry.arity:
                keeps_size &= size == step.size
                source.uses -= 1
                if source.uses == 0 and source.step >= 0 and not source.is_kept:
                    dying[freed], freed = source.slot, freed + 1

        # A kernel may write over an argument of the result's size. An output has a slot to itself.
        if entry.is_kept:
            entry.slot, self.kernel.slots = self.kernel.slots, self.kernel.slots + 1
        elif not keeps_size:
            entry.slot = self.take_slot()
        for i in range(freed):
            self.free_slots[self.free_count], self.free_count = dying[i], self.free_count + 1
        if keeps_size and not entry.is_kept:
            entry.slot = self.take_slot()
        step.target = entry.slot
        return 0

    cdef int bind(self) except -1:
        cdef int i
        cdef Array* array
        for i in range(self.loop.output_count):
            array = &self.loop.operands[self.loop.input_count + i].array
            if self.outputs[i].place != NULL:
                array[0] = describe_node(<Node>self.outputs[i].place)
            else:
                array[0] = describe_node(<Node>self.visited[self.visited_count - 1])
                array.data = NULL
        self.kernel.ends_in_place = can_end_in_place(&self.loop)
        link_chains(&self.kernel, self.links, self.target)
        memset(self.loop.errors, 0, self.kernel.step_count * sizeof(int))
        self.loop.wanted_errors = fp_errors.errors_not_ignored() if self.may_fail else 0
        return self.workspace.bind(&self.loop, self.target.kernels.copiers)

    cdef int run(self) except -1:
        return self.workspace.run(&self.loop)

    cdef int rehearse(self) except -1:
        """Run for the errors alone, with no output."""
        cdef int count = self.loop.output_count
        self.loop.output_count = 0
        try:
            self.bind()
            return self.run()
        finally:
            self.loop.output_count = count

    cdef int collect_errors(self, list flagged) except -1:
        """Add the nodes that NumPy would have warned about, unless an earlier pass did."""
        cdef PyObject* node
        cdef int i
        for i in range(self.visited_count):
            node = self.visited[i]
            if not (<Node>node).is_checked:
                (<Node>node).is_checked, (<Node>node).errors = True, self.loop.errors[self.entries[(<Node>node).number].step]
                if (<Node>node).errors:
                    flagged.append(<Node>node)
        return 0

    cdef tuple describe(self):
        """Return the fields of an `observing.PassDescription`."""
        cdef Entry* entry
        cdef Node node
        cdef int i
        values = []
        for number in range(self.entry_count):
            entry = &self.entries[<int>number]
            node = <Node>entry.node
            dtype = cnp.PyArray_DescrFromType(type_number_of(node.dtype))
            if node.kind == CONSTANT:
                values.append((None, PyArray_Scalar(node.inside, dtype, NULL), (), dtype, "", 0))
                continue
            if node.kind == STORED:
                values.append((None, array_of(node), (), dtype, "", 0))
                continue
            sources = tuple([entry.sources[i] for i in range(entry.arity)])
            detail, body = <object>node.loop if node.kind == MAP else None, <Body>node.origin.body
            if node.kind == GATHER:
                detail = array_of(<Node>node.operands[0]), array_of(<Node>node.operands[1])
            if node.kind == ROLL:
                detail = array_of(<Node>node.operands[0]), tuple([(<Py_ssize_t*>node.inside)[i] for i in range(node.ndim)])
            values.append((<object>node.name, detail, sources, dtype, body.filename, body.line_of(node.origin.pc)))
        shape = tuple([self.loop.space.shape[i] for i in range(self.loop.space.ndim)])
        return shape, values, tuple([self.outputs[i].number for i in range(self.loop.output_count)])
