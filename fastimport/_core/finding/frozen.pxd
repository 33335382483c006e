cdef tuple STORES

cdef str spelling(str path, bint follow_links)

@cython.final
cdef class FrozenTrees:
    cdef bint everything, stores
    cdef tuple roots
    cdef set sealed
    cpdef bint covers(self, str path) except -1
    cdef bint is_promised(self, str path) except -1
    cdef bint is_sealed(self, str path) except -1
