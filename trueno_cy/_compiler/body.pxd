from cpython.object cimport PyObject

cdef extern from "common/frames.h":
    ctypedef struct tc_frame:
        pass
    tc_frame* tc_current_frame()
    PyObject* tc_frame_code(tc_frame* frame)
    PyObject* tc_frame_globals(tc_frame* frame)
    PyObject* tc_frame_builtins(tc_frame* frame)
    bint tc_has_plain_namespaces(tc_frame* frame)
    PyObject* tc_get_local(tc_frame* frame, int slot)
    void tc_set_local(tc_frame* frame, int slot, PyObject* value)
    unsigned char* tc_frame_bytecode(tc_frame* frame)
    void* tc_get_position(tc_frame* frame)
    void tc_set_position(tc_frame* frame, void* position)
    bint tc_lines_are_traced(tc_frame* frame)
    bint tc_calls_are_traced(tc_frame* frame)


# The instructions of a stack machine. The comments give each one's argument.
cpdef enum Op:
    CONST  # the value
    LOAD  # the name, here and in the next four
    STORE
    ATTRIBUTE
    METHOD  # leaves the callee, and its `self` or a gap
    STORE_ATTRIBUTE
    CALL  # the number of arguments, and the keywords; below them lie the callee, and `self` or a gap
    GAP
    UNARY  # the operator's place in OPERATORS, here and in the next two
    BINARY
    IN_PLACE
    IS  # the constant to compare with
    CONTAINS
    NOT
    INDEX  # a byte for each index (ITEM, or a bit for each part that a slice has), and whether they form a tuple
    STORE_INDEX
    TUPLE  # the number of items, here and in the next six
    LIST
    DICT  # keys and values in turn
    UNPACK
    DUPLICATE
    RAISE_TO_TOP  # moves the item at this depth to the top
    POP
    LOOP  # the number of arguments to `enumerate`, `zip` or the like, or 0 for a bare iterable
    NEXT  # the target, here and in the next three
    JUMP
    JUMP_IF_FALSE
    JUMP_IF_TRUE
    RETURN
    UNSUPPORTED  # only Python can run what follows; the instructions there show which names it reads

cpdef enum:
    ITEM = 8
    LONGEST_LIST = 64  # items in a display, a call or an index

cdef enum Storage:
    LOCAL, CELL, GLOBAL
    LOCAL_OR_GLOBAL  # the variable of an inlined comprehension hides a global only inside it


cdef struct Variable:
    PyObject* name
    Storage storage
    int slot


cdef struct Instruction:
    Op op
    int argument  # a count, a target, an operator or a variable
    int count  # of the values that an index takes
    bint is_last_use  # LOAD: nothing reads this value again.  STORE: nothing reads it at all.
    bint is_tuple, has_only_items
    bint is_slow  # an attempt without Python failed, at some cost
    PyObject* callee  # of the last call, if the machine has a `function` for it; both live as long as the process
    PyObject* function
    PyObject* constant  # also a name, the keywords or the pattern of an index


cdef class Body:
    cdef readonly tuple source
    cdef readonly str name, filename
    cdef public object follow
    cdef Instruction* instructions
    cdef Variable* variables
    cdef int variable_count, length, first_free_slot, positional_count
    cdef Py_ssize_t immediate_bytes  # for all of it, as for a site
    cdef bint has_cells, is_ambiguous
    cdef list kept, offsets
    cdef tuple parameters

    cdef int link(self, code) except -1
    cdef int offset_of(self, code, int pc) except -2
