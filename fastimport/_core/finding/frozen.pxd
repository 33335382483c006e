cdef tuple STORES

cdef str spelling(str path, bint follow_links)
@cython.locals(name=str)
cdef bint has_distribution(names) except -1

@cython.final
cdef class FrozenTrees:
    cdef bint everything, stores, installed
    cdef tuple roots
    cdef set sealed
    cdef dict depths, link_roots
    cdef forget(self)
    cpdef add_installed(self, str path, depth)
    cpdef bint notice(self, str path, names, entries) except -1
    cpdef bint covers(self, str path) except -1
    cpdef bint is_promised(self, str path) except -1
    @cython.locals(directory=str, below=list)
    cdef bint is_installed(self, str path) except -1
    cdef bint leads_to_own_source(self, str path, depth) except -1
    cdef bint is_sealed(self, str path) except -1
