@cython.final
cdef class State:
    cdef bint enabled
    cdef long long generation, startup_generation, invalidations

cdef State state
