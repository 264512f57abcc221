"""NumPy's functions that make an array by copying, filling or joining."""

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.string cimport memset

from trueno_cy._array.arrays cimport size_of
from trueno_cy._runtime.kernels cimport TC_bool, TC_float64, TC_int64
from trueno_cy._runtime.sharing cimport references

from . cimport arithmetic
from .body cimport LONGEST_LIST
from .calls cimport MOST_PARAMETERS, Arguments, Function, Pure, is_broadcast
from .graph cimport LARGE_BYTES, Graph
from .indexing cimport take_item
from .short cimport load_short
from .values cimport (
    CAST, FLOAT, GROUP, INT, MOST_AXES, ROLL, SCALAR, SHORT_BYTES, STORED, Group, Node, Number, Value, allocate, blank, clear,
    code_of_argument, constant_node, convert, convert_any, copy, integer_of, is_array, is_none, is_number, is_pending,
    length_of, new_node, node_of, set_c_strides, set_node, shape_like, use,
)

cnp.import_array()

cpdef enum Joining:
    CONCATENATE, STACK
    ROWS, SIDE_BY_SIDE, COLUMNS  # `vstack`, `hstack` and `column_stack`


cdef bint lay_out_like(Node node, Node like) noexcept:
    """As order "K" does."""
    shape_like(node, like)
    return node.size > 0 and not is_broadcast(like)


cdef class Copy(Pure):
    """`copy`, `astype`, `array` and `asarray`: the parameters are the array, and perhaps its new dtype."""

    cdef public bint is_c_ordered, may_return_source, needs_dtype

    cdef bint apply(self, Graph graph, Arguments* arguments, Value* result) except -1:
        cdef Value* given[MOST_PARAMETERS]
        if not self.bind(arguments, given) or self.needs_dtype and is_none(given[1]):
            return False
        cdef Node source = node_of(given[0])
        if source is None:
            return given[1] == NULL and (gather_numbers(graph, given[0], result) or join(graph, given[0], STACK, 0, result)
                                         or Pure.apply(self, graph, arguments, result))
        cdef int dtype = source.dtype if is_none(given[1]) else code_of_argument(given[1])
        if dtype == source.dtype and self.may_return_source:
            copy(result, given[0])
            return True
        cdef Node node = new_node(CAST, dtype)
        if dtype < 0 or not source.size:
            return False
        if self.is_c_ordered:
            shape_like(node, source)
            set_c_strides(node)
        if not (self.is_c_ordered or lay_out_like(node, source)) or not arithmetic.fits(source, node):
            return False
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
        cdef Number[2] number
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
        if node.dtype < 0 or not convert_any(&filling, node.dtype, number):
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
            arithmetic.cast(graph, constant_node(number, node.dtype), node, "cast")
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


cdef class Join(Pure):
    """`concatenate` and its kin. The parameters are the arrays, and perhaps the axis."""

    cdef public Joining joining

    cdef bint apply(self, Graph graph, Arguments* arguments, Value* result) except -1:
        cdef Value* given[MOST_PARAMETERS]
        cdef Py_ssize_t axis = 0
        if not self.bind(arguments, given):
            return False
        if (given[1] == NULL or integer_of(given[1], &axis)) and join(graph, given[0], self.joining, axis, result):
            return True
        return Pure.apply(self, graph, arguments, result)


cdef bint join(Graph graph, Value* listed, Joining joining, Py_ssize_t axis, Value* result) except -1:
    cdef Py_ssize_t i, count = -1 if is_array(listed) else length_of(listed)
    cdef list pieces = []
    cdef Value item
    cdef Node piece
    for i in range(count if count <= LONGEST_LIST else 0):
        take_item(graph, listed, i, blank(&item))
        piece = node_of(&item)
        clear(&item)
        if piece is None or not piece.size or not piece.is_c_ordered or is_broadcast(piece):
            return False
        pieces.append(piece)
    if not pieces:
        return False
    if joining > STACK:
        axis = joining == COLUMNS or joining == SIDE_BY_SIDE and piece.ndim > 1
        joining = STACK if piece.ndim == 1 and joining != SIDE_BY_SIDE else CONCATENATE
    cdef int ndim = piece.ndim + (joining == STACK)
    if ndim > MOST_AXES or not -ndim <= axis < ndim:
        return False
    axis += ndim * (axis < 0)
    cdef Node node = joined_like(pieces, joining == STACK, axis)
    if node is None:
        return False
    node.epoch = graph.epoch
    if node.size * size_of(node.dtype) <= SHORT_BYTES and graph.observer is None:
        node.data = node.inside
    else:
        allocate(node)
    fill_from(graph, node, pieces, joining == STACK, axis, listed)
    graph.gain_ns += 400 + 1500 * (joining == STACK)
    set_node(result, node)
    return True


cdef Node joined_like(list pieces, bint is_new_axis, int axis):
    """Return a node of the result's shape, or None if the pieces differ."""
    cdef Node piece, first = pieces[0], node = new_node(STORED, first.dtype)
    cdef int other
    node.ndim, node.shape[axis] = first.ndim + is_new_axis, 0
    for piece in pieces:
        if piece.dtype != first.dtype or piece.ndim != first.ndim:
            return None
        for other in range(first.ndim):
            if is_new_axis or other != axis:
                if piece.shape[other] != first.shape[other]:
                    return None
                node.shape[other + (is_new_axis and other >= axis)] = first.shape[other]
        node.shape[axis] += 1 if is_new_axis else piece.shape[axis]
    set_c_strides(node)
    return node


cdef int fill_from(Graph graph, Node node, list pieces, bint is_new_axis, int axis, Value* listed) except -1:
    """Large pieces that only a display holds are computed straight into their places, in one pass."""
    cdef bint is_display = listed.kind == GROUP and (<Group>listed.object).real is None and references(listed.object) == 1
    cdef bint has_waiting = False
    cdef char* place = node.data
    cdef Node piece, view
    cdef int i, other
    for i in range(len(pieces)):
        piece = pieces[i]
        view = new_node(STORED, node.dtype)
        shape_like(view, piece)
        for other in range(piece.ndim):
            view.strides[other] = node.strides[other + (is_new_axis and other >= axis)]
        view.data, view.owner, view.epoch = place, node.owner, node.epoch
        place += node.strides[axis] * (1 if is_new_axis else piece.shape[axis])
        if node.owner is None and axis == 0 and not is_pending(piece):
            load_short(piece, piece, node.dtype, view.data)
        elif is_display and piece.size >= LARGE_BYTES // 64 and graph.send(piece, view):
            clear(&(<Group>listed.object).items[i])
            has_waiting = True
        else:
            arithmetic.assign(graph, view, piece)
    return graph.flush() if has_waiting else 0
