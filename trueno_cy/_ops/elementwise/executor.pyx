"""Runs one elementwise operation over broadcast arrays, as a kernel of the loop engine."""

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from trueno_cy._array cimport layout, loop as engine
from trueno_cy._array.arrays cimport code_of_dtype, from_any_ndarray, new_array, from_ndarray, part_dtype, size_of, type_number_of
from trueno_cy._array.fp_errors cimport has_exact_flags, narrows, possible_errors
from trueno_cy._array.layout cimport Space
from trueno_cy._array.loop cimport EXACT, STAGED, Kernel, Operand, Step, Workspace
from trueno_cy._dispatch.error_log cimport ErrorLog, current_log
from trueno_cy._runtime cimport tiles
from trueno_cy._runtime.kernels cimport Target, current_target, tc_convert, tc_copy_kernels, tc_patch
from trueno_cy._runtime.sharing cimport leave_spare, take_spare
from trueno_cy._runtime.threads cimport tc_enter_default_mode, tc_restore_mode

from .kernel_call cimport call_kernel

cnp.import_array()

cdef enum:
    SHORT = 1024  # elements, for which binding a loop would take longer than running it
    SHORT_PACKED = 128
    BRIEF = 1000  # nanoseconds; a longer array that takes less needs neither threads nor the GIL's release
    OPERANDS = TC_MAX_INPUTS + 1
    MOST_STEPS = 2 * OPERANDS + 1
    CAST_IN_ADVANCE = 8192  # NumPy casts vectors up to this length before the call, and says so in a warning

cdef PyObject* idle_workspace = NULL
cdef list flops_of_rows = []


def set_flops(list flops not None):
    """Give each row of the operation table its flops per element, in 32 and in 64 bits."""
    global flops_of_rows
    flops_of_rows = flops


cdef tuple kinds_of(int key, int arity):
    """Return the dtypes, or Python's types, that a key stands for."""
    cdef list kinds = []
    cdef int code, _
    for _ in range(arity):
        code, key = key % CODES, key // CODES
        kinds.insert(0, cnp.PyArray_DescrFromType(type_number_of(code)) if code < TC_DTYPES else (int, float, complex)[code - TC_DTYPES])
    return tuple(kinds)


cdef class Loop:
    """One kernel of an operation, chosen for some argument dtypes.

    `dtypes` are the kernel's own, and `result` is what a new array gets.
    """

    def __init__(self, int row, tuple dtypes, result, double cost, Loop uniform):
        self.row, self.arity, self.dtypes, self.result = row, len(dtypes) - 1, dtypes, result
        self.uniform = uniform
        for i in range(self.arity):
            self.wanted[i] = code_of_dtype(dtypes[i])
        self.kernel_dtype = self.wanted[self.arity - 1]
        self.produced, self.result_dtype = code_of_dtype(dtypes[self.arity]), code_of_dtype(result)
        self.cost_ns = cost * size_of(self.kernel_dtype) / 4

    def run(self, inputs, cnp.ndarray out, cnp.ndarray mask=None):
        """Run on arrays of any class; return the result, or None if that needs NumPy's help."""
        cdef Array[OPERANDS] arrays
        if len(inputs) != self.arity:
            raise TypeError(f"expected {self.arity} inputs, got {len(inputs)}")
        for i, source in enumerate(inputs):
            if source is None or not from_any_ndarray(&arrays[i], source):
                return None
        return execute(self, arrays, out, mask)


cdef inline object execute_on_short_vectors(Loop loop, const Array* arrays):
    """The commonest small call, which needs no broadcasting, packing or casts. Return None for any other."""
    cdef const char* inputs[TC_MAX_INPUTS]
    cdef Py_ssize_t length = 0
    cdef unsigned uniform = 0
    cdef int i
    for i in range(loop.arity):
        inputs[i] = arrays[i].data
        if arrays[i].dtype != loop.wanted[i] or arrays[i].swapped or arrays[i].ndim > 1:
            return None
        if arrays[i].ndim == 0:
            uniform |= 1 << i
        elif arrays[i].strides[0] != size_of(arrays[i].dtype) or not 0 < arrays[i].shape[0] <= SHORT or 0 < length != arrays[i].shape[0]:
            return None
        else:
            length = arrays[i].shape[0]
    if length == 0 or loop.produced != loop.result_dtype or tiles.wanted:
        return None
    if uniform >> (loop.arity - 1) and loop.uniform is not None:
        loop = loop.uniform
    cdef Target target = current_target()
    cdef cnp.ndarray out = <cnp.ndarray>new_array(loop.produced, 1, &length, NULL)
    cdef ErrorLog* log = current_log()
    cdef int wanted = log.wanted & possible_errors(loop.row, loop.kernel_dtype) if log.is_elementwise and log.wanted else 0
    cdef uint64_t mode = tc_enter_default_mode()
    log.errors |= call_kernel(target.kernels, loop.row, loop.kernel_dtype, inputs, uniform, cnp.PyArray_BYTES(out), length, wanted)
    tc_restore_mode(mode)
    return out


cdef object execute(Loop loop, Array* arrays, object out, object mask=None):
    """Return the result array, or None, with nothing written, if the call is not for the fast path.

    `arrays` holds the inputs, and has room for the output. Every element is computed, but only those
    that a `mask` selects can have floating-point errors. It has the result's shape, unless either is 0-d.
    """
    if out is None and mask is None and (out := execute_on_short_vectors(loop, arrays)) is not None:
        return out
    cdef int i, arity = loop.arity
    cdef Array* result = &arrays[arity]
    cdef engine.Loop bound
    cdef Space* space = &bound.space
    if out is None:
        if not layout.broadcast(space, arrays, arity):
            return None
        out = layout.allocate(space, loop.result_dtype)
        from_any_ndarray(result, <cnp.ndarray>out)
    elif not (from_any_ndarray(result, <cnp.ndarray>out) and cnp.PyArray_ISWRITEABLE(<cnp.ndarray>out)
              and layout.broadcast(space, arrays, arity + 1) and layout.fills(space, result)
              and layout.may_write(result, arrays, arity, arity)):
        return None
    if space.size == 0:
        return out

    if loop.uniform is not None and arrays[arity - 1].ndim == 0:
        loop = loop.uniform
    cdef Target target = current_target()
    cdef ErrorLog* log = current_log()
    cdef int wanted = log.wanted if log.is_elementwise else 0
    cdef int of_kernel = wanted & possible_errors(loop.row, loop.kernel_dtype) if wanted else 0
    cdef bint is_staged = False  # `out` is an input, whose values must outlast the search for errors
    for i in range(arity if of_kernel else 0):
        is_staged |= arrays[i].data == result.data and not has_exact_flags(loop.row, loop.kernel_dtype)
    bound.wanted_errors = wanted
    cdef bint is_short = space.size <= SHORT or not is_staged and space.size * loop.cost_ns * target.slowness < BRIEF
    if mask is None and is_short and not tiles.wanted and run_short(loop, arrays, space, target, of_kernel, is_staged, log):
        return out
    return out if run_bound(loop, arrays, &bound, target, mask, is_staged, log) else None


cdef bint run_short(Loop loop, const Array* arrays, const Space* space, Target target, int wanted, bint is_staged,
                    ErrorLog* log) noexcept:
    """Run on scalars and contiguous arrays of the kernel's dtypes. A very short input may be packed and widened first."""
    cdef double[TC_MAX_INPUTS][2 * SHORT_PACKED] packed, widened
    cdef const char* inputs[OPERANDS]
    cdef tc_convert widen[OPERANDS]
    cdef const Array* array
    cdef tc_patch patch
    cdef unsigned uniform = 0
    cdef int i, dtype
    for i in range(loop.arity + 1):
        array, dtype = &arrays[i], loop.wanted[i] if i < loop.arity else loop.produced
        may_pack = i < loop.arity and (space.size <= SHORT_PACKED or array.ndim == 0)
        inputs[i], widen[i] = array.data, NULL if array.dtype == dtype else target.kernels.copiers.convert[array.dtype][dtype]
        if array.swapped or array.dtype != dtype and (not may_pack or widen[i] == NULL or narrows(array.dtype, dtype)):
            return False
        if array.ndim == 0:
            uniform |= 1 << i
        elif not (array.shape[0] == space.size and array.strides[0] == size_of(array.dtype) or engine.is_flat(space, array)):
            if not may_pack or space.ndim > 2:
                return False
            patch = tc_patch(array.data, 1, 0, space.shape[space.order[0]], layout.stride_in(space, array, space.order[0]), NULL)
            if space.ndim == 2:
                patch.rows, patch.row_stride = space.shape[space.order[1]], layout.stride_in(space, array, space.order[1])
            inputs[i] = <char*>packed[i]
            target.kernels.copiers.gather(<char*>packed[i], &patch, size_of(array.dtype))
    cdef uint64_t mode = tc_enter_default_mode()
    for i in range(loop.arity):
        if widen[i] != NULL:
            widen[i](<char*>widened[i], inputs[i], 1 if uniform >> i & 1 else space.size)
            inputs[i] = <char*>widened[i]
    cdef double[2 * SHORT] spare
    cdef char* out = <char*>spare if is_staged else arrays[loop.arity].data
    log.errors |= call_kernel(target.kernels, loop.row, loop.kernel_dtype, inputs, uniform, out, space.size, wanted)
    if is_staged:
        memcpy(arrays[loop.arity].data, out, space.size * size_of(loop.produced))
    tc_restore_mode(mode)
    return True


cdef int add_step(Kernel* kernel, const tc_copy_kernels* copiers, int source, int dtype, int result_dtype) noexcept:
    """Append a cast of a slot, or a byte swap if the dtypes are the same. Return the slot of its result."""
    cdef Step* step = &kernel.steps[kernel.step_count]
    step.call.kernel, step.convert = NULL, NULL if dtype == result_dtype else copiers.convert[dtype][result_dtype]
    step.call.sources[0] = step.call.sources[1] = step.call.sources[2] = source
    step.dtype, step.result_dtype, step.size, step.target = dtype, result_dtype, size_of(result_dtype), kernel.slots
    kernel.step_count, kernel.slots = kernel.step_count + 1, kernel.slots + 1
    kernel.widest = max(kernel.widest, size_of(dtype), step.size)
    return step.target


cdef int compile_kernel(Kernel* kernel, Loop loop, const Array* arrays, Target target) except -2:
    """The inputs have the first slots, a mask the next, and the output the last.

    Return which step is the operation itself, or -1 if there is no kernel for one of the casts.
    """
    cdef const tc_copy_kernels* copiers = target.kernels.copiers
    cdef const Array* result = &arrays[loop.arity]
    cdef int[TC_MAX_INPUTS] sources = [0, 0, 0]
    cdef int i
    kernel.step_count, kernel.slots, kernel.grain, kernel.is_single = 0, loop.arity + 1, 1, True
    kernel.widest, kernel.ends_in_place = size_of(loop.kernel_dtype), False
    kernel.element_ns, kernel.element_flops = loop.cost_ns * target.slowness, 0
    if tiles.wanted and loop.row < len(flops_of_rows):
        kernel.element_flops = flops_of_rows[loop.row][size_of(part_dtype(loop.kernel_dtype)) // 8]
    for i in range(loop.arity):
        sources[i] = add_step(kernel, copiers, i, arrays[i].dtype, arrays[i].dtype) if arrays[i].swapped else i
        if arrays[i].dtype != loop.wanted[i]:
            if copiers.convert[arrays[i].dtype][loop.wanted[i]] == NULL:
                return -1
            sources[i] = add_step(kernel, copiers, sources[i], arrays[i].dtype, loop.wanted[i])
    cdef int position = kernel.step_count, slot = add_step(kernel, copiers, 0, loop.produced, loop.produced)
    cdef Step* step = &kernel.steps[position]
    step.row, step.dtype, step.call.sources = loop.row, loop.kernel_dtype, sources
    step.call.kernel = &target.kernels.elementwise[step.dtype][step.row]
    if result.dtype != loop.produced:
        if copiers.convert[loop.produced][result.dtype] == NULL:
            return -1
        slot = add_step(kernel, copiers, slot, loop.produced, result.dtype)
    if result.swapped:
        add_step(kernel, copiers, slot, result.dtype, result.dtype)
    return position


cdef bint run_bound(Loop loop, const Array* arrays, engine.Loop* bound, Target target, object mask, bint is_staged,
                    ErrorLog* log) except -1:
    """Bind the operation's kernel to the arrays and run it, if it can be compiled."""
    cdef Step[MOST_STEPS] steps
    cdef int[MOST_STEPS] errors
    cdef Operand[OPERANDS + 1] operands
    cdef Kernel kernel
    kernel.steps = steps
    cdef int i, input_errors = 0, position = compile_kernel(&kernel, loop, arrays, target)
    if position < 0:
        return False
    bound.kernel, bound.operands, bound.errors, bound.mask = &kernel, operands, errors, NULL
    bound.input_count, bound.output_count, bound.updates = loop.arity, 1, False
    cdef bint selects_none = False
    if mask is not None and bound.wanted_errors:
        if bound.space.ndim == 0 or cnp.PyArray_NDIM(<cnp.ndarray?>mask) == 0:
            selects_none = not mask.any()
        else:
            bound.mask, bound.input_count = &operands[loop.arity], loop.arity + 1
            from_ndarray(&operands[loop.arity].array, <cnp.ndarray>mask)
            if mask.dtype != bool or not layout.fills(&bound.space, &bound.mask.array):
                raise ValueError("mask must be a bool array of the result's shape")
    cdef Operand* output = &operands[bound.input_count]
    output.array, output.writing = arrays[loop.arity], STAGED if is_staged else EXACT
    for i in range(loop.arity):
        operands[i].array = arrays[i]
    for i in range(bound.input_count + 1):
        operands[i].slot, operands[i].shifts, operands[i].array.swapped = i, NULL, False  # the steps do the swapping
    output.slot = kernel.slots - 1
    for i in range(kernel.step_count):
        errors[i] = 0

    cdef Workspace workspace = <Workspace>take_spare(&idle_workspace)
    if workspace is None:
        workspace = Workspace()
    workspace.bind(bound, target.kernels.copiers)
    workspace.run(bound)
    leave_spare(&idle_workspace, workspace)

    for i in range(kernel.step_count):
        if i < position:
            input_errors |= errors[i]
        elif i > position or not selects_none:
            log.errors |= errors[i]
    if input_errors and mask is None and is_cast_in_advance(loop, arrays):
        log.cast_errors |= input_errors
    elif input_errors and possible_errors(loop.row, loop.kernel_dtype):  # NumPy's other loops clear the flags of a cast
        log.errors |= input_errors
    return True


cdef bint is_cast_in_advance(Loop loop, const Array* arrays) noexcept:
    cdef int i
    for i in range(loop.arity):
        if arrays[i].dtype != loop.wanted[i] and arrays[i].ndim and (arrays[i].ndim > 1 or arrays[i].shape[0] > CAST_IN_ADVANCE):
            return False
    return True
