"""NumPy's functions that make an array by copying, filling or joining."""

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.string cimport memcpy, memset

from trueno_cy._array.arrays cimport size_of
from trueno_cy._runtime.kernels cimport TC_bool, TC_float64, TC_int64

from . cimport arithmetic
from .calls cimport MOST_PARAMETERS, Arguments, Function, Pure
from .graph cimport Graph
from .indexing cimport take_item
from .short cimport load_short
from .values cimport (
    CAST, FLOAT, GROUP, INT, MOST_AXES, ROLL, SCALAR, SHORT_BYTES, STORED, Group, Node, Number, Value, allocate, clear,
    code_of_argument, constant_node, convert, copy, integer_of, is_array, is_none, is_number, is_pending, length_of,
    new_node, node_of, set_c_strides, set_node, shape_like, use,
)

cnp.import_array()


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
