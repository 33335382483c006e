cdef str SEPARATOR
cdef bint WINDOWS

@cython.locals(saved=dict, names=str)
cdef str save_unpatched_functions()

cdef class CallRefused(Exception):
    pass
