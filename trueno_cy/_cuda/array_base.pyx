"""The compiled base of `DeviceArray`: an address and a layout, and basic indexing."""

import math

from numpy import integer

from trueno_cy._cuda.view import Pointer, View
from trueno_cy.errors import ShapeError

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cpython.slice cimport PySlice_GetIndicesEx

cdef extern from *:
    """
    #define tc_allocate(kind, nothing) (((PyTypeObject *)(kind))->tp_new((PyTypeObject *)(kind), nothing, NULL))
    """
    object allocate "tc_allocate"(type kind, tuple nothing)

cnp.import_array()

cdef enum:
    MOST_AXES = 64
    MOST_LAYOUTS = 1 << 14

cdef dict layouts = {}


@cython.final
cdef class Layout:
    """All of an array but its address. Equal ones are as a rule one object, so a plan can know it by its id."""


cdef Layout intern(const Py_ssize_t* lengths, const Py_ssize_t* steps, Py_ssize_t ndim, cnp.dtype dtype, bint is_writeable):
    cdef Py_ssize_t[2 * MOST_AXES + 1] words
    cdef Py_ssize_t axis
    words[0] = 2 * dtype.type_num + is_writeable
    for axis in range(ndim):
        words[1 + axis], words[1 + ndim + axis] = lengths[axis], steps[axis]
    key = PyBytes_FromStringAndSize(<char*>words, (2 * ndim + 1) * sizeof(Py_ssize_t))
    cdef Layout layout = layouts.get(key)
    if layout is not None:
        return layout

    layout = Layout()
    layout.words, layout.ndim, layout.dtype, layout.is_writeable = key, ndim, dtype, is_writeable
    layout.lengths = <const Py_ssize_t*>PyBytes_AS_STRING(key) + 1
    layout.steps = layout.lengths + ndim
    layout.shape = tuple([lengths[axis] for axis in range(ndim)])
    layout.strides = tuple([steps[axis] for axis in range(ndim)])
    layout.size = math.prod(layout.shape)
    layout.is_empty, layout.above = layout.size == 0, dtype.itemsize
    for axis in range(ndim):
        layout.below += min(steps[axis] * (lengths[axis] - 1), 0)
        layout.above += max(steps[axis] * (lengths[axis] - 1), 0)
    if len(layouts) >= MOST_LAYOUTS:
        layouts.clear()
    layouts[key] = layout
    return layout


cdef int check_axes(Py_ssize_t ndim) except -1:
    if ndim > MOST_AXES:
        raise ShapeError(f"an array has up to {<int>MOST_AXES} axes, got {ndim}")
    return 0


cpdef Layout layout_of(tuple shape, tuple strides, cnp.dtype dtype, bint is_writeable):
    cdef Py_ssize_t[MOST_AXES] lengths, steps
    cdef Py_ssize_t axis
    check_axes(len(shape))
    for axis, (length, stride) in enumerate(zip(shape, strides, strict=True)):
        lengths[axis], steps[axis] = length, stride
    return intern(lengths, steps, len(shape), dtype, is_writeable)


cdef ArrayBase new_array(type kind, size_t address, Layout layout, object owner):
    cdef ArrayBase array = <ArrayBase>allocate(kind, ())
    array.address, array._layout, array._owner = address, layout, owner
    return array


cdef ArrayBase indexed(ArrayBase array, object key):
    """Apply integers, slices, None and an ellipsis, as NumPy does."""
    cdef tuple entries = key if type(key) is tuple else (key,)
    cdef Layout layout = array._layout
    cdef Py_ssize_t[2 * MOST_AXES] lengths, steps
    cdef Py_ssize_t used = 0, added = 0, ellipses = 0, axis = 0, ndim = 0, offset = 0, start, stop, step, length
    for entry in entries:
        if entry is None:
            added += 1
        elif entry is Ellipsis:
            ellipses += 1
        elif type(entry) is slice or isinstance(entry, int) and not isinstance(entry, bool) or isinstance(entry, integer):
            used += 1
        else:
            raise IndexError(f"a DeviceArray takes only integers, slices, None and ... as indices, got {type(entry).__name__}")
    if ellipses > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if used > layout.ndim:
        raise IndexError(f"too many indices: the array has {layout.ndim} axes, but {used} were indexed")
    check_axes(added)

    for entry in entries if ellipses or used == layout.ndim else entries + (Ellipsis,):
        if entry is None:
            lengths[ndim], steps[ndim] = 1, 0
            ndim += 1
        elif entry is Ellipsis:
            for _ in range(layout.ndim - used):
                lengths[ndim], steps[ndim] = layout.lengths[axis], layout.steps[axis]
                ndim, axis = ndim + 1, axis + 1
        elif type(entry) is slice:
            PySlice_GetIndicesEx(entry, layout.lengths[axis], &start, &stop, &step, &length)
            offset += start * layout.steps[axis] if length else 0
            lengths[ndim], steps[ndim] = length, layout.steps[axis] * (step if length > 1 else 1)
            ndim, axis = ndim + 1, axis + 1
        else:
            length = layout.lengths[axis]
            if not -length <= entry < length:
                raise IndexError(f"index {entry} is out of bounds for axis {axis} with size {length}")
            start = entry
            offset += (start + length * (start < 0)) * layout.steps[axis]
            axis += 1
    check_axes(ndim)
    return new_array(type(array), array.address + offset, intern(lengths, steps, ndim, layout.dtype, layout.is_writeable), array._owner)


cdef Layout NOTHING = layout_of((0,), (1,), cnp.dtype("?"), False)


cdef class ArrayBase:
    def __cinit__(self):
        self._layout = NOTHING

    @classmethod
    def _over(cls, view, owner, bint is_writeable=True):
        """Return an array over memory that lives as long as `owner`."""
        return new_array(cls, view.pointer, layout_of(view.shape, view.strides, view.dtype, is_writeable), owner)

    @property
    def _view(self):
        return View(Pointer(self.address), self._layout.shape, self._layout.strides, self._layout.dtype)

    @property
    def shape(self):
        """The length of each axis."""
        return self._layout.shape

    @property
    def strides(self):
        """The step of each axis, in bytes."""
        return self._layout.strides

    @property
    def dtype(self):
        """The dtype of the elements."""
        return self._layout.dtype

    @property
    def ndim(self):
        """The number of axes."""
        return len(self._layout.shape)

    @property
    def size(self):
        """The number of elements."""
        return self._layout.size

    @property
    def T(self):
        """A view with the axes reversed."""
        cdef Layout layout = self._layout
        cdef Py_ssize_t[MOST_AXES] lengths, steps
        cdef Py_ssize_t axis
        for axis in range(layout.ndim):
            lengths[axis], steps[axis] = layout.lengths[layout.ndim - 1 - axis], layout.steps[layout.ndim - 1 - axis]
        return new_array(type(self), self.address, intern(lengths, steps, layout.ndim, layout.dtype, layout.is_writeable), self._owner)

    def _indexed(self, key):
        return indexed(self, key)
