from . cimport blocks
from .blocks cimport Cursor, Stream


cdef inline const char* read_at(Cursor* cursor, const Stream* stream, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    """Return up to BLOCK elements from anywhere in a stream. They last until the cursor's next use."""
    if stream.direct and stream.ndim == 1:
        return stream.data + first * stream.size
    blocks.start(cursor, stream)
    blocks.seek(cursor, stream.data, first)
    return blocks.read(cursor, count)
