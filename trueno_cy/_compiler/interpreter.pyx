# cython: wraparound=True
"""Runs the instructions of a site.

Array work waits in a graph, and assignments in a namespace, for as long as no code of the program's
can run. Before an instruction that only Python can do, and after a write that the program could
see, the machine commits. In between it can always go back to its checkpoint.
"""

from importlib import import_module
from operator import getitem
from types import BuiltinMethodType

from trueno_cy._array.devices import DeviceArrayBase

cimport cython
import numpy as np

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.function cimport PyFunction_GetCode
from cpython.method cimport PyMethod_Check
from cpython.object cimport Py_TPFLAGS_HEAPTYPE, Py_TYPE, PyObject, PyObject_TypeCheck, PyTypeObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.math cimport INFINITY
from libc.string cimport memcpy

from trueno_cy._dispatch.dispatcher cimport Operation, is_watched
from trueno_cy._runtime.kernels cimport TC_float64
from trueno_cy._runtime.sharing cimport HAS_GIL, publish, references

from . cimport arithmetic, eager, operators
from .body cimport (
    ATTRIBUTE, BINARY, CALL, CONST, CONTAINS, DUPLICATE, GAP, INDEX, IN_PLACE, IS, JUMP, JUMP_IF_FALSE, JUMP_IF_TRUE,
    LIST, LOAD, LOCAL, LONGEST_LIST, LOOP, METHOD, NEXT, NOT, POP, RAISE_TO_TOP, RETURN, STORE, STORE_INDEX, TUPLE,
    UNARY, UNPACK, Body, Instruction, Variable, tc_calls_are_traced, tc_current_frame, tc_frame, tc_frame_builtins,
    tc_frame_globals, tc_get_local, tc_get_position, tc_lines_are_traced, tc_set_position,
)
from .calls cimport Arguments, Function, Model, call_purely
from .fused cimport set_inliner
from .graph cimport LARGE_BYTES, MOST_PENDING, MOST_PINNED_BYTES, Graph
from .inlining cimport enter_helper
from .indexing cimport ELEMENT_GAIN_NS, element_at, key_of
from .machine cimport (
    DECLINED, DONE, FATAL, RESTART, WROTE, Deferred, DeviceWork, Machine, Status, abandon, commit, drop, forget_checkpoint,
    make_room, may_commit, point_at, read_backend, replace, restore_checkpoint, set_checkpoint,
)
from .scopes cimport Scope, unbound_error
from .sequences cimport advance, begin_loop, unpack
from .site cimport Outcome, Site, body_of, end_promise, promise, set_runner
from .values cimport (
    DEAD, EMPTY, GROUP, LIST_GROUP, METHOD_NAME, NODE, OBJECT, SCALAR, TUPLE_GROUP, Node, Number, Origin, Value, blank,
    can_add, clear, convert, copy, is_array, is_ndarray, is_number, is_plain, length_of, move, new_group,
    object_of, set_bool, set_group, set_object,
)

cnp.import_array()

cdef enum:
    MOST_INLINED = 100_000  # instructions for one call
    INSTRUCTION_NS = 3  # more than Python takes
    COMMIT_NS = 30
    BREAK_NS = 500  # more than Python takes for an instruction that only it can do
    MODEL_GAIN_NS = 1000  # NumPy's function is written in Python
    MOST_IN_VAIN = 1 << 23  # elements, in a helper or a nest of loops that may yet have to be left to Python
    IMMEDIATE_BYTES = 128 << 10  # for one or two operations

cdef dict functions, methods
cdef object NUMPY_FUNCTION = type(np.sort)
cdef object identify, identify_method, foreign, observer
cdef object DEVICE_ARRAY = DeviceArrayBase, new_device_work = None
cdef dict NO_KEYWORDS = {}
cdef bint is_listening = False
cdef Machine idle = None


def set_tables(dict by_id, dict by_method_name, identify_callee, identify_name, foreign_arrays, observing):
    """The two functions may add to the two tables. The last two are the modules of those jobs."""
    global functions, methods, identify, identify_method, foreign, observer
    functions, methods, identify, identify_method = by_id, by_method_name, identify_callee, identify_name
    foreign, observer = foreign_arrays, observing
    set_runner(run_site)
    set_inliner(call_inlined)


def set_listening(bint on):
    """Tell the observer of every pass and break, and not only of passes under a profiler."""
    global is_listening
    is_listening = on


cdef inline Machine take_machine():
    """Each run has a machine to itself, so threads need share only this list."""
    global idle
    cdef Machine machine
    with cython.critical_section(functions):
        machine = idle
        if machine is not None:
            idle = machine.next_idle
    return Machine() if machine is None else machine


cdef inline void leave_machine(Machine machine) noexcept:
    global idle
    with cython.critical_section(functions):
        machine.next_idle, idle = idle, machine


cdef int run_site(Site site, tc_frame* frame, Outcome* outcome) except -1:
    cdef Machine machine = take_machine()
    cdef void* position = tc_get_position(frame)
    cdef Scope scope = Scope(<PyObject*>site.body, tc_frame_globals(frame), tc_frame_builtins(frame), NULL, NULL, 0, False)
    cdef int region, promised = 0
    make_room(machine, site.body)
    scope.variables, machine.names.frame, machine.site, machine.regions = machine.values, frame, site, 0
    machine.is_fused, machine.is_eager = site.body.follow is not None, False
    machine.graph.gain_ns = machine.graph.overhead_ns = 0
    machine.graph.must_run, machine.graph.name = False, site.body.name
    machine.graph.observer = observer if is_listening or is_watched() else None
    machine.graph.origin = Origin(scope.body, scope.globals, site.start, False)
    if not site.immediate_bytes:
        survey(site)
    machine.graph.immediate_bytes = site.immediate_bytes
    read_backend(machine)
    set_checkpoint(machine, site.start)
    try:
        run_regions(machine, &scope, outcome, &promised)
        tc_set_position(frame, position)
        outcome.regions, outcome.gain_ns = machine.regions, machine.graph.gain_ns
        outcome.overhead_ns = machine.graph.overhead_ns
        outcome.must_run = machine.graph.must_run or machine.is_fused or machine.graph.observer is not None
    finally:
        for region in range(1, promised + 1):
            site = site.next
            if region >= outcome.regions:  # begun, and not done
                end_promise(site)
        if machine.top != machine.bottom or machine.names.count or machine.graph.pending_count or machine.has_deferred:
            abandon(machine)
        forget_checkpoint(machine)
        machine.site = machine.saved_site = None
        leave_machine(machine)
    return 0


cdef Py_ssize_t immediate_bytes_for(Body body, int start, int end) noexcept:
    """The more operations might share a pass, the sooner it pays."""
    cdef int pc, count = 0
    for pc in range(start, end):
        count += UNARY <= body.instructions[pc].op <= IN_PLACE or body.instructions[pc].op in (CALL, STORE_INDEX)
        count += 8 * (body.instructions[pc].op == LOOP)
    return IMMEDIATE_BYTES if count <= 2 else IMMEDIATE_BYTES // (2 * min(count, 8) * min(count, 8))


cdef void survey(Site site) noexcept:
    cdef int pc, loops = 0
    for pc in range(site.start, site.end):
        loops += site.body.instructions[pc].op == LOOP
    site.is_loop_nest = loops > 1
    publish()
    site.immediate_bytes = immediate_bytes_for(site.body, site.start, site.end)


cdef object call_inlined(function, PyObject** arguments, Py_ssize_t count, bint* needs_frame):
    """Run a fused function of small arrays as a helper, which spares it a frame."""
    cdef tc_frame* frame = tc_current_frame()
    cdef Py_ssize_t i
    for i in range(count):
        if is_ndarray(arguments[i]) and cnp.PyArray_NBYTES(<cnp.ndarray>arguments[i]) > IMMEDIATE_BYTES:
            return NotImplemented
    if frame == NULL or count > LONGEST_LIST or is_listening or is_watched():
        return NotImplemented
    cdef Body body = body_of(<object>PyFunction_GetCode(function))
    if body is None or body.instructions == NULL or tc_lines_are_traced(frame) or tc_calls_are_traced(frame):
        return NotImplemented
    cdef Machine machine = take_machine()
    cdef Instruction instruction
    cdef Scope scope = Scope(<PyObject*>body, NULL, NULL, NULL, NULL, 0, False)
    instruction.argument, instruction.constant, instruction.is_slow = count, <PyObject*>None, False
    make_room(machine, body)
    if not body.immediate_bytes:
        body.immediate_bytes = immediate_bytes_for(body, 0, body.length)
    machine.names.frame, machine.graph.immediate_bytes, machine.graph.observer = frame, body.immediate_bytes, None
    machine.graph.origin, machine.graph.name = Origin(scope.body, NULL, 0, False), body.name
    machine.is_fused, machine.is_eager, machine.in_loop_header, machine.in_loop_nest = True, False, False, False
    read_backend(machine)
    set_checkpoint(machine, 0)
    machine.top += 2  # in place of the callee
    for i in range(count):
        set_object(machine.top, arguments[i])
        machine.top += 1
    try:
        if machine.on_gpu:
            return NotImplemented
        if inline_call(machine, &scope, &instruction, function, True) != DONE or machine.has_deferred:
            needs_frame[0] = True
            return NotImplemented
        machine.graph.flush()
        return NotImplemented if machine.graph.flagged else object_of(machine.bottom)
    finally:
        abandon(machine)
        leave_machine(machine)


cdef int run_regions(Machine machine, Scope* scope, Outcome* outcome, int* promised) except -1:
    """Run the site's region, and those after it for as long as that pays."""
    cdef Status status
    cdef int pc = machine.site.start
    cdef Site following
    cdef long long serial
    while True:
        machine.in_loop_header, serial = machine.site.is_loop and pc == machine.site.start, machine.graph.serial
        if not machine.site.immediate_bytes:
            survey(machine.site)
        machine.in_loop_nest, machine.budget = machine.site.is_loop_nest, MOST_INLINED
        machine.graph.allowance = MOST_IN_VAIN if machine.in_loop_nest else INFINITY
        try:
            status = DECLINED if machine.site.is_refused else interpret(machine, scope, pc, machine.site.end)
            if status == DECLINED and not machine.in_loop_header:  # a nest of loops is done wholly or not at all
                machine.site.is_refused, status = True, RESTART
            elif status == DECLINED:  # Python must run this loop
                drop(machine, machine.top - machine.bottom)
                machine.graph.forget(serial)
            elif status == DONE:
                machine.regions += 1
                following = machine.site.next
                if following is not None and should_run_on(machine, following) and (machine.regions <= promised[0] or promise(following)):
                    promised[0] = max(promised[0], machine.regions)
                    machine.site, pc = following, following.start
                    continue
            if status <= DONE and commit(machine):
                break
        except MemoryError:
            if machine.saved_site is None:  # the program's own
                raise
            status = FATAL
        machine.is_eager = status != RESTART
        pc = restore_checkpoint(machine)
        if machine.is_eager and pc == machine.site.start:
            machine.graph.gain_ns = -1000
            return 0
    if machine.top != machine.bottom:
        value = object_of(machine.bottom)
        Py_INCREF(value)
        outcome.value = <PyObject*>value
        drop(machine, 1)
    return 0


cdef inline bint should_run_on(Machine machine, Site following) noexcept:
    if not following.is_on or machine.is_eager or tc_lines_are_traced(machine.names.frame):
        return False
    return machine.graph.pending_count or machine.has_deferred or machine.graph.gain_ns > 0


cdef Status interpret(Machine machine, Scope* scope, int pc, int end) except? FATAL:
    """Run to `end` or to a return, whose value stays on the stack."""
    cdef Instruction* instructions = (<Body>scope.body).instructions
    cdef Instruction* instruction
    cdef Graph graph = machine.graph
    cdef Value* top
    cdef Value result
    cdef Status status
    cdef int i, truth
    cdef char* place
    while pc != end:
        instruction, top, status = &instructions[pc], machine.top, DONE
        pc += 1
        graph.gain_ns -= INSTRUCTION_NS
        if instruction.op == LOAD:
            if not load(machine, scope, instruction):
                status = DECLINED
        elif instruction.op == INDEX and instruction.has_only_items and not machine.is_eager and (
                place := element_at(top - instruction.count - 1, instruction.count)) != NULL:
            result.kind, result.dtype, result.object = SCALAR, TC_float64, NULL
            memcpy(result.number.bytes, place, 8)
            replace(machine, instruction.count + 1, &result)
            graph.gain_ns += ELEMENT_GAIN_NS
        elif instruction.op == CONST:
            set_object(top, instruction.constant)
            machine.top += 1
        elif instruction.op == STORE:
            status = store(machine, scope, instruction)
        elif instruction.op == GAP:
            machine.top += 1
        elif instruction.op == POP:
            drop(machine, 1)
        elif instruction.op == DUPLICATE:
            for i in range(instruction.argument):
                copy(&top[i], &top[i - instruction.argument])
            machine.top += instruction.argument
        elif instruction.op == RAISE_TO_TOP:
            result = top[-1 - instruction.argument]
            for i in range(-instruction.argument, 0):
                top[i - 1] = top[i]
            top[-1] = result
        elif instruction.op == TUPLE or instruction.op == LIST:
            machine.top -= instruction.argument
            set_group(machine.top, new_group(TUPLE_GROUP if instruction.op == TUPLE else LIST_GROUP, machine.top, instruction.argument))
            machine.top += 1
        elif instruction.op == IS:
            result.object = NULL
            set_bool(&result, top[-1].object == instruction.constant)
            replace(machine, 1, &result)
        elif instruction.op == JUMP:
            pc = instruction.argument
            if may_commit(machine, scope):
                PyErr_CheckSignals()
                if machine.device_work is not None and machine.device_work.has_writes and &instructions[pc] < instruction:
                    status = WROTE  # so that every turn of a loop has the same launch plan
            elif (status := spend(machine, &instructions[pc], instruction)) != DONE:
                return status
        elif instruction.op == RETURN:
            return DONE
        elif instruction.op == NOT or instruction.op == JUMP_IF_FALSE or instruction.op == JUMP_IF_TRUE:
            truth = truth_of(top - 1)
            if truth < 0:
                status = DECLINED
            elif instruction.op == NOT:
                clear(top - 1)
                set_bool(top - 1, not truth)
            else:
                drop(machine, 1)
                pc = instruction.argument if truth == (instruction.op == JUMP_IF_TRUE) else pc
        elif instruction.op == NEXT:
            if not advance(machine):
                pc = instruction.argument
        elif machine.is_eager:
            status = DECLINED
        elif UNARY <= instruction.op <= IN_PLACE and arithmetic.apply_to_numbers(
                graph, instruction.argument, top - 1 - (instruction.op != UNARY), blank(&result)):
            replace(machine, 1 + (instruction.op != UNARY), &result)
        else:
            if not scope.is_model:
                graph.origin = Origin(scope.body, scope.globals, pc - 1, scope.depth > 0)
            if graph.pending_count >= MOST_PENDING or graph.has_waiting_writes and reads_awaited(machine, instruction):
                graph.flush()
            status = attempt(machine, scope, instruction)
            if graph.allowance < 0 and status == DONE and instructions[pc].op != RETURN:
                status = DECLINED
            if graph.was_wasted:
                instruction.is_slow, graph.was_wasted = not scope.is_model, False  # a model has other callers
            if status == DONE and graph.pinned_bytes > MOST_PINNED_BYTES and graph.pending_count:
                graph.flush()
                status = WROTE if may_commit(machine, scope) else DONE

        if status == DONE:
            continue
        if status > WROTE or not may_commit(machine, scope):
            if status == DECLINED and is_listening and not scope.is_model:
                observer.note_refusal(<Body>scope.body, pc - 1, scope.depth > 0)
            return status
        if status == WROTE and pc == end and machine.site.next is None:
            return DONE
        if not commit(machine):
            return FATAL
        graph.gain_ns -= COMMIT_NS
        if status == DECLINED:
            graph.overhead_ns += BREAK_NS
            perform(machine, scope, instruction, pc - 1)
            pc -= instruction.op == NOT or instruction.op == JUMP_IF_FALSE or instruction.op == JUMP_IF_TRUE
        set_checkpoint(machine, pc)
    return DONE


cdef bint reads_awaited(Machine machine, const Instruction* instruction) noexcept:
    """Whether an instruction may read an array for which writes wait."""
    cdef int i, count = max(instruction.argument, 1) if instruction.op == LOOP else eager.count_operands(instruction)
    cdef const Value* operand
    for i in range(count):
        operand = machine.top - count + i
        if operand.kind == GROUP or operand.kind == NODE and (<Node>operand.object).awaits_since == machine.graph.marks and (
                (<Node>operand.object).awaited and not (instruction.op == STORE_INDEX and i == 1)):
            return True
    return False


cdef inline Status spend(Machine machine, const Instruction* target, const Instruction* jump) noexcept:
    """A long loop in a helper is Python's to run: it answers signals, and has sites inside."""
    machine.budget -= max(jump - target, 0)
    return DONE if machine.budget > 0 else DECLINED


cdef int perform(Machine machine, const Scope* scope, Instruction* instruction, int pc) except -1:
    cdef Body body = <Body>scope.body
    cdef Function function = function_for(machine, instruction) if instruction.op == CALL else None
    cdef Value* callee = machine.top - instruction.argument - 2
    cdef void* position = tc_get_position(machine.names.frame)
    machine.saved_site = None
    point_at(machine, pc)
    if instruction.op == LOAD:
        raise unbound_error(&body.variables[instruction.argument], body.first_free_slot)
    if is_listening:
        observer.note_break(body, pc, *eager.as_call(machine, instruction))
    if instruction.op == CALL and body.follow is not None and function is None and callee.kind == OBJECT:
        followed = body.follow[<object>callee.object]
        clear(callee)
        set_object(callee, <PyObject*>followed)
    eager.perform(machine, instruction, None if function is None or machine.on_gpu and not machine.is_fused else function.substitute)
    tc_set_position(machine.names.frame, position)
    read_backend(machine)
    return 0


cdef inline bint load(Machine machine, const Scope* scope, const Instruction* instruction) noexcept:
    cdef Value* variable = &scope.variables[instruction.argument]
    cdef const Variable* named = &(<Body>scope.body).variables[instruction.argument]
    if variable.kind == EMPTY and named.storage == LOCAL and scope.depth == 0:
        if tc_get_local(machine.names.frame, named.slot) == NULL:
            return False
        set_object(machine.top, tc_get_local(machine.names.frame, named.slot))
    elif variable.kind == EMPTY:
        if not machine.names.load(scope, named, machine.top):
            return False
    elif variable.kind == DEAD:
        return False
    elif instruction.is_last_use and not machine.in_loop_header and (
            variable.kind == NODE and (<Node>variable.object).epoch == machine.graph.epoch
            or variable.kind == NODE and (<Node>variable.object).array is None
            or machine.has_deferred and variable.kind == OBJECT and isinstance(<object>variable.object, Deferred)):
        move(machine.top, variable)  # so that it need not be stored
        variable.kind = DEAD
    else:
        copy(machine.top, variable)
    machine.top += 1
    return True


cdef Status store(Machine machine, const Scope* scope, const Instruction* instruction) except? FATAL:
    cdef Value* value = &scope.variables[instruction.argument]
    cdef const Variable* variable = &(<Body>scope.body).variables[instruction.argument]
    cdef PyObject* old = value.object if value.kind == OBJECT else NULL
    cdef PyObject* held = NULL
    cdef Status status = DONE
    if scope.depth and variable.storage != LOCAL:
        return DECLINED
    if value.kind == EMPTY and scope.depth == 0:
        machine.names.assigned[machine.names.count] = instruction.argument
        machine.names.count += 1
        old = held = machine.names.in_frame(variable)
        if old != NULL and references(old) == 2 and not can_add(old) and not is_on_device(old):
            status = WROTE if may_commit(machine, scope) else DECLINED  # its end may have effects, as a file's has
    elif value.kind == NODE:
        old = <PyObject*>(<Node>value.object).owner
    if old != NULL and is_ndarray(old) and old != machine.top[-1].object and cnp.PyArray_NBYTES(<cnp.ndarray>old) >= LARGE_BYTES:
        machine.graph.pinned_bytes += cnp.PyArray_NBYTES(<cnp.ndarray>old)
    Py_XDECREF(held)
    clear(value)
    machine.top -= 1
    move(value, machine.top)
    if value.kind == NODE:
        (<Node>value.object).is_named = True
    if machine.graph.pinned_bytes > MOST_PINNED_BYTES:
        machine.graph.flush()
        status = WROTE if may_commit(machine, scope) else DONE
    return status


cdef int truth_of(Value* value) except -2:
    """Return -1 if only Python can tell."""
    cdef Number number
    if is_number(value) and convert(value, TC_float64, &number):
        return number.real != 0
    if value.kind == GROUP:
        return length_of(value) > 0
    if value.kind != OBJECT or is_array(value):
        return -1
    held = <object>value.object
    return bool(held) if type(held) is dict or length_of(value) >= 0 or is_plain(value, False) else -1


cdef Status attempt(Machine machine, Scope* scope, Instruction* instruction) except? FATAL:
    cdef Status status = DECLINED
    cdef Value result
    cdef Value* first
    cdef Arguments arguments
    if machine.device_work is not None and instruction.op in (BINARY, IN_PLACE, INDEX):
        first = machine.top - (instruction.count + 1 if instruction.op == INDEX else 2)
        if first.kind == OBJECT and is_on_device(first.object):
            return defer_on_device(machine, scope, instruction)
    if instruction.op == INDEX:
        status = operators.get_item(machine, instruction)
    elif UNARY <= instruction.op <= IN_PLACE:
        if not (instruction.is_slow and instruction.op == BINARY):
            status = operators.operate(machine, scope, instruction)
    elif instruction.op == ATTRIBUTE or instruction.op == METHOD:
        if not (machine.top[-1].kind == OBJECT and is_on_device(machine.top[-1].object)):
            status = get_attribute(machine, instruction)
    elif instruction.op == CALL:
        status = call_function(machine, scope, instruction)
    elif instruction.op == STORE_INDEX:
        if (machine.top - instruction.count - 1).kind == OBJECT and is_on_device((machine.top - instruction.count - 1).object):
            return defer_on_device(machine, scope, instruction)
        return operators.set_item(machine, scope, instruction)
    elif instruction.op == UNPACK:
        return unpack(machine, instruction.argument)
    elif instruction.op == LOOP:
        return begin_loop(machine, instruction.argument)
    elif instruction.op == CONTAINS and is_plain(machine.top - 1, False) and is_plain(machine.top - 2, False):
        arguments = Arguments(machine.top - 2, 2, <PyObject*>None, False)
        if call_purely(machine.graph, is_in, &arguments, blank(&result)):
            replace(machine, 2, &result)
            return DONE
    if status == DECLINED and instruction.op in (INDEX, UNARY, BINARY, IN_PLACE, ATTRIBUTE, METHOD, CALL):
        return defer(machine, scope, instruction)
    return status


def is_in(item, container):
    return item in container


cdef inline bint is_on_device(PyObject* held) noexcept:
    return PyObject_TypeCheck(<object>held, <PyTypeObject*>DEVICE_ARRAY) or (
        isinstance(<object>held, Deferred) and (<Deferred>held).is_on_device)


cdef inline bint are_simple(const Value* value, const Value* end) noexcept:
    """Whether `object_of` needs nothing computed first, which spares the commonest calls `as_call`."""
    while value != end and value.kind != GROUP and value.kind != NODE:
        value += 1
    return value == end


cdef Status defer_on_device(Machine machine, const Scope* scope, const Instruction* instruction) except? FATAL:
    global new_device_work
    cdef Value result
    if instruction.op == METHOD:  # the call will be offered, with its arguments
        is_offered = foreign.has_method(object_of(machine.top - 1), <object>instruction.constant)
        return push_method_name(machine, instruction) if is_offered else DECLINED
    if new_device_work is None:
        new_device_work = import_module("trueno_cy._compiler.device_batch").Batch
    if machine.device_work is None:
        machine.device_work, machine.has_deferred = <DeviceWork>new_device_work(), True
    cdef Value* first = machine.top - eager.count_operands(instruction)
    cdef bint is_simple = are_simple(first, machine.top)
    keywords = NO_KEYWORDS
    if is_simple and instruction.op in (BINARY, IN_PLACE):
        function = operators.python_operator(instruction.argument, instruction.op == IN_PLACE)
        arguments = object_of(first), object_of(first + 1)
    elif is_simple and instruction.op == INDEX:
        function, arguments = getitem, (object_of(first), key_of(instruction, first + 1))
    elif is_simple and instruction.op == CALL and instruction.argument == 1 and <object>instruction.constant is None and (
            first.kind == OBJECT and first[1].object == NULL):
        function, arguments = <object>first.object, (object_of(first + 2),)
    else:
        function, arguments, keywords = eager.as_call(machine, instruction)
    origin = <object>machine.graph.origin.body, machine.graph.origin.pc, machine.graph.name
    found = machine.device_work.defer(function, arguments, keywords, origin, may_commit(machine, scope))
    machine.graph.gain_ns, machine.graph.must_run = machine.graph.gain_ns + 1000, True
    if found is NotImplemented:
        return DECLINED
    if instruction.op == STORE_INDEX:
        drop(machine, machine.top - first)
    else:
        set_object(blank(&result), <PyObject*>found)
        replace(machine, machine.top - first, &result)
    return DONE


cdef inline bint may_be_foreign(held, bint is_fused) except -1:
    """This is asked at every break, so Python is spared the types that are written in C."""
    if isinstance(held, Deferred) or not is_fused:
        return isinstance(held, Deferred)
    return PyMethod_Check(held) or Py_TYPE(held).tp_flags & Py_TPFLAGS_HEAPTYPE and foreign.is_foreign(type(held))


cdef Status defer(Machine machine, const Scope* scope, const Instruction* instruction) except? FATAL:
    """Offer an operation on another library's array to `foreign`."""
    cdef int i, count = eager.count_operands(instruction)
    cdef Value* operand
    cdef Value result
    cdef bint is_foreign = False
    for i in range(count):
        if machine.top[-1 - i].kind == OBJECT and is_on_device(machine.top[-1 - i].object):
            return defer_on_device(machine, scope, instruction)
    for i in range(count):
        operand = machine.top - 1 - i
        if machine.on_gpu and machine.is_fused and is_array(operand):
            is_foreign = True
        elif operand.kind == OBJECT and not is_foreign:
            is_foreign = may_be_foreign(<object>operand.object, machine.is_fused)
    if not is_foreign:
        return DECLINED
    machine.graph.gain_ns += 1000
    if instruction.op == METHOD:  # the call will be offered, with its arguments
        is_foreign = foreign.has_method(object_of(machine.top - 1), <object>instruction.constant)
        return push_method_name(machine, instruction) if is_foreign else DECLINED
    call = eager.as_call(machine, instruction)
    found = foreign.defer(<Body>machine.graph.origin.body, machine.graph.origin.pc, machine.graph.name, *call)
    if found is NotImplemented:
        return DECLINED
    machine.has_deferred |= isinstance(found, Deferred)
    set_object(blank(&result), <PyObject*>found)
    replace(machine, count, &result)
    return DONE


cdef Status push_method_name(Machine machine, const Instruction* instruction) noexcept:
    move(machine.top, machine.top - 1)
    set_object(machine.top - 1, instruction.constant)
    machine.top[-1].kind = METHOD_NAME
    machine.top += 1
    return DONE


cdef Status get_attribute(Machine machine, const Instruction* instruction) except? FATAL:
    cdef Value* owner = machine.top - 1
    cdef Value result
    name = <object>instruction.constant
    if is_array(owner):
        if instruction.op == METHOD:
            return push_method_name(machine, instruction) if name in methods else DECLINED
        if not operators.get_array_attribute(machine, name, blank(&result)):
            return DECLINED
    elif owner.kind != OBJECT or not machine.names.read_attribute(owner, name, blank(&result)):
        return DECLINED
    replace(machine, 1, &result)
    machine.top += instruction.op == METHOD
    return DONE


cdef inline bint is_method_of_ufunc(callee) except -1:
    return type(callee) is BuiltinMethodType and isinstance(callee.__self__, cnp.ufunc)


cdef inline bint may_be_known(callee) noexcept:
    return isinstance(callee, (cnp.ufunc, Operation)) or type(callee) is NUMPY_FUNCTION


cdef Function function_for(Machine machine, Instruction* instruction):
    cdef Value* callee = machine.top - instruction.argument - 2
    if callee.kind == METHOD_NAME:
        name = <object>callee.object
        return methods[name] or identify_method(name) if is_array(callee + 1) and name in methods else None
    if callee.object == instruction.callee:
        return <Function>instruction.function if callee.object != NULL else None
    function = functions.get(<size_t>callee.object)
    if function is not None and HAS_GIL:  # or another thread might see half of the pair
        instruction.callee, instruction.function = callee.object, <PyObject*>function
    if function is None and callee.kind == OBJECT and may_be_known(<object>callee.object):
        return identify(<object>callee.object)
    if function is None and callee.kind == OBJECT and is_method_of_ufunc(<object>callee.object):
        return functions.get(<object>callee.object)
    return <Function>function


cdef Status call_function(Machine machine, Scope* scope, Instruction* instruction) except? FATAL:
    cdef Arguments arguments = eager.arguments_of(machine, instruction)
    cdef Function function = function_for(machine, instruction)
    cdef Value* callee = machine.top - instruction.argument - 2
    cdef Value result
    cdef int i
    if instruction.is_slow and type(function) is not Model:
        return DECLINED
    if function is None:
        if callee.kind != OBJECT or not scope.is_model and tc_calls_are_traced(machine.names.frame):
            return DECLINED
        return inline_call(machine, scope, instruction, <object>callee.object, False)
    for i in range(arguments.count if machine.on_gpu else 0):
        if is_array(&arguments.values[i]):
            return DECLINED
    if type(function) is Model and not instruction.is_slow and (<Model>function).suits(machine.graph, &arguments):
        status = inline_call(machine, scope, instruction, (<Model>function).load(), True)
        if status != DECLINED:
            return status
    if not function.apply(machine.graph, &arguments, blank(&result)):
        return DECLINED
    replace(machine, instruction.argument + 2, &result)
    return DONE


cdef Status inline_call(Machine machine, Scope* caller, Instruction* instruction, function, bint is_model) except? FATAL:
    """Run a helper's instructions in place of calling it."""
    cdef Value* base = machine.top - instruction.argument - 2
    cdef Value result
    cdef Scope scope
    cdef int i
    helper = enter_helper(machine, caller, instruction, function, is_model, &scope)
    if helper is None:
        return DECLINED
    for i in range(scope.variables - base):
        clear(&base[i])

    machine.budget = (MOST_INLINED if may_commit(machine, caller) else machine.budget) - (<Body>scope.body).length
    if may_commit(machine, caller) and not is_model:  # a model gives up before it does much
        machine.graph.allowance = MOST_IN_VAIN
    machine.graph.gain_ns += MODEL_GAIN_NS if is_model else 40
    machine.blames_model = False
    cdef Status status = interpret(machine, &scope, 0, -1) if machine.budget > 0 else DECLINED
    if may_commit(machine, caller):
        machine.graph.allowance = INFINITY
    if machine.graph.pending_count or machine.graph.flagged:
        machine.graph.helpers.append((helper, <Body>scope.body))
    if status != DONE:
        if is_model and not caller.is_model and status != FATAL:
            instruction.is_slow = machine.blames_model = True
        instruction.is_slow |= status != FATAL and caller.depth == 0 and not machine.blames_model
        return FATAL if status == FATAL else RESTART
    machine.top -= 1
    move(&result, machine.top)
    replace(machine, machine.top - base, &result)
    if may_commit(machine, caller) and machine.graph.pending_count > MOST_PENDING // 2:  # few values are live here
        machine.graph.flush()
    return DONE
