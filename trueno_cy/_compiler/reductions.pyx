"""Reductions and matrix products, which the machine computes at once."""

cimport numpy as cnp
from cpython.object cimport PyObject

from trueno_cy._array cimport fp_errors
from trueno_cy._array.arrays cimport Array, index_of_axis, is_complex, size_of
from trueno_cy._ops.matmul.cpu cimport multiply_at_once
from trueno_cy._ops.reduce.driver cimport INDEX, ReductionKernel, reduce_at_once
from trueno_cy._runtime.kernels cimport TC_DTYPES, TC_bool, TC_float16, TC_float32, TC_float64, TC_int64

from .body cimport Body
from .calls cimport MOST_PARAMETERS, Arguments, Function, are_plain, call_purely, set_result
from .graph cimport Graph
from .short cimport load_short
from .values cimport (
    INT, SCALAR, SHORT_BYTES, STORED, Node, Value, clear, describe_node, dtype_object, is_none, is_pending, new_node,
    node_of, object_of, set_c_strides, set_node,
)

cdef extern from "common/non_finite.h":
    bint tc_are_finite(const char* reals, Py_ssize_t bytes, int size)

cnp.import_array()

cdef enum:
    WORTH_FUSING = 32768  # elements
    WORTH_COUNTING = 4 << 20  # below it, a mask is stored and counted, in place of being widened and summed


cdef bint is_finite(Value* value) except -1:
    """`value` is a scalar or a contiguous array."""
    cdef Node node = node_of(value)
    cdef const char* data = &value.number.bytes[0] if node is None else node.data
    cdef Py_ssize_t count = 1 if node is None else node.size
    cdef int dtype = value.dtype if node is None else node.dtype
    return dtype not in (TC_float32, TC_float64) or tc_are_finite(data, count * size_of(dtype), size_of(dtype))


cdef bint is_beyond_suspicion(Graph graph, Value* result) except -1:
    """NumPy may warn of a sum or a product that is not finite. Clear such a result."""
    if not fp_errors.errors_not_ignored() or is_finite(result):
        return True
    graph.was_wasted = True
    clear(result)
    return False


cdef inline int note_kernel(Graph graph, double gain_ns) except -1:
    graph.gain_ns, graph.must_run = graph.gain_ns + gain_ns, True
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
            if node is None or node.size == 0 or node.ndim > self.most_axes or size_of(node.dtype) < 4 or is_complex(node.dtype):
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
        if source is None or source.size == 0 or source.dtype == TC_float16 or is_complex(source.dtype) or not are_plain(arguments):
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

    cdef ReductionKernel usual_kernel(self, int dtype):
        if self.programs[dtype] is None:
            self.programs[dtype] = self.kernel_for(dtype_object(dtype), False)
        return self.programs[dtype]

    cdef bint reduce_short(self, Graph graph, Node source, Value* result) except -1:
        cdef char[SHORT_BYTES] elements
        if self.kernel_for is None or graph.observer is not None or not source.is_c_ordered:
            return False
        if source.dtype < TC_float32 or source.size * size_of(source.dtype) > SHORT_BYTES:
            return False
        cdef ReductionKernel reduction_kernel = self.usual_kernel(source.dtype)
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
        cdef ReductionKernel reduction_kernel = (self.usual_kernel(source.dtype) if outline[1] < 1LL << 31
                                                 else self.kernel_for(dtype_object(source.dtype), True))
        if reduction_kernel is None or outline[1] == 1 or reduction_kernel.form == INDEX and type(axis) is tuple:
            return False
        if source.dtype == TC_bool and reduction_kernel.result_dtype == TC_int64 and not shape and source.size < WORTH_COUNTING:
            return False
        ddof = 0 if given[3] == NULL else given[3].number.integer
        reduced = graph.reduce(source, reduction_kernel, (outline[0], outline[1], outline[2]), ddof)
        if shape:
            reduced.resize(shape, refcheck=False)  # in place, so that the result is no view
        else:
            reduced = reduced[0, 0]
        set_result(graph, result, reduced)
        return True
