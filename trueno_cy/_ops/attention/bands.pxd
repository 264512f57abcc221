from .job cimport Job


# Some of the spans of all bands, counted in that order, each of which is a task.
cdef struct Round:
    const Job* job
    Py_ssize_t first, count
    Py_ssize_t span_bytes
    char* summaries  # of each span
    char* carried  # those of the band that the last round left unfinished


cdef void attend_band(void* context, Py_ssize_t task, int worker) noexcept nogil
cdef void attend_span(void* context, Py_ssize_t task, int worker) noexcept nogil
cdef void join_spans(void* context, Py_ssize_t task, int worker) noexcept nogil
