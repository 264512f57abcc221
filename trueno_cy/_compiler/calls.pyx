"""The calls that the machine makes itself: each kind of function, and what it does with its arguments."""

cimport numpy as cnp
from libc.math cimport sqrt
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from trueno_cy._array cimport fp_errors
from trueno_cy._array.arrays cimport Array, index_of_axis, size_of
from trueno_cy._ops.matmul.cpu cimport multiply_at_once
from trueno_cy._ops.reduce.driver cimport INDEX, ReductionKernel, reduce_at_once
from trueno_cy._runtime.kernels cimport TC_DTYPES, TC_bool, TC_float16, TC_float32, TC_float64, TC_int64

from . cimport arithmetic
from .arithmetic cimport Elementwise
from .body cimport LONGEST_LIST, Body
from .indexing cimport take_item
from .short cimport load_short
from .values cimport (
    CAST, FLOAT, GROUP, INT, MOST_AXES, NODE, OBJECT, ROLL, SCALAR, SHORT_BYTES, STORED, Group, Node, Number, allocate, clear,
    code_of_argument, constant_node, convert, copy, describe_node, dtype_object, integer_of, is_array, is_ndarray,
    is_none, is_number, is_pending, is_plain, length_of, new_node, node_of, object_of, set_c_strides, set_int, set_node,
    set_object, shape_like, use,
)

cdef extern from "Python.h":
    object PyObject_Vectorcall(object function, PyObject** arguments, size_t count, PyObject* keywords)

cnp.import_array()

cdef enum:
    MOST_PARAMETERS = 5
    WORTH_FUSING = 1024  # elements, with a reduction
    WORTH_SLOW_PATH = 1 << 14  # elements, for a call that our function must check in Python

# What a function may raise about its arguments. The call is then made again, for the program to see.
cdef tuple REFUSALS = (TypeError, ValueError, LookupError, ArithmeticError, MemoryError, Warning)
cdef set USUAL_KEYWORDS = {"axis", "keepdims", "ddof", "out"}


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
    cdef bint is_new = is_ndarray(<PyObject*>held) and (<PyObject*>held).ob_refcnt == 1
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
            if array.dtype.kind not in "biuf":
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


cdef class Model(Function):
    """A function of an array that is inlined as the Python function that `load` returns."""

    def __init__(self, load):
        self.load = load


cdef class Pure(Function):
    """Changes nothing and gives no warning, when it has no more than these parameters."""

    cdef object callee

    def __init__(self, callee, str parameters, int most_positional=MOST_PARAMETERS):
        super().__init__(parameters, most_positional)
        self.callee = callee

    cdef bint apply(self, Graph graph, Arguments* arguments, Value* result) except -1:
        cdef Value* given[MOST_PARAMETERS]
        return self.bind(arguments, given) and are_plain(arguments) and call_purely(graph, self.callee, arguments, result)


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


cdef bint is_finite(Value* value) except -1:
    """`value` is a scalar or a contiguous array."""
    cdef Node node = node_of(value)
    cdef const char* data = &value.number.bytes[0] if node is None else node.data
    cdef Py_ssize_t i, count = 1 if node is None else node.size
    cdef int dtype = value.dtype if node is None else node.dtype
    cdef uint64_t wide = 0
    cdef uint32_t narrow = 0
    # Adding to an exponent of all ones carries into the sign.
    for i in range(count if dtype == TC_float64 else 0):
        wide |= ((<uint64_t*>data)[i] & 0x7FF0000000000000ULL) + 0x0010000000000000ULL
    for i in range(count if dtype == TC_float32 else 0):
        narrow |= ((<uint32_t*>data)[i] & 0x7F800000U) + 0x00800000U
    return not (wide >> 63 or narrow >> 31)


cdef bint is_beyond_suspicion(Graph graph, Value* result) except -1:
    """NumPy may warn of a sum or a product that is not finite. Clear such a result."""
    if not fp_errors.errors_not_ignored() or is_finite(result):
        return True
    graph.was_wasted = True
    clear(result)
    return False


cdef inline int note_kernel(Graph graph, double gain_ns) except -1:
    graph.gain_ns += gain_ns
    if graph.observer is not None:
        graph.observer.note_kernel(<Body>graph.origin.body, graph.origin.pc)
    return 0


cdef class Product(Function):
    """`ours` multiplies two arrays of at most `most_axes` axes."""

    cdef object ours
    cdef int most_axes

    def __init__(self, ours, int most_axes):
        self.ours, self.most_axes = ours, most_axes

    cdef bint apply(self, Graph graph, Arguments* arguments, Value* result) except -1:
        cdef Node node
        cdef int i
        if arguments.count != 2 or arguments.keywords != <PyObject*>None or fp_errors.errors_not_ignored() & fp_errors.UNDERFLOW:
            return False
        for i in range(2):
            node = node_of(&arguments.values[i])
            if node is None or node.size == 0 or node.ndim > self.most_axes or size_of(node.dtype) < 4:
                return False
        note_kernel(graph, 300)
        if not (graph.observer is None and self.multiply_short(graph, <Node>arguments.values[0].object, node, result)):
            if not call_purely(graph, self.ours, arguments, result):
                return False
        return is_beyond_suspicion(graph, result)

    cdef bint multiply_short(self, Graph graph, Node a, Node b, Value* result) except -1:
        cdef Py_ssize_t rows = a.shape[0] if a.ndim == 2 else 1, columns = b.shape[1] if b.ndim == 2 else 1
        if a.dtype != b.dtype or a.dtype < TC_float32 or max(a.ndim, b.ndim) > 2 or a.shape[a.ndim - 1] != b.shape[0]:
            return False
        if rows * columns * size_of(a.dtype) > SHORT_BYTES or a.ndim + b.ndim == 2 and self.most_axes == 2:  # `dot` has another order
            return False
        graph.store(a)
        graph.store(b)
        cdef Array[2] factors
        factors[0], factors[1] = describe_node(a), describe_node(b)
        cdef Node node = None if a.ndim + b.ndim == 2 else new_node(STORED, a.dtype)
        if not multiply_at_once(graph.target, factors, &result.number.bytes[0] if node is None else &node.inside[0]):
            return False
        if node is None:
            result.kind, result.dtype = SCALAR, a.dtype
            return True
        node.ndim, node.shape[0], node.shape[1] = a.ndim + b.ndim - 2, rows if a.ndim == 2 else columns, columns
        node.data, node.epoch = node.inside, graph.epoch
        set_c_strides(node)
        set_node(result, node)
        return True


cdef class Reduction(Function):
    """`kernel_for` gives the reduction kernel for a dtype and a length. The parameters are some of a, axis, keepdims and ddof."""

    cdef object ours, kernel_for
    cdef list programs
    cdef bint may_warn

    def __init__(self, ours, kernel_for, str parameters, int most_positional, bint may_warn):
        super().__init__(parameters, most_positional)
        self.ours, self.kernel_for, self.may_warn = ours, kernel_for, may_warn
        self.programs = [None] * TC_DTYPES

    cdef bint apply(self, Graph graph, Arguments* arguments, Value* result) except -1:
        cdef Value* given[MOST_PARAMETERS]
        cdef Node source = node_of(arguments.values) if self.bind(arguments, given) else None
        if source is None or source.size == 0 or source.dtype == TC_float16 or not are_plain(arguments):
            return False
        if self.may_warn and fp_errors.errors_not_ignored() & fp_errors.UNDERFLOW:
            return False
        if given[3] != NULL and not (given[3].kind == INT and 0 <= given[3].number.integer < 1 << 30):
            return False
        note_kernel(graph, 1000 + source.size / 4.0)
        if not (self.fuse(graph, source, given, result) if is_pending(source)
                else arguments.count == 1 and self.reduce_short(graph, source, result)):
            if not call_purely(graph, self.ours, arguments, result):
                return False
        return not self.may_warn or is_beyond_suspicion(graph, result)

    cdef bint reduce_short(self, Graph graph, Node source, Value* result) except -1:
        cdef char[SHORT_BYTES] elements
        if self.kernel_for is None or graph.observer is not None or not source.is_c_ordered:
            return False
        if source.dtype < TC_float32 or source.size * size_of(source.dtype) > SHORT_BYTES:
            return False
        if self.programs[source.dtype] is None:
            self.programs[source.dtype] = self.kernel_for(dtype_object(source.dtype), False)
        cdef ReductionKernel reduction_kernel = self.programs[source.dtype]
        if reduction_kernel.form == INDEX or reduction_kernel.result_dtype != source.dtype:
            return False
        load_short(source, source, source.dtype, elements)
        reduce_at_once(graph.target, reduction_kernel, elements, source.size, result.number.bytes)
        result.kind, result.dtype = SCALAR, source.dtype
        return True

    cdef bint fuse(self, Graph graph, Node source, Value** given, Value* result) except -1:
        if self.kernel_for is None or not source.is_c_ordered or source.size < WORTH_FUSING and graph.observer is None:
            return False
        axis, keepdims = None if is_none(given[1]) else object_of(given[1]), given[2] != NULL and object_of(given[2])
        listed = range(source.ndim) if axis is None else axis if type(axis) is tuple else (axis,)
        cdef list axes = sorted([index_of_axis(entry, source.ndim) for entry in listed])
        if type(keepdims) is not bool or not axes or axes[0] < 0 or axes != list(range(axes[0], axes[0] + len(axes))):
            return False
        cdef Py_ssize_t[3] outline = [1, 1, 1]
        cdef int i, first = axes[0], end = first + len(axes)
        cdef list shape = []
        for i in range(source.ndim):
            outline[(i >= first) + (i >= end)] *= source.shape[i]
            if keepdims or not first <= i < end:
                shape.append(1 if first <= i < end else source.shape[i])
        cdef ReductionKernel reduction_kernel = self.kernel_for(dtype_object(source.dtype), outline[1] >= 1LL << 31)
        if reduction_kernel is None or outline[1] == 1 or reduction_kernel.form == INDEX and type(axis) is tuple:
            return False
        reduced = graph.reduce(source, reduction_kernel, (outline[0], outline[1], outline[2]), 0 if given[3] == NULL else given[3].number.integer)
        if shape:
            reduced.resize(shape, refcheck=False)  # in place, so that the result is no view
        else:
            reduced = reduced[0, 0]
        set_result(graph, result, reduced)
        return True


cdef bint lay_out_like(Node node, Node like) noexcept:
    """As order "K" does. For broadcast arrays, NumPy has several rules."""
    cdef int axis
    for axis in range(like.ndim):
        if like.strides[axis] == 0 and like.shape[axis] > 1:
            return False
    shape_like(node, like)
    return node.size > 0


cdef class Copy(Pure):
    """`copy`, `astype`, `array` and `asarray`: the parameters are the array, and perhaps its new dtype."""

    cdef public bint is_c_ordered, may_return_source, needs_dtype

    cdef bint apply(self, Graph graph, Arguments* arguments, Value* result) except -1:
        cdef Value* given[MOST_PARAMETERS]
        if not self.bind(arguments, given) or self.needs_dtype and is_none(given[1]):
            return False
        cdef Node source = node_of(given[0])
        if source is None:
            return given[1] == NULL and (gather_numbers(graph, given[0], result) or Pure.apply(self, graph, arguments, result))
        cdef int dtype = source.dtype if is_none(given[1]) else code_of_argument(given[1])
        if dtype == source.dtype and self.may_return_source:
            copy(result, given[0])
            return True
        cdef Node node = new_node(CAST, dtype)
        if dtype < 0 or not lay_out_like(node, source) or not arithmetic.fits(source, node):
            return False
        if self.is_c_ordered:
            set_c_strides(node)
        set_node(result, arithmetic.cast(graph, source, node, "cast"))
        return True


cdef bint gather_numbers(Graph graph, Value* listed, Value* result) except -1:
    """Make the array of a short display of floats, or of rows of them."""
    if listed.kind != GROUP or (<Group>listed.object).real is not None or (<Group>listed.object).count == 0:
        return False
    cdef Group rows = <Group>listed.object
    cdef Node node = new_node(STORED, TC_float64)
    cdef bint is_nested = rows.items[0].kind == GROUP, has_float = False
    cdef int i, j, count = rows.count if is_nested else 1, width = (<Group>rows.items[0].object).count if is_nested else rows.count
    cdef Value* row = listed
    cdef Value* item
    if not 0 < count * width * sizeof(double) <= SHORT_BYTES:
        return False
    for i in range(count):
        row = &rows.items[i] if is_nested else listed
        if row.kind != GROUP or (<Group>row.object).real is not None or (<Group>row.object).count != width:
            return False
        for j in range(width):
            item = &(<Group>row.object).items[j]
            if not is_number(item) or not convert(item, TC_float64, <Number*>node.inside + i * width + j):
                return False
            has_float |= item.kind == FLOAT or item.kind == SCALAR and item.dtype == TC_float64
    if not has_float:
        return False
    node.ndim, node.shape[0], node.shape[1] = 1 + is_nested, count if is_nested else width, width
    set_c_strides(node)
    node.data, node.epoch = node.inside, graph.epoch
    graph.gain_ns += 300
    set_node(result, node)
    return True


cdef int read_integers(Graph graph, Value* value, Py_ssize_t* integers) except -2:
    """Read one integer or a tuple or list of them. Return their number, or -1."""
    if integer_of(value, integers):
        return 1
    cdef Py_ssize_t i, count = -1 if is_array(value) else length_of(value)
    cdef Value item
    cdef bint is_integer
    item.object = NULL
    for i in range(count if count <= MOST_AXES else 0):
        take_item(graph, value, i, &item)
        is_integer = integer_of(&item, &integers[i])
        clear(&item)
        if not is_integer:
            return -1
    return count if count <= MOST_AXES else -1


cdef class Fill(Function):
    """`empty`, `zeros`, `ones` and `full`, or their `_like` forms. `number` is None for `empty`, and ... for `full`."""

    cdef object number
    cdef bint is_like

    def __init__(self, number, bint is_like):
        super().__init__("a fill_value dtype" if number is Ellipsis else "a dtype")
        self.number, self.is_like = number, is_like

    cdef bint apply(self, Graph graph, Arguments* arguments, Value* result) except -1:
        cdef Value* given[MOST_PARAMETERS]
        cdef Value filling
        cdef Number number
        cdef bint is_full = self.number is Ellipsis
        if not self.bind(arguments, given) or is_full and (given[1] == NULL or not is_number(given[1])):
            return False
        if is_full:
            filling = given[1][0]
        else:
            filling.kind, filling.dtype, filling.number.integer = SCALAR, TC_bool, self.number == 1
        cdef Node like = node_of(given[0]) if self.is_like else None
        cdef Node node = new_node(CAST, TC_float64)
        cdef double size = 1
        cdef int axis
        if self.is_like and like is None:
            return False
        if not is_none(given[1 + is_full]):
            node.dtype = code_of_argument(given[1 + is_full])
        elif self.is_like or is_full and filling.kind != FLOAT:
            node.dtype = like.dtype if self.is_like else TC_int64 if filling.kind == INT else filling.dtype
        if node.dtype < 0 or not convert(&filling, node.dtype, &number):
            return False
        if not self.is_like:
            node.ndim = read_integers(graph, given[0], node.shape)
            for axis in range(node.ndim):
                size *= max(node.shape[axis], 0)
            if node.ndim <= 0 or not 0 < size < 1e15:
                return False
            set_c_strides(node)
        elif not lay_out_like(node, like):
            return False
        if self.number is None:
            node.kind, node.epoch = STORED, graph.epoch
            graph.gain_ns += 100
            allocate(node)
        else:
            arithmetic.cast(graph, constant_node(&number, node.dtype), node, "cast")
        set_node(result, node)
        return True


cdef class Identity(Pure):
    cdef bint apply(self, Graph graph, Arguments* arguments, Value* result) except -1:
        cdef Py_ssize_t i, order = 0
        if arguments.count != 1 or arguments.keywords != <PyObject*>None or not integer_of(arguments.values, &order):
            return Pure.apply(self, graph, arguments, result)
        if not 0 < order < 1 << 8 or order * order * sizeof(double) > SHORT_BYTES or graph.observer is not None:
            return Pure.apply(self, graph, arguments, result)
        cdef Node node = new_node(STORED, TC_float64)
        node.ndim, node.shape[0], node.shape[1], node.data, node.epoch = 2, order, order, node.inside, graph.epoch
        set_c_strides(node)
        for i in range(node.size):
            (<double*>node.inside)[i] = i % (order + 1) == 0
        graph.gain_ns += 500
        set_node(result, node)
        return True


cdef class Roll(Function):
    cdef bint apply(self, Graph graph, Arguments* arguments, Value* result) except -1:
        cdef Value* given[MOST_PARAMETERS]
        cdef Py_ssize_t[MOST_AXES] shifts, axes
        cdef Node source = node_of(arguments.values) if self.bind(arguments, given) else None
        if source is None or source.size < 2 or given[1] == NULL or is_none(given[2]) and source.ndim > 1:
            return False
        axes[0] = 0
        cdef int shift_count = read_integers(graph, given[1], shifts)
        cdef int i, axis_count = 1 if is_none(given[2]) else read_integers(graph, given[2], axes)
        cdef Node node = new_node(ROLL, source.dtype)
        if min(shift_count, axis_count) < 1 or shift_count not in (1, axis_count) or not lay_out_like(node, source):
            return False
        cdef Py_ssize_t* total = <Py_ssize_t*>memset(node.inside, 0, sizeof(shifts))
        cdef Py_ssize_t axis, length
        for i in range(axis_count):
            if not -source.ndim <= axes[i] < source.ndim:
                return False
            axis = axes[i] + source.ndim * (axes[i] < 0)
            length = source.shape[axis]
            total[axis] = (total[axis] + shifts[i % shift_count] % length + length) % length
        graph.store(source)
        node.is_checked = True
        use(node, source)
        graph.add(node, "roll")
        graph.gain_ns += 3000
        set_node(result, node)
        return True


cdef class Concatenate(Pure):
    cdef bint apply(self, Graph graph, Arguments* arguments, Value* result) except -1:
        cdef Value* given[MOST_PARAMETERS]
        if not self.bind(arguments, given):
            return False
        return self.join(graph, given[0], given[1], result) or Pure.apply(self, graph, arguments, result)

    cdef bint join(self, Graph graph, Value* listed, Value* along, Value* result) except -1:
        if listed.kind != GROUP or (<Group>listed.object).real is not None or (<Group>listed.object).count == 0:
            return False
        cdef Group pieces = <Group>listed.object
        cdef Node view, node = None, piece = node_of(&pieces.items[0])
        cdef Py_ssize_t axis = 0, done = 0
        cdef int i, other
        if piece is None or along != NULL and not (integer_of(along, &axis) and -piece.ndim <= axis < piece.ndim):
            return False
        axis += piece.ndim * (axis < 0)
        node = new_node(STORED, piece.dtype)
        node.ndim = piece.ndim
        memcpy(node.shape, piece.shape, sizeof(piece.shape))
        node.shape[axis] = 0
        for i in range(pieces.count):
            piece = node_of(&pieces.items[i])
            if piece is None or piece.dtype != node.dtype or piece.ndim != node.ndim or not piece.size:
                return False
            for other in range(node.ndim):
                if other != axis and piece.shape[other] != node.shape[other] or piece.shape[other] > 1 and not piece.strides[other]:
                    return False
            if not piece.is_c_ordered:
                return False
            node.shape[axis] += piece.shape[axis]
        set_c_strides(node)
        node.epoch = graph.epoch
        if node.size * size_of(node.dtype) <= SHORT_BYTES and graph.observer is None:
            node.data = node.inside
        else:
            allocate(node)
        for i in range(pieces.count):
            piece = <Node>pieces.items[i].object
            if node.owner is None and axis == 0 and not is_pending(piece):
                load_short(piece, piece, node.dtype, node.data + done * node.strides[0])
                done += piece.shape[0]
                continue
            view = new_node(STORED, node.dtype)
            shape_like(view, piece)
            memcpy(view.strides, node.strides, sizeof(node.strides))
            view.data, view.owner, view.epoch = node.data + done * node.strides[axis], node.owner, node.epoch
            arithmetic.assign(graph, view, piece)
            done += piece.shape[axis]
        graph.gain_ns += 400
        set_node(result, node)
        return True
