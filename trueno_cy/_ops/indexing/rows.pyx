"""Gathers that a fused pass makes a block at a time."""

cimport cython
from libc.stddef cimport ptrdiff_t
from libc.string cimport memset

from trueno_cy._runtime.kernels cimport TC_int64, current_target

from . cimport driver, masks
from .driver cimport Subscript
from .kernels cimport TC_MOST_PICKS, TC_RAISE, tc_rows


@cython.no_gc
@cython.final
cdef class Rows:
    cdef void gather(self, char* to, const char* table, Py_ssize_t width, int size, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
        if width == 1 and size <= 8 and self.indices == NULL:
            self.mask.compress(to, first, count, table, size)
            return
        cdef ptrdiff_t[TC_MOST_PICKS] offsets
        cdef Py_ssize_t row = first // width, column = first % width, located, done, taken
        cdef tc_rows rows = tc_rows(NULL, to, NULL, 0, width * size, 1, 0, 0, 0)
        if width == 1 and self.indices != NULL:
            rows.array, rows.count, rows.bytes = <char*>table, count, size
            done = self.kernels.gather.elements(&rows, self.indices + 8 * row, self.length)
            row, count, rows.values = row + done, count - done, to + done * size
        while count:
            located = min((column + count - 1) // width + 1, <Py_ssize_t>TC_MOST_PICKS)
            if self.indices == NULL:
                self.mask.positions(offsets, row, located, rows.step)
            elif not self.kernels.locate(offsets, False, self.indices + 8 * row, located, self.length, rows.step, TC_RAISE):
                memset(offsets, 0, sizeof(offsets))  # another thread changed an index
            row, done = row + located, 0
            while done < located:  # part of a row, whole rows, and part of a row
                taken = min(width - column, count)
                rows.count = min(count // width, located - done) if taken == width else 1
                rows.array, rows.offsets, rows.bytes = <char*>table + column * size, &offsets[done], taken * size
                self.kernels.gather.rows(&rows)
                rows.values += rows.count * rows.bytes
                column, count, done = 0, count - rows.count * taken, done + rows.count


cdef Rows rows_of_mask(const Array* mask):
    cdef Rows rows = Rows.__new__(Rows)
    rows.mask = masks.pack(mask)
    rows.kernels, rows.count, rows.length = rows.mask.kernels, rows.mask.count, rows.mask.size
    return rows


cdef Rows rows_of_indices(const char* indices, Py_ssize_t count, Py_ssize_t length):
    cdef Py_ssize_t stride = 8
    cdef Subscript subscript
    subscript.kept, subscript.place, subscript.index_count, subscript.mode, subscript.lengths[0] = 0, 0, 1, TC_RAISE, length
    subscript.indices[0] = Array(<char*>indices, 1, &count, &stride, TC_int64, False, 0)
    if not driver.finish(&subscript, None, True) or not driver.are_within(&subscript):
        return None
    cdef Rows rows = Rows.__new__(Rows)
    rows.kernels, rows.count, rows.length, rows.indices = masks.kernels_of(current_target()), count, length, indices
    return rows
