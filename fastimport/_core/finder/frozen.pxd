cdef tuple NIX_STORES

cdef str normalised_directory(str path, bint follow_links)
@cython.locals(name=str)
cdef bint has_distribution(names) except -1

@cython.final
cdef class FrozenTrees:
    cdef bint everything, trusts_nix, installed
    cdef tuple roots
    cdef set finished
    cdef dict depths, link_roots
    cdef forget(self)
    cpdef add_installed(self, str path, depth)
    cpdef bint notice_installation(self, str path, names, entries) except -1
    cpdef bint is_frozen(self, str path) except -1
    cpdef bint is_frozen_by_user(self, str path) except -1
    @cython.locals(directory=str, below=list)
    cdef bint is_installed(self, str path) except -1
    cdef bint leads_to_own_source(self, str path, depth) except -1
    cdef bint is_finished_in_nix(self, str path) except -1
