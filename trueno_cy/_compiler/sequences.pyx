# cython: wraparound=True
"""Unpacking, and loops over short sequences, which the machine unrolls."""

cimport numpy as cnp
from cpython.object cimport PyObject

from .calls cimport Arguments, are_plain, call_purely
from .indexing cimport take_item
from .machine cimport DECLINED, DONE, FATAL, drop, replace
from .values cimport (
    BARE_LOOP, ENUMERATE_LOOP, NODE, OBJECT, REVERSED_LOOP, TUPLE_GROUP, ZIP_LOOP, Group, GroupKind, Value, blank,
    clear, length_of, move, new_group, set_group, set_int,
)

cnp.import_array()

cdef enum:
    LONGEST_LOOP = 128  # iterations; Python runs a longer one, with sites inside it


cdef Status unpack(Machine machine, int count) except? FATAL:
    cdef Value* sequence = machine.top - 1
    cdef int i
    if length_of(sequence) != count:
        return DECLINED
    for i in range(count - 1, -1, -1):
        if not take_item(machine.graph, sequence, i, machine.top):
            drop(machine, machine.top - sequence - 1)
            return DECLINED
        machine.top += 1
    clear(sequence)
    for i in range(count):
        move(&sequence[i], &sequence[i + 1])
    machine.top -= 1
    return DONE


cdef Status begin_loop(Machine machine, int count) except? FATAL:
    """Leave the loop's sequences in a group, and an index."""
    cdef Value* first = machine.top - max(count, 1)
    cdef GroupKind kind = BARE_LOOP
    cdef Py_ssize_t length = LONGEST_LOOP + 1, own
    cdef Value result
    cdef Arguments arguments = Arguments(first, count, <PyObject*>None, False)
    cdef int i
    callee = None if count == 0 or first[-1].kind != OBJECT else <object>first[-1].object
    if callee is range:
        if not (are_plain(&arguments) and call_purely(machine.graph, range, &arguments, blank(&result))):
            return DECLINED
        replace(machine, count + 1, &result)
        return begin_loop(machine, 0)
    if count:
        kind = ZIP_LOOP if callee is zip else ENUMERATE_LOOP if callee is enumerate else REVERSED_LOOP
        if not (callee is zip or count == 1 and (callee is enumerate or callee is reversed)):
            return DECLINED
    for i in range(max(count, 1)):
        own = length_of(&first[i])
        if own < 0 or first[i].kind == NODE and not take_item(machine.graph, &first[i], 0, blank(&result)):
            return DECLINED
        if first[i].kind == NODE:
            clear(&result)
        length = min(length, own)
    if length > LONGEST_LOOP:
        return DECLINED
    cdef Group loop = new_group(kind, first, max(count, 1))
    loop.length, machine.top = length, first
    drop(machine, count > 0)
    set_group(machine.top, loop)
    set_int(machine.top + 1, 0)
    machine.top += 2
    machine.in_loop_header = False
    return DONE


cdef bint advance(Machine machine) except -1:
    """Push the next item of a loop, or drop the loop."""
    cdef Group loop = <Group>machine.top[-2].object
    cdef Value* first = machine.top
    cdef Py_ssize_t index = first[-1].number.integer
    cdef int i
    first[-1].number.integer += 1
    if loop.kind == ENUMERATE_LOOP:
        set_int(machine.top, index)
        machine.top += 1
    elif loop.kind == REVERSED_LOOP:
        index = loop.length - 1 - index
    for i in range(loop.count):
        if not 0 <= index < length_of(&loop.items[i]):
            drop(machine, machine.top - first + 2)
            return False
        take_item(machine.graph, &loop.items[i], index, machine.top)
        machine.top += 1
    if loop.kind == ENUMERATE_LOOP or loop.kind == ZIP_LOOP:
        set_group(first, new_group(TUPLE_GROUP, first, machine.top - first))
        machine.top = first + 1
    return True
