cdef bytes read_pyc(str path)
cdef bint is_plain(loader, fullname) except -1
@cython.locals(listing=Listing)
cdef bint lacks_pycache(str path) except -1
cdef bint is_writable(str directory) except -1

@cython.final
cdef class PrereadLoader:
    cdef object loader, bytecode, stamp
    cdef str bytecode_path
    cdef bint is_unwritable(self) except -1
