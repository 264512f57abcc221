"""Basic indices, applied to an array's address and strides without making its views or scalars."""

cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.pyport cimport PY_SSIZE_T_MAX, PY_SSIZE_T_MIN
from libc.string cimport memcpy

from trueno_cy._array.arrays cimport Array, is_complex, size_of

from .body cimport ITEM
from .values cimport (
    GROUP, INT, NODE, OBJECT, SCALAR, STORED, TUPLE_GROUP, Group, allocate, classify, copy, describe_node, dtype_of,
    has_c_order, integer_of, is_array, is_none, new_node, object_of, set_node, set_object,
)

cdef extern from "Python.h":
    Py_ssize_t PySlice_AdjustIndices(Py_ssize_t length, Py_ssize_t* start, Py_ssize_t* stop, Py_ssize_t step)

cnp.import_array()

cdef enum:
    MOST_INDICES = 2 * MOST_AXES
    VIEW_GAIN_NS = 80

cdef enum IndexKind:
    INTEGER, SLICE, NEW_AXIS, ELLIPSIS

cdef struct Index:
    IndexKind kind
    Py_ssize_t start, stop, step


cdef inline bint read_slice(const Value* start, const Value* stop, const Value* step, Index* index) noexcept:
    index.kind, index.step = SLICE, 1
    if not is_none(step) and not (integer_of(step, &index.step) and index.step and -(1LL << 30) < index.step < 1LL << 30):
        return False
    index.start = 0 if index.step > 0 else PY_SSIZE_T_MAX
    index.stop = PY_SSIZE_T_MAX if index.step > 0 else PY_SSIZE_T_MIN
    return (is_none(start) or integer_of(start, &index.start)) and (is_none(stop) or integer_of(stop, &index.stop))


cdef inline Value borrowed(held) noexcept:
    cdef Value value
    value.kind, value.object = OBJECT, <PyObject*>held
    classify(&value)
    return value


cdef bint read_index(const Value* value, Index* index) except -1:
    cdef Value start, stop, step
    if integer_of(value, &index.start):
        index.kind = INTEGER
        return True
    if value.kind != OBJECT:
        return False
    held = <object>value.object
    if type(held) is slice:
        start, stop, step = borrowed(held.start), borrowed(held.stop), borrowed(held.step)
        return read_slice(&start, &stop, &step, index)
    index.kind = NEW_AXIS if held is None else ELLIPSIS
    return held is None or held is Ellipsis


cdef inline const Value* find_ends(int bits, const Value* parts, const Value** ends) noexcept:
    """Point at a slice's start, stop and step, with NULL for one left out. Return the part after them."""
    ends[0], parts = parts if bits & 1 else NULL, parts + (bits & 1)
    ends[1], parts = parts if bits & 2 else NULL, parts + (bits >> 1 & 1)
    ends[2], parts = parts if bits & 4 else NULL, parts + (bits >> 2)
    return parts


cdef int read_indices(const Instruction* instruction, const Value* parts, Index* indices) except -2:
    """Return their number, or -1 if they are not all basic."""
    cdef bytes pattern = <bytes>instruction.constant
    cdef int i, bits, count = len(pattern)
    cdef Value item
    cdef const Value* ends[3]
    if count == 1 and pattern[0] == ITEM and not instruction.is_tuple and parts.kind >= GROUP:
        if parts.kind == GROUP and (<Group>parts.object).kind == TUPLE_GROUP:
            count = (<Group>parts.object).count
            for i in range(count if count <= MOST_INDICES else 0):
                if not read_index(&(<Group>parts.object).items[i], &indices[i]):
                    return -1
            return count if count <= MOST_INDICES else -1
        if type(<object>parts.object) is tuple:
            count = len(<tuple>parts.object)
            for i in range(count if count <= MOST_INDICES else 0):
                item = borrowed((<tuple>parts.object)[i])
                if not read_index(&item, &indices[i]):
                    return -1
            return count if count <= MOST_INDICES else -1
    if count > MOST_INDICES:
        return -1
    for i in range(count):
        bits = pattern[i]
        if bits != ITEM:
            parts = find_ends(bits, parts, ends)
            if not read_slice(ends[0], ends[1], ends[2], &indices[i]):
                return -1
            continue
        if parts.kind == INT:
            indices[i].kind, indices[i].start = INTEGER, parts.number.integer
        elif not read_index(parts, &indices[i]):
            return -1
        parts += 1
    return count


cdef inline bint describe_value(Graph graph, Value* value, Array* array) except -1:
    if value.kind == NODE:
        graph.store(<Node>value.object)
        array[0] = describe_node(<Node>value.object)
        return True
    array.dtype = dtype_of(value.object)
    array.data, array.ndim = cnp.PyArray_BYTES(<cnp.ndarray>value.object), cnp.PyArray_NDIM(<cnp.ndarray>value.object)
    array.shape = <Py_ssize_t*>cnp.PyArray_DIMS(<cnp.ndarray>value.object)
    array.strides = <Py_ssize_t*>cnp.PyArray_STRIDES(<cnp.ndarray>value.object)
    return array.dtype >= 0 and array.ndim > 0


cdef bint apply_indices(const Array* array, Index* indices, int count, Selection* selection) noexcept:
    cdef int i, axis = 0, taken = 0, ellipses = 0
    cdef Index* index
    cdef Py_ssize_t length, stride
    for i in range(count):
        taken, ellipses = taken + (indices[i].kind <= SLICE), ellipses + (indices[i].kind == ELLIPSIS)
    if taken > array.ndim or ellipses > 1:
        return False
    selection.data, selection.ndim, selection.dtype = array.data, 0, array.dtype
    for i in range(count + 1):
        index = &indices[i]
        if i == count or index.kind == ELLIPSIS:
            for _ in range(array.ndim - axis if i == count else array.ndim - taken):
                if selection.ndim == MOST_AXES:
                    return False
                selection.shape[selection.ndim], selection.strides[selection.ndim] = array.shape[axis], array.strides[axis]
                selection.ndim, axis = selection.ndim + 1, axis + 1
            continue
        if index.kind == INTEGER:
            if not -array.shape[axis] <= index.start < array.shape[axis]:
                return False
            selection.data += (index.start + array.shape[axis] * (index.start < 0)) * array.strides[axis]
            axis += 1
            continue
        length, stride = 1, 0
        if index.kind == SLICE:
            length = PySlice_AdjustIndices(array.shape[axis], &index.start, &index.stop, index.step)
            selection.data += index.start * array.strides[axis] if length else 0
            stride, axis = array.strides[axis] * (index.step if length else 1), axis + 1
        if selection.ndim == MOST_AXES:
            return False
        selection.shape[selection.ndim], selection.strides[selection.ndim] = length, stride
        selection.ndim += 1
    return selection.ndim > 0 or not ellipses and not is_complex(array.dtype)


cdef bint select(Graph graph, Value* array, const Instruction* instruction, Selection* selection) except -1:
    """Apply the indices that follow an array on the stack. One element has no axes."""
    cdef Index[MOST_INDICES] indices
    cdef Array whole
    cdef int count = read_indices(instruction, array + 1, indices)
    return count >= 0 and describe_value(graph, array, &whole) and apply_indices(&whole, indices, count, selection)


cdef Node view_of(Graph graph, Value* array, const Selection* selection):
    cdef Node base, view = new_node(STORED, selection.dtype)
    cdef int axis
    view.data, view.ndim, view.size, view.is_view = selection.data, selection.ndim, 1, True
    for axis in range(selection.ndim):
        view.shape[axis], view.strides[axis] = selection.shape[axis], selection.strides[axis]
        view.size *= selection.shape[axis]
    view.is_c_ordered = has_c_order(view.ndim, view.shape, view.strides)
    graph.gain_ns += VIEW_GAIN_NS
    if array.kind == OBJECT:
        view.owner = <object>array.object
        return view
    base = <Node>array.object
    if base.owner is None:
        allocate(base)
        view.data = base.data + (view.data - &base.inside[0])
    view.owner, view.epoch = base.owner, base.epoch
    return view


cdef bint take(Graph graph, Value* array, const Selection* selection, Value* result) except -1:
    if selection.ndim:
        set_node(result, view_of(graph, array, selection))
        return True
    if size_of(selection.dtype) == 8:
        memcpy(result.number.bytes, selection.data, 8)
    else:
        memcpy(result.number.bytes, selection.data, size_of(selection.dtype))
    result.kind, result.dtype = SCALAR, selection.dtype
    graph.gain_ns += ELEMENT_GAIN_NS
    return True


cdef bint take_item(Graph graph, Value* sequence, Py_ssize_t index, Value* result) except -1:
    """Take an item that is within `length_of(sequence)`."""
    cdef Index first = Index(INTEGER, index, 0, 0)
    cdef Array whole
    cdef Selection selection
    if is_array(sequence):
        return (describe_value(graph, sequence, &whole) and apply_indices(&whole, &first, 1, &selection)
                and take(graph, sequence, &selection, result))
    if sequence.kind == GROUP and (<Group>sequence.object).real is None:
        copy(result, &(<Group>sequence.object).items[index])
    else:
        item = object_of(sequence)[index]
        set_object(result, <PyObject*>item)
    return True


cdef inline object end_of(const Value* end):
    return None if end == NULL else object_of(<Value*>end)


cdef object next_entry(int bits, Value** parts):
    cdef const Value* ends[3]
    if bits == ITEM:
        parts[0] += 1
        return object_of(parts[0] - 1)
    parts[0] = <Value*>find_ends(bits, parts[0], ends)
    return slice(end_of(ends[0]), end_of(ends[1]), end_of(ends[2]))


cdef object key_of(const Instruction* instruction, Value* parts):
    """Return the index as Python passes it to `__getitem__`. Any node must be stored."""
    cdef int bits
    if not instruction.is_tuple:
        return next_entry((<bytes>instruction.constant)[0], &parts)
    return tuple([next_entry(bits, &parts) for bits in <bytes>instruction.constant])
