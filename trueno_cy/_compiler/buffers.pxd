cdef object new_buffer(int dtype, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides, size_t size)
