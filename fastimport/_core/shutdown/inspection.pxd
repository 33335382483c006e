@cython.final
cdef class Names:
    cdef set exact
    cdef list patterns

    @cython.locals(parts=list)
    cdef bint has(self, str name) except -1

cdef dict parsed_names

cdef bint is_pythons(str library) except -1

@cython.locals(library=str, name=str, package=str, names=Names)
cdef bint is_listed(dict table, tuple destructor) except -1

cdef bint is_library_of(str package, str library) except -1
