@cython.locals(name=str)
cdef bint has_miscased_dunder(set names) except -1
