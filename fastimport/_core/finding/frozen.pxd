cdef tuple STORES

cdef str spelling(str path, bint follow_links)

@cython.final
cdef class FrozenTrees:
    cdef bint everything, stores, installed
    cdef tuple roots
    cdef set sealed, noticed
    cpdef bint notice(self, str path, names, entries) except -1
    cpdef bint covers(self, str path) except -1
    @cython.locals(directory=str)
    cpdef bint is_promised(self, str path) except -1
    cdef bint is_sealed(self, str path) except -1
