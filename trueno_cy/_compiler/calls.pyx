"""The calls that the machine makes itself: the binding of arguments, and the simplest kinds of function."""

cimport numpy as cnp
from libc.math cimport sqrt

from trueno_cy._runtime.sharing cimport references
from trueno_cy._runtime.vectorcall cimport PyObject_Vectorcall

from . cimport arithmetic
from .arithmetic cimport Elementwise
from .body cimport LONGEST_LIST, Body
from .indexing cimport take_item
from .values cimport (
    GROUP, LIST_GROUP, NODE, Group, blank, clear, is_array, is_ndarray, is_none, is_plain, length_of, node_of, object_of,
    set_bool, set_int, set_object,
)

cnp.import_array()

cdef enum:
    WORTH_SLOW_PATH = 1 << 14  # elements, for a call that our function must check in Python

# What a function may raise about its arguments. The call is then made again, for the program to see.
cdef tuple REFUSALS = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, MemoryError, Warning)
cdef object ANY_ARRAY = cnp.PyArray_FROM_O(())
cdef set USUAL_KEYWORDS = {"axis", "axes", "keepdims", "ddof", "out", "n", "norm", "optimize"}


cdef object call(Graph graph, callee, Arguments* arguments):
    cdef PyObject* objects[LONGEST_LIST + 1]
    cdef int i, named = 0 if arguments.keywords == <PyObject*>None else len(<tuple>arguments.keywords)
    objects[0] = NULL
    for i in range(arguments.count):
        graph.store_value(&arguments.values[i])
        held = object_of(&arguments.values[i])  # which the value owns
        objects[i] = <PyObject*>held
    held = None
    return PyObject_Vectorcall(callee, objects, arguments.count - named, arguments.keywords if named else NULL)


cdef bint are_plain(Arguments* arguments) except -1:
    cdef int i
    for i in range(arguments.count):
        if not is_plain(&arguments.values[i], True):
            return False
    return True


cdef int set_result(Graph graph, Value* result, held) except -1:
    """A new array is private to the machine, as one of its own is."""
    cdef bint is_new = is_ndarray(<PyObject*>held) and references(<PyObject*>held) == 1
    cdef Node node
    set_object(result, <PyObject*>held)
    if is_new and cnp.PyArray_CHKFLAGS(<cnp.ndarray>held, cnp.NPY_ARRAY_OWNDATA) and (node := node_of(result)) is not None:
        node.epoch = graph.epoch
    return 0


cdef inline double size_of_array(Value* array) noexcept:
    return (<Node>array.object).size if array.kind == NODE else cnp.PyArray_SIZE(<cnp.ndarray>array.object)


cdef bint call_purely(Graph graph, callee, Arguments* arguments, Value* result) except -1:
    """Call a function that changes nothing, while other work still waits."""
    cdef double size, cost = 0
    cdef int i
    for i in range(arguments.count):
        if is_array(&arguments.values[i]):
            size = size_of_array(&arguments.values[i])
            cost += size * (1 + sqrt(min(size, 1e6)) / 256)  # a product or a factorisation takes more than its size
    if cost > graph.allowance:
        return False
    graph.allowance -= cost
    if graph.observer is not None:
        graph.observer.note_call(<Body>graph.origin.body, graph.origin.pc, callee)
    try:
        held = call(graph, callee, arguments)
    except REFUSALS:
        return False
    finally:
        if graph.observer is not None:
            graph.observer.note_return()
    set_result(graph, result, held)
    return True


cdef bint suits_substitute(Arguments* arguments) except -1:
    """Whether our function of the same name would do just what NumPy's does, and no slower."""
    cdef Py_ssize_t size = -1
    cdef int i, named = 0 if arguments.keywords == <PyObject*>None else len(<tuple>arguments.keywords)
    for i in range(arguments.count):
        if is_array(&arguments.values[i]):
            array = object_of(&arguments.values[i])
            if array.dtype.kind not in "biufc":
                return False
            size = max(size, array.size)
    if size <= 0 or not are_plain(arguments):
        return False
    return size >= WORTH_SLOW_PATH or arguments.count - named <= 3 and (not named or USUAL_KEYWORDS.issuperset(<tuple>arguments.keywords))


cdef class Function:
    """A function that is left to Python, or to `substitute`. Subclasses do the work themselves."""

    def __init__(self, str parameters="", int most_positional=MOST_PARAMETERS):
        self.parameters = tuple(parameters.split())
        self.most_positional = min(most_positional, len(self.parameters))

    cdef bint apply(self, Graph graph, Arguments* arguments, Value* result) except -1:
        return False

    cdef bint bind(self, Arguments* arguments, Value** given) except -1:
        """Put the arguments in the order of the parameters, with NULL for the others. The first is required."""
        cdef int i, place, named = 0 if arguments.keywords == <PyObject*>None else len(<tuple>arguments.keywords)
        cdef int positional = arguments.count - named
        if not 0 < positional <= self.most_positional:
            return False
        for i in range(MOST_PARAMETERS):
            given[i] = &arguments.values[i] if i < positional else NULL
        for i in range(named):
            name = (<tuple>arguments.keywords)[i]
            place = self.parameters.index(name) if name in self.parameters else 0
            if given[place] != NULL:
                return False
            given[place] = &arguments.values[positional + i]
        return True


cdef class Pure(Function):
    """Changes nothing and gives no warning, when it has no more than these parameters."""

    def __init__(self, callee, str parameters, int most_positional=MOST_PARAMETERS):
        super().__init__(parameters, most_positional)
        self.callee = callee

    cdef bint apply(self, Graph graph, Arguments* arguments, Value* result) except -1:
        cdef Value* given[MOST_PARAMETERS]
        return self.bind(arguments, given) and are_plain(arguments) and call_purely(graph, self.callee, arguments, result)


cdef class Model(Pure):
    """A function of arrays that is inlined as the Python function that `load` returns, or else is pure."""

    def __init__(self, load, bint needs_c_order, callee, str parameters):
        super().__init__(callee, parameters)
        self.load, self.needs_c_order = load, needs_c_order

    cdef bint suits(self, Graph graph, Arguments* arguments) except -1:
        """Whether there is an array among the arguments or their items, and all are as the model needs."""
        cdef Py_ssize_t i, j, arrays = 0
        cdef Value item
        cdef Node node
        if not are_plain(arguments):
            return False
        for i in range(arguments.count):
            for j in range(1 if is_array(&arguments.values[i]) else min(length_of(&arguments.values[i]), <Py_ssize_t>LONGEST_LIST)):
                if is_array(&arguments.values[i]):
                    node = node_of(&arguments.values[i])
                else:
                    take_item(graph, &arguments.values[i], j, blank(&item))
                    node = node_of(&item)
                    clear(&item)
                if node is not None and self.needs_c_order and (not node.is_c_ordered or is_broadcast(node)):
                    return False
                arrays += node is not None
        return arrays > 0


cdef bint is_broadcast(Node node) noexcept:
    """NumPy's functions have several rules for the layout of such an array's copy."""
    cdef int axis
    for axis in range(node.ndim):
        if node.shape[axis] > 1 and not node.strides[axis]:
            return True
    return False


cdef class TypeTest(Pure):
    """`isinstance` and the like, for which any ndarray can stand in for one that is still to compute."""

    cdef bint apply(self, Graph graph, Arguments* arguments, Value* result) except -1:
        if arguments.count != self.most_positional or arguments.keywords != <PyObject*>None or not is_plain(arguments.values, True):
            return False
        if arguments.values.kind == GROUP:
            held = [] if (<Group>arguments.values.object).kind == LIST_GROUP else ()
        else:
            held = ANY_ARRAY if is_array(arguments.values) else object_of(arguments.values)
        if arguments.count == 1:
            set_bool(result, self.callee(held))
            return True
        graph.store_value(&arguments.values[1])
        classes = object_of(&arguments.values[1])
        for each in classes if type(classes) is tuple else (classes,):
            if type(each) is not type:  # a metaclass may have its own test
                return False
        set_bool(result, self.callee(held, classes))
        return True


cdef class Length(Function):
    cdef bint apply(self, Graph graph, Arguments* arguments, Value* result) except -1:
        cdef Py_ssize_t length = length_of(arguments.values) if arguments.count == 1 else -1
        if not 0 <= length < 1 << 30 or arguments.keywords != <PyObject*>None:
            return False
        set_int(result, length)
        return True


cdef class Map(Function):
    """An elementwise function. Python's own numbers go to `of_numbers`, if there is one."""

    cdef readonly Elementwise operation
    cdef object of_numbers

    def __init__(self, Elementwise operation not None, of_numbers=None):
        self.operation, self.of_numbers = operation, of_numbers

    cdef bint apply(self, Graph graph, Arguments* arguments, Value* result) except -1:
        if arguments.count != self.operation.arity or arguments.keywords != <PyObject*>None:
            return False
        if self.of_numbers is not None and is_plain(arguments.values, False):
            return call_purely(graph, self.of_numbers, arguments, result)
        return arithmetic.apply(graph, self.operation, arguments.values, result)


cdef class Clip(Map):
    cdef Elementwise lower, upper

    def __init__(self, both, Elementwise lower not None, Elementwise upper not None):
        super().__init__(both)
        Function.__init__(self, "a min max")
        self.lower, self.upper = lower, upper

    cdef bint apply(self, Graph graph, Arguments* arguments, Value* result) except -1:
        cdef Value* given[MOST_PARAMETERS]
        cdef Value[2] pair  # borrowed
        if not self.bind(arguments, given) or node_of(given[0]) is None:
            return False
        if is_none(given[1]) == is_none(given[2]) or arguments.count < 3 and not arguments.is_method:
            return Map.apply(self, graph, arguments, result)
        cdef Value* limit = given[2] if is_none(given[1]) else given[1]
        node_of(limit)
        pair[0], pair[1] = given[0][0], limit[0]
        return arithmetic.apply(graph, self.upper if is_none(given[1]) else self.lower, pair, result)
