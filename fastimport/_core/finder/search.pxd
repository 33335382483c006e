cdef int LONG_RUN, BATCH

@cython.locals(index=Py_ssize_t, start=Py_ssize_t, reach=Py_ssize_t, skip=bint, tail=str)
cdef search(str fullname, list entries, target)
@cython.locals(byte=cython.uint, bit=cython.uint, unchanged=Py_ssize_t, finders=dict)
cdef Py_ssize_t skip_misses(list entries, Py_ssize_t index, str tail, Py_ssize_t reach) except -1
@cython.locals(finders=dict, visit=tuple)
cdef search_entry(entry, str fullname, str tail, target)
