cdef unsigned int FILTER_BITS
cdef int SMALL_LISTING
cdef bytes FULL_FILTER

cdef unsigned int extend_prefix(unsigned int key, unsigned int code_point) noexcept
@cython.locals(key=cython.uint, character=Py_UCS4)
cdef unsigned int filter_bit(str name) except? 0
cdef FrozenTrees frozen_trees()

@cython.final
cdef class Listing:
    cdef public long long generation
    cdef bint frozen, has_filter, may_have_pycache
    cdef tuple path_and_mtime
    cdef unsigned char prefix_filter[128]
    cdef double mtime
    cdef readonly str path
    cdef set names, unconfirmed
    cdef dict packages

    @cython.locals(key=cython.uint, character=Py_UCS4, name=str, bits=bytearray)
    cdef fill_filter(self)
    cdef bint has_file(self, str name) except -1
    cdef Listing package(self, str child)

@cython.locals(listing=Listing)
cdef Listing read_listing(str path, bint frozen)
cdef Listing disk_listing(str path, bint frozen)
cdef Listing packed_listing(str path, set names)
cdef Listing if_exact(Listing package)
