cdef unsigned int SKETCH_BITS
cdef int SKETCH_LIMIT
cdef bytes FULL_SKETCH

cdef unsigned int sketch_step(unsigned int key, unsigned int code_point) noexcept
@cython.locals(key=cython.uint, character=Py_UCS4)
cdef unsigned int sketch_key(str name) except? 0
cdef FrozenTrees frozen_trees()

@cython.final
cdef class Listing:
    cdef long long generation
    cdef bint frozen, sketched, unguarded
    cdef tuple path_and_mtime
    cdef unsigned char sketch[128]
    cdef double mtime
    cdef str path
    cdef set names, unconfirmed
    cdef dict packages

    @cython.locals(key=cython.uint, character=Py_UCS4, name=str, bits=bytearray)
    cdef draw_sketch(self)
    cdef bint has_file(self, str name) except -1
    cdef Listing package(self, str child)

cdef dict on_trust, early_listings

@cython.locals(listing=Listing)
cdef Listing read_listing(str path, bint frozen)
cdef Listing disk_listing(str path, bint frozen)
cdef Listing list_early(str path)
@cython.locals(listing=Listing)
cdef Listing early_listing(str path)
@cython.locals(listing=Listing)
cdef Listing sealed_listing(str path, set names)
cdef bint guard(Listing listing) except -1
