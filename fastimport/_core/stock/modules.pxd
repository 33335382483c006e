cdef bint SETS_CACHED

cdef bint is_from_source(spec) except -1
@cython.locals(attributes=dict)
cdef bint is_blank(module) except -1
@cython.locals(attributes=dict)
cdef fill_in(module, spec)
