"""The operations on device arrays that a machine has met since its last commit, assignments included.

Nothing is launched before the commit, so the machine can still go back. `device_passes` says what
each operation gives and how all are launched. This module remembers both answers, so that a region
that has run before needs no Python.
"""

import functools
import operator

import numpy as np

from trueno_cy._compiler import device_passes

cimport cython

from trueno_cy._cuda.array_base cimport ArrayBase, Layout, indexed
from trueno_cy._cuda.plans cimport Key, is_variable, may_plan, pack, record, replay

from .machine cimport Deferred, DeviceWork

cdef enum:
    MOST_RULES = 1 << 14

cdef enum:  # what stands next in a key
    STEP = 16, ARRAY, NUMBER

cdef object GET_ITEM = operator.getitem, SET_ITEM = operator.setitem, GET_ATTRIBUTE = getattr, LENGTH = len, INTEGER = np.integer
cdef frozenset FACTS = frozenset({"shape", "dtype", "ndim", "size", "T"})
cdef dict rules = {}


@cython.final
cdef class Handle(Deferred):
    """What the machine holds in place of an array. An in-place operator gives it a new step."""

    cdef readonly Layout layout
    cdef Py_ssize_t index


@cython.final
cdef class Rule:
    """What an operation makes of operands of certain layouts."""

    cdef Layout layout
    cdef tuple dtypes  # of each argument that becomes a constant, and None for the others
    cdef bint writes, updates


cdef bint is_basic(object key) except -1:
    """Whether indexing with it runs none of the program's code."""
    kind = type(key)
    if kind is tuple:
        for entry in <tuple>key:
            if type(entry) is tuple or not is_basic(entry):
                return False
        return True
    if kind is slice:
        return is_bound((<slice>key).start) and is_bound((<slice>key).stop) and is_bound((<slice>key).step)
    return is_bound(key) or key is Ellipsis


cdef inline bint is_bound(object value) except -1:
    return value is None or type(value) is int or isinstance(value, INTEGER)


cdef ArrayBase view_of(object array, object key):
    try:
        return indexed(<ArrayBase>array, key) if isinstance(array, ArrayBase) and is_basic(key) else None
    except (IndexError, ValueError):
        return None  # Python raises it again


cdef object look(object function, tuple arguments, dict keywords):
    if function is GET_ATTRIBUTE and len(arguments) == 2 and isinstance(arguments[0], ArrayBase) and type(arguments[1]) is str and (
            arguments[1] in FACTS):
        return getattr(arguments[0], arguments[1])
    return device_passes.describe(function, arguments, keywords)


cdef Key key_of(object function, tuple arguments, dict keywords, list kept):
    """Return None for arguments that no rule takes."""
    cdef Key key = Key.__new__(Key)
    cdef double real
    key.kept = kept
    key.add_id(function)
    for value in arguments:
        if type(value) is Handle:
            key.add(STEP)
            key.add_id((<Handle>value).layout)
        elif isinstance(value, ArrayBase):
            key.add(ARRAY)
            key.add_id((<ArrayBase>value)._layout)
        elif is_variable(value):
            real = 0 if type(value) is complex else value
            key.add(NUMBER | (real == 2) << 8 | (real == 0.5) << 9)  # powers that have their own steps
            key.add_id(type(value))
        elif not key.add_value(value):
            return None
    for name in keywords:
        key.add_id(name)
        if not key.add_value(keywords[name]):
            return None
    return key if key.arrays is None else None


cdef Key with_values(Key key, tuple arguments):
    for value in arguments:
        if is_variable(value):
            key.add_value(value)
    return key


cdef object find_rule(object function, tuple arguments, dict keywords):
    """Return a `Rule`, a view or a fact that needs no work, or NotImplemented."""
    cdef Key key = key_of(function, arguments, keywords, None)
    if key is None:
        return NotImplemented
    if (found := key.find_in(rules)) is not None or (found := with_values(key, arguments).find_in(rules)) is not None:
        return found
    found = device_passes.describe(function, arguments, keywords)
    if type(found) is not device_passes.Description:
        return found

    cdef Rule rule = Rule()
    rule.layout, rule.dtypes, rule.writes, rule.updates = found
    if len(rules) >= MOST_RULES:
        rules.clear()
    is_general = all([dtype is not None or not is_variable(value) for value, dtype in zip(arguments, rule.dtypes)])
    key = key_of(function, arguments, keywords, [])
    (<Key>(key if is_general else with_values(key, arguments))).enter_in(rules, rule)
    return rule


@cython.final
cdef class Batch(DeviceWork):
    cdef list log
    cdef Key key  # None once no plan can know it

    def __cinit__(self):
        self.log, self.key = [], Key.__new__(Key)

    cdef object defer(self, object function, tuple arguments, dict keywords, tuple origin, bint may_write):
        cdef ArrayBase target
        cdef char[16] unused
        cdef Py_ssize_t i
        if function is GET_ITEM and len(arguments) == 2 and not keywords:
            return NotImplemented if (target := view_of(arguments[0], arguments[1])) is None else target
        if function is GET_ATTRIBUTE or function is LENGTH:
            return look(function, arguments, keywords)
        if function is SET_ITEM:
            if len(arguments) != 3 or (target := view_of(arguments[0], arguments[1])) is None:
                return NotImplemented
            value = arguments[2]
            if isinstance(value, ArrayBase) and target._layout.is_writeable and (
                    (<ArrayBase>value).address == target.address and (<ArrayBase>value)._layout is target._layout):
                return None  # as at the end of `a[1:] += b`
            arguments = target, value

        found = find_rule(function, arguments, keywords)
        if type(found) is not Rule:
            return found
        cdef Rule rule = <Rule>found
        if rule.writes and not may_write or rule.layout.is_empty:
            return NotImplemented
        for i in range(len(arguments)):
            if rule.dtypes[i] is not None and is_variable(arguments[i]) and not pack(arguments[i], rule.dtypes[i], unused):
                return NotImplemented

        first_number = 0 if self.key is None or self.key.numbers is None else len(self.key.numbers)
        self.extend_key(rule, arguments)
        cdef Handle handle = None
        if not rule.writes:
            handle = <Handle>arguments[0] if rule.updates else Handle.__new__(Handle)
            handle.is_on_device, handle.layout, handle.index = True, rule.layout, len(self.log)
        self.log.append((handle, function, arguments, keywords, origin, first_number, rule))
        self.has_writes |= rule.writes
        return handle if not rule.writes else None if function is SET_ITEM else arguments[0]

    cdef int extend_key(self, Rule rule, tuple arguments) except -1:
        cdef Py_ssize_t i
        if self.key is None:
            return 0
        self.key.add_id(rule)
        for i in range(len(arguments)):
            value = arguments[i]
            if type(value) is Handle:
                self.key.add(STEP | (<Handle>value).index << 8)
            elif rule.dtypes[i] is not None and is_variable(value):
                self.key.add_number(value, 0)
            elif isinstance(value, ArrayBase) and not self.key.add_array(<ArrayBase>value):
                self.key = None
                break
        return 0

    cdef object compute(self, list handles, bint is_observed):
        if len(handles) > 1 and len(distinct := dict.fromkeys(handles)) < len(handles):
            arrays = dict(zip(distinct, self.compute(list(distinct), is_observed)))
            return [arrays[handle] for handle in handles]
        if not handles and not self.has_writes:
            return ()
        if self.key is None or self.key.arrays is None or is_observed or not may_plan():
            return device_passes.compute(self.log, handles)
        for handle in handles:
            self.key.add(ARRAY | (<Handle>handle).index << 8)
        if (results := replay(self.key)) is NotImplemented:
            self.key.kept = [entry[6] for entry in self.log] + [array._layout for array in self.key.arrays]
            self.key.positions = list(range(len(self.key.numbers or ())))
            results = record(self.key, device_passes.PLANNED_AS, functools.partial(device_passes.compute, self.log, handles))
        return results
