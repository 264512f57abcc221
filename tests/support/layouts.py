"""Ways to hold the same values in memory. Each takes an array and returns an equal one."""

import numpy as np


def strided(a, step=2):
    view = np.zeros((*a.shape[:-1], a.shape[-1] * step), a.dtype)[..., ::step]
    view[...] = a
    return view


def padded(a):
    """Contiguous rows with a gap after each."""
    view = np.zeros((*a.shape[:-1], a.shape[-1] + 3), a.dtype)[..., :-3]
    view[...] = a
    return view


def reversed_(a):
    return np.flip(np.flip(a).copy())


def rows_reversed(a):
    return a[::-1].copy()[::-1]


def permuted(a):
    """The first axis innermost: for three axes or more, neither C nor Fortran order."""
    return np.moveaxis(np.moveaxis(a, 0, -1).copy(), -1, 0)


def at_offset(a, offset):
    """A compact copy that starts `offset` bytes after a multiple of 64."""
    memory = np.zeros(a.nbytes + 64 + offset, np.uint8)
    view = np.ndarray(a.shape, a.dtype, memory, -memory.ctypes.data % 64 + offset)
    view[...] = a
    return view


def field(a):
    """A field of packed records: the stride is no multiple of the item size."""
    view = np.zeros(a.shape, [("tag", np.uint8), ("value", a.dtype)])["value"]
    view[...] = a
    return view


def swapped(a):
    return a.astype(a.dtype.newbyteorder())


def read_only(a):
    a = a.copy()
    a.flags.writeable = False
    return a


WRITABLE = {
    "compact": np.copy,
    "strided": strided,
    "padded": padded,
    "reversed": reversed_,
    "rows_reversed": rows_reversed,
    "fortran": lambda a: a.copy(order="F"),
    "permuted": permuted,
    "unaligned": lambda a: at_offset(a, 1),
    "field": field,
    "swapped": swapped,
    "swapped_reversed_field": lambda a: np.flip(field(swapped(np.flip(a)))),
}
LAYOUTS = {**WRITABLE, "read_only": read_only}


def steps(a):
    """Return the strides in elements, of the axes on which they mean something."""
    return [s // a.itemsize for s, n in zip(a.strides, a.shape, strict=True) if n > 1 and a.size]


def numpy_steps(arrays):
    """Return the `steps` of the result that a NumPy ufunc allocates for these arguments."""
    ufunc = {1: np.logical_not, 2: np.logical_and, 3: np.clip}[len(arrays)]
    return steps(np.asarray(ufunc(*arrays)))
