# What the call in progress on this thread has met. The dispatcher opens a log and reports from it, so
# that a warning names the caller's line, however deep in our code its cause was found.
cdef struct ErrorLog:
    bint is_open
    bint is_elementwise  # the elementwise calls that it makes do its work, so their errors are its own
    int wanted  # the errors to look for; none once NumPy has taken the call over
    int errors, cast_errors  # of an elementwise call, and of the casts that NumPy makes before one
    int flags  # the hardware's, from any other kind of call
    bint degenerate  # a slice was empty or all NaN, or had no degrees of freedom


cdef ErrorLog* current_log() noexcept nogil
cpdef void note_flags() noexcept
cpdef void note_fallback() noexcept
