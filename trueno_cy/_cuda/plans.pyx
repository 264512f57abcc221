"""Launch plans: a call on device arrays is recorded once, and then repeated without its Python.

A plan is found by a `Key`: the operation, and each array's dtype, shape, strides, alignment and
overlap with the others. It holds the sizes to allocate, each launch's parameters with the places
of their pointers and numbers, and the form of the result.
"""

import functools
from types import MethodType

import numpy as np

from trueno_cy._array.devices import DeviceArrayBase
from trueno_cy._cuda import recording
from trueno_cy._dispatch import dispatcher
from trueno_cy.errors import GpuError

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.object cimport PyObject
from libc.float cimport FLT_MAX
from libc.math cimport fabs, isinf
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcmp, memcpy

from trueno_cy._dispatch.dispatcher cimport CompiledObserver, Operation, is_watched
from trueno_cy._runtime.vectorcall cimport PyObject_Vectorcall, PyVectorcall_Call, PyVectorcall_NARGS, tc_use_vectorcall

from .array_base cimport ArrayBase, Layout, new_array
from .context cimport Context, launch, started
from .memory cimport Block, SizeClass, size_class, take_block

cdef extern from "numpy/arrayobject.h":
    int PyArray_Pack(cnp.dtype dtype, void* to, object value) except -1

cdef extern from *:
    "static _Thread_local int tc_is_recording;"
    bint is_recording "tc_is_recording"

cnp.import_array()

cdef enum:
    ALIGNMENT = 16  # the most that a launcher asks about
    MOST_PLANS = 2048
    MOST_ARRAYS = 512
    MOST_VARIABLES = 63  # of a call; a fused pass has no limit
    LARGEST_FLOAT16 = 65504

cdef enum:  # what stands next in a key; no id is so small
    OVERLAP = 1, VARIABLE, VALUE, SEQUENCE, BOUND

cdef dict plans = {}  # an integer in place of one says which numbers are variable: the key goes on with the others
cdef object FLOAT32 = np.float32, FLOAT64 = np.float64, NUMBER = (np.number, np.bool_, complex)
cdef object NO_VALUE = np._NoValue


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Key:
    def __cinit__(self):
        self.words, self.capacity = self.first_words, 48

    def __dealloc__(self):
        if self.words != self.first_words:
            PyMem_Free(self.words)

    cdef int add(self, int64_t word) except -1:
        cdef int64_t* more
        if self.count == self.capacity:
            more = <int64_t*>PyMem_Malloc(4 * self.capacity * sizeof(int64_t))
            if more == NULL:
                raise MemoryError
            memcpy(more, self.words, self.count * sizeof(int64_t))
            if self.words != self.first_words:
                PyMem_Free(self.words)
            self.words, self.capacity = more, 4 * self.capacity
        self.words[self.count] = word
        self.count += 1
        return 0

    cdef int add_id(self, object held) except -1:
        if self.kept is not None:
            self.kept.append(held)
        return self.add(<size_t><void*>held)

    cdef bint add_array(self, ArrayBase array) except -1:
        cdef Layout layout = array._layout
        cdef ArrayBase other
        cdef Py_ssize_t i, apart
        self.add_id(layout)
        self.add(array.address % ALIGNMENT)
        if self.arrays is None:
            self.arrays = []
        for i in range(len(self.arrays)):
            other = <ArrayBase>self.arrays[i]
            apart = array.address - other.address
            if apart + layout.below < other._layout.above and other._layout.below < apart + layout.above:
                self.add(OVERLAP | (other is array) << 8 | i << 9)
                self.add(apart)
        self.arrays.append(array)
        return not layout.is_empty and len(self.arrays) <= MOST_ARRAYS

    cdef int add_number(self, object number, Py_ssize_t position) except -1:
        """Add one that a plan may take anew."""
        if self.numbers is None:
            self.numbers = []
        self.numbers.append(number)
        if self.positions is not None:
            self.positions.append(position)
        self.add(VARIABLE)
        return self.add_id(type(number))

    cdef bint add_value(self, object value) except -1:
        """Return False for what a plan cannot know a call by."""
        cdef int64_t[4] bits = [0, 0, 0, 0]
        cdef int overflows = 0
        cdef double real
        kind = type(value)
        if isinstance(value, ArrayBase):
            return self.add_array(<ArrayBase>value)
        if value is None or kind is bool or kind is str or kind is type or value is Ellipsis or value is NO_VALUE or (
                isinstance(value, cnp.dtype)):
            self.add_id(value)
            return True
        if kind is tuple or kind is list:
            self.add(SEQUENCE | (kind is list) << 8 | len(value) << 9)
            for item in value:
                if type(item) is list or not self.add_value(item):  # a list may hold itself
                    return False
            return True
        if kind is int:
            bits[0] = PyLong_AsLongLongAndOverflow(value, &overflows)
        elif kind is float:
            real = value
            memcpy(bits, &real, 8)
        elif isinstance(value, NUMBER):
            content = np.asarray(value).tobytes()
            memcpy(bits, <char*>content, min(len(content), 32))
        else:
            return isinstance(value, DeviceArrayBase) and self.add_value(value._parts())
        self.add(VALUE)
        self.add_id(kind)
        for i in range(1 if kind is int or kind is float else 4):
            self.add(bits[i])
        return not overflows

    cdef object find_in(self, dict table):
        cdef tuple entry = table.get(hash_of(self))
        if entry is None or len(<bytes>entry[0]) != self.count * 8 or memcmp(PyBytes_AS_STRING(entry[0]), self.words, self.count * 8):
            return None
        return entry[1]

    cdef int enter_in(self, dict table, object value) except -1:
        """The table keeps the objects in `kept`, so that no others can take their ids."""
        table[hash_of(self)] = PyBytes_FromStringAndSize(<char*>self.words, self.count * 8), value, self.kept
        return 0


cdef inline int64_t hash_of(Key key) noexcept:
    cdef uint64_t mixed = 0
    cdef Py_ssize_t i
    for i in range(key.count):
        mixed = (mixed ^ mixed >> 32 ^ <uint64_t>key.words[i]) * 0x9E3779B97F4A7C15ULL
    return mixed >> 4


cpdef bint is_variable(object value) noexcept:
    """Whether a plan may take this number anew from each call."""
    cdef int overflows = 0
    kind = type(value)
    return kind is float or kind is complex or kind is FLOAT64 or kind is FLOAT32 or (
        kind is int and PyLong_AsLongLongAndOverflow(value, &overflows) >= 0)


cdef bint pack(object number, object dtype, char* to) except -1:
    """Convert as NumPy does. False if it would refuse or warn."""
    cdef int code = (<cnp.dtype>dtype).type_num
    cdef double real = 0
    cdef float single
    cdef int64_t[2] aligned
    try:
        if code == cnp.NPY_FLOAT16 or code == cnp.NPY_FLOAT32 or code == cnp.NPY_COMPLEX64:
            real = max(fabs(number.real), fabs(number.imag)) if type(number) is complex else number
            if fabs(real) > (<double>LARGEST_FLOAT16 if code == cnp.NPY_FLOAT16 else <double>FLT_MAX) and not isinf(real):
                return False
        if code == cnp.NPY_FLOAT32 and type(number) is not complex:  # the commonest, which NumPy is slow at
            single = <float>real
            memcpy(to, &single, 4)
            return True
        PyArray_Pack(<cnp.dtype>dtype, aligned, number)
    except (OverflowError, TypeError, ValueError):
        return False
    memcpy(to, aligned, (<cnp.dtype>dtype).itemsize)
    return True


@cython.final
cdef class Launch:
    cdef object function
    cdef tuple grid, block
    cdef bytes parameters, pointers
    cdef list numbers

    def __init__(self, noted):
        self.function, self.grid, self.block, self.parameters, pointers, self.numbers = noted
        self.pointers = np.array(pointers, np.int64).tobytes()

    cdef bytes with_numbers(self, list numbers):
        """Return new parameters, or None if a number does not fit."""
        cdef bytes parameters = PyBytes_FromStringAndSize(PyBytes_AS_STRING(self.parameters), len(self.parameters))
        cdef tuple field
        for field in self.numbers:
            if not pack(numbers[<Py_ssize_t>field[1]], field[2], PyBytes_AS_STRING(parameters) + <Py_ssize_t>field[0]):
                return None
        return parameters

    cdef void point(self, bytes parameters, list bases) noexcept:
        cdef const int64_t* fields = <const int64_t*>PyBytes_AS_STRING(self.pointers)
        cdef int64_t address
        cdef Py_ssize_t i
        for i in range(0, len(self.pointers) // 8, 3):
            address = address_of(bases[fields[i + 1]]) + fields[i + 2]
            memcpy(PyBytes_AS_STRING(parameters) + fields[i], &address, 8)


cdef inline size_t address_of(object base) noexcept:
    return (<Block>base).address if type(base) is Block else (<ArrayBase>base).address


@cython.final
cdef class Result:
    """An array in the memory of a base, or with no layout the base itself."""

    cdef Py_ssize_t base, offset
    cdef type kind
    cdef Layout layout


cdef object form_of(object result, noted):
    """Return `result` with a `Result` for each array."""
    cdef Result form = Result()
    cdef ArrayBase array
    if type(result) is tuple:
        return tuple([form_of(item, noted) for item in result])
    if not isinstance(result, ArrayBase):
        noted.is_spoiled |= result is not None
        return None
    array = <ArrayBase>result
    for form.base, argument in enumerate(noted.arrays):
        if argument is array:
            return form
    found = noted.base_of(array.address)
    if found is None or found[0] < len(noted.arrays) and noted.arrays[found[0]]._owner is not array._owner:
        noted.is_spoiled = True
    else:
        (form.base, form.offset), form.kind, form.layout = found, type(array), array._layout
    return form


cdef object result_of(object form, list bases):
    if type(form) is not Result:
        return None if form is None else tuple([result_of(item, bases) for item in <tuple>form])
    cdef Result result = <Result>form
    base = bases[result.base]
    if result.layout is None:
        return base
    owner = base if type(base) is Block else (<ArrayBase>base)._owner
    return new_array(result.kind, address_of(base) + result.offset, result.layout, owner)


@cython.final
cdef class Plan:
    cdef list blocks, launches, constants
    cdef object form

    cdef object run(self, Key key):
        cdef Context context = started()
        cdef Launch each
        cdef tuple block
        cdef Py_ssize_t i
        cdef list parameters = [each.with_numbers(key.numbers) for each in self.launches]
        for filled in parameters:
            if filled is None:
                return NotImplemented
        cdef list bases = key.arrays
        for block in self.blocks:
            bases.append(take_block(<SizeClass>block[0], block[1]))
        for i in range(len(parameters)):
            (<Launch>self.launches[i]).point(<bytes>parameters[i], bases)
        context.push_quickly()
        try:
            for i in range(len(parameters)):
                each = <Launch>self.launches[i]
                launch(each.function, each.grid, each.block, <bytes>parameters[i])
        except context.driver.Error as error:
            raise GpuError(f"the CUDA driver failed: {error}") from error
        finally:
            context.pop_quickly()
        return result_of(self.form, bases)


cdef bint may_plan() noexcept:
    """A profiler must see each step of a call, and a recording each launch."""
    return not is_recording and not is_watched() and started() is not None


cdef int add_values(Key key, int64_t bound) except -1:
    """Add the value of each number that is not among the bits of `bound`."""
    cdef Py_ssize_t i
    key.add(BOUND)
    key.add(bound)
    for i in range(len(key.numbers)):
        if i >= MOST_VARIABLES or not bound >> i & 1:
            key.add_value(key.numbers[i])
    return 0


cdef object replay(Key key):
    """Return the result of the plan for this key, or NotImplemented."""
    cdef Py_ssize_t count = key.count
    plan = key.find_in(plans)
    if type(plan) is int:
        add_values(key, plan)
        plan, key.count = key.find_in(plans), count
    return NotImplemented if plan is None else (<Plan>plan).run(key)


cdef object record(Key key, str name, object work):
    """Return `work()`, and keep a plan of it if it allows one. The key must have `kept` and `positions`."""
    global is_recording
    cdef Plan plan = Plan()
    cdef Launch each
    cdef int64_t bound = 0
    noted = recording.Recording(name, key.arrays, key.positions)
    is_recording, recording.current.recording = True, noted
    try:
        result = work()
    finally:
        is_recording, recording.current.recording = False, None

    plan.form, plan.constants = form_of(result, noted), noted.constants
    plan.launches = list(map(Launch, noted.launches))
    plan.blocks = [(size_class(nbytes), nbytes) for nbytes in noted.blocks]
    taken = set()
    for each in plan.launches:
        taken.update([field[1] for field in each.numbers])
        noted.is_spoiled |= each.with_numbers(key.numbers) != each.parameters
    if noted.is_spoiled:
        return result
    if len(plans) >= MOST_PLANS:
        forget()
    if len(taken) < len(key.positions):
        for which in taken:
            bound |= <int64_t>1 << <int>which if which < MOST_VARIABLES else 0
        key.enter_in(plans, bound)
        add_values(key, bound)
    key.enter_in(plans, plan)
    return result


def forget():
    plans.clear()


cdef Key key_of(object function, PyObject** arguments, size_t count, PyObject* keywords, bint is_new):
    """Return None unless the call has device arrays, and a plan can know it."""
    cdef Py_ssize_t i, positional = PyVectorcall_NARGS(count)
    cdef tuple names = () if keywords == NULL else <tuple>keywords
    if not may_plan():
        return None
    cdef Key key = Key.__new__(Key)
    if is_new:
        key.kept, key.positions = [], []
    key.add_id(function)
    key.add(positional)
    for i in range(positional + len(names)):
        if i >= positional:
            key.add_id(names[i - positional])
        if i < positional and is_variable(<object>arguments[i]):
            key.add_number(<object>arguments[i], i)
        elif not key.add_value(<object>arguments[i]):
            return None
    return None if key.arrays is None else key


cdef object record_call(object public, function, PyObject** arguments, size_t count, PyObject* keywords):
    cdef Py_ssize_t i, positional = PyVectorcall_NARGS(count)
    cdef tuple names = () if keywords == NULL else <tuple>keywords
    values = [<object>arguments[i] for i in range(positional + len(names))]
    work = functools.partial(function, *values[:positional], **dict(zip(names, values[positional:])))
    cdef Key key = key_of(public, arguments, count, keywords, True)
    return work() if key is None else record(key, public.__name__, work)


cdef object replay_or_record(object public, function, PyObject** arguments, size_t count, PyObject* keywords):
    cdef Key key = key_of(public, arguments, count, keywords, False)
    if key is None:
        return PyObject_Vectorcall(function, arguments, count, keywords)
    if (result := replay(key)) is not NotImplemented:
        return result
    return record_call(public, function, arguments, count, keywords)


@cython.final
cdef class Planner(CompiledObserver):
    """Takes each call that the dispatcher would give to an operation's slow path."""

    cdef object watch(self, Operation operation, PyObject** arguments, size_t count, PyObject* keywords):
        return replay_or_record(operation, operation._run_slow, arguments, count, keywords)


cdef class planned:
    """Decorates a function or method of device arrays that is no operation, and so passes no dispatcher."""

    cdef void* vectorcall
    cdef object function
    cdef dict __dict__

    def __cinit__(self, function):
        self.vectorcall, self.function = <void*>call_planned, function
        tc_use_vectorcall(self, &self.vectorcall)

    def __init__(self, function):
        functools.update_wrapper(self, function)

    def __call__(self, /, *arguments, **keywords):
        return PyVectorcall_Call(self, arguments, keywords)

    def __get__(self, instance, kind):
        return self if instance is None else MethodType(self, instance)


cdef object call_planned(planned self, PyObject** arguments, size_t count, PyObject* keywords):
    return replay_or_record(self, self.function, arguments, count, keywords)


dispatcher.set_planner(Planner())
