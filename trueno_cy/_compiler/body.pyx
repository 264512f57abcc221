"""The instructions of one function or module, linked to the variables of its code object."""

import sys

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free

from trueno_cy._runtime.sharing cimport publish

# Named as in the `operator` module.
OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or", "xor", "lshift", "rshift",
             "lt", "le", "eq", "ne", "gt", "ge", "neg", "pos", "invert")

cdef bint INLINES_COMPREHENSIONS = sys.version_info >= (3, 12)
cdef object STARRED = 0x04 | 0x08  # CO_VARARGS and CO_VARKEYWORDS


cdef class Body:
    """`source` is what `lowering.Lowering.finish` returns. It is linked when it first runs."""

    def __init__(self, tuple source not None, code):
        self.source, self.name, self.filename = source, code.co_name, code.co_filename

    def __dealloc__(self):
        PyMem_Free(self.instructions)
        PyMem_Free(self.variables)

    def line_of(self, int pc):
        return self.source[0][pc][2][0]

    cdef int link(self, code) except -1:
        listed, handlers, comprehended, observable = self.source
        cdef dict numbers = {}
        cdef list kept = []
        cdef Instruction* instruction
        cdef Instruction* instructions = <Instruction*>PyMem_Calloc(len(listed), sizeof(Instruction))
        if instructions == NULL:
            raise MemoryError
        for pc, (op, argument, _) in enumerate(listed):
            instruction = &instructions[<int>pc]
            instruction.op = op
            if instruction.op in (INDEX, STORE_INDEX):
                argument, instruction.is_tuple = argument
                instruction.count = sum([1 if part == ITEM else part.bit_count() for part in argument])
                instruction.has_only_items = argument.count(ITEM) == len(argument)
            elif instruction.op == CALL:
                instruction.argument, argument = argument
                argument = argument and tuple([sys.intern(name) for name in argument])
            elif type(argument) is str and argument.isidentifier():
                argument = sys.intern(argument)
            if instruction.op in (LOAD, STORE):
                instruction.argument = numbers.setdefault(argument, len(numbers))
            elif type(argument) is int and instruction.op != CONST:
                instruction.argument = argument
            instruction.constant = <PyObject*>argument
            kept.append(argument)

        cdef Variable* variables = <Variable*>PyMem_Calloc(len(numbers) + 1, sizeof(Variable))
        if variables == NULL:
            PyMem_Free(instructions)
            raise MemoryError
        # CPython lays a frame out in this order, and a parameter that is a cell keeps its slot.
        slots = {name: slot for slot, name in enumerate(dict.fromkeys(code.co_varnames + code.co_cellvars))}
        first_free_slot = len(slots)
        slots.update({name: first_free_slot + i for i, name in enumerate(code.co_freevars)})
        parameters = code.co_varnames[:code.co_argcount + code.co_kwonlyargcount + (code.co_flags & STARRED).bit_count()]
        cells, private = {*code.co_cellvars, *code.co_freevars}, 0
        for name, number in numbers.items():
            storage = GLOBAL if name not in slots else CELL if name in cells else LOCAL
            if INLINES_COMPREHENSIONS and name in comprehended and name in code.co_varnames and name not in parameters:
                storage = LOCAL_OR_GLOBAL
            variables[<int>number] = Variable(<PyObject*>name, storage, slots.get(name, 0))
            if storage == LOCAL and observable is not None and name not in observable:
                private |= 1 << number
        mark_last_uses(instructions, len(listed), handlers, private)

        count = code.co_argcount + code.co_kwonlyargcount
        cdef tuple numbered = tuple([(name, numbers.get(name, -1)) for name in code.co_varnames[:count]])
        # A comprehension's variable that hides a free one has another slot, and the same name.
        cdef bint is_ambiguous = not {*code.co_freevars}.isdisjoint(code.co_varnames)
        positional_count, has_cells = code.co_argcount, len(code.co_cellvars) > 0
        with cython.critical_section(self):
            if self.instructions != NULL:  # another thread was quicker
                PyMem_Free(instructions)
                PyMem_Free(variables)
                return 0
            self.parameters, self.is_ambiguous = numbered, is_ambiguous
            self.positional_count, self.has_cells = positional_count, has_cells
            self.kept, self.length, self.first_free_slot = kept, len(listed), first_free_slot
            self.variable_count, self.variables = len(numbers), variables
            publish()
            self.instructions = instructions
        return 0

    cdef int offset_of(self, code, int pc) except -2:
        """Return where Python's own bytecode does the work of an instruction, or -1."""
        if self.offsets is None:
            places = {}
            for offset, position in enumerate(code.co_positions()):
                places[position] = offset
                places.setdefault(position[0], offset)
            offsets = [places.get(position, places.get(position[0], -1)) for _, _, position in self.source[0]]
            with cython.critical_section(self):
                if self.offsets is None:
                    publish()
                    self.offsets = offsets
        return self.offsets[pc]


cdef int mark_last_uses(Instruction* instructions, int count, tuple handlers, private) except -1:
    """A backward liveness analysis of the variables in the set `private`, which has a bit for each."""
    cdef list live = [0] * (count + 1)
    cdef Instruction* instruction
    cdef int pc, start, end, handler
    cdef bint changed = private != 0
    while changed:
        changed = False
        for pc in range(count - 1, -1, -1):
            instruction = &instructions[pc]
            needed = 0 if instruction.op in (JUMP, RETURN) else live[pc + 1]
            if NEXT <= instruction.op <= JUMP_IF_TRUE:
                needed |= live[instruction.argument]
            after_error = 0
            for start, end, handler in handlers:
                if start <= pc < end:
                    after_error |= live[handler]
            if instruction.op in (LOAD, STORE):
                bit = private & <object>1 << instruction.argument
                instruction.is_last_use = bit & ~(needed | after_error) != 0
                needed = needed | bit if instruction.op == LOAD else needed & ~bit
            needed |= after_error
            if needed != live[pc]:
                live[pc], changed = needed, True
    return 0
