@cython.final
cdef class PatchDetector:
    cdef tuple groups
    cdef list expected, inherited, early
    cdef bint started
    cdef also_expect(self, owner, str name)
    cdef str start(self)
    cdef str patched(self)

cdef bint is_plain_metadata(metadata) except -1

cdef PatchDetector finder_parts, hook_parts, invalidation_parts
cdef PatchDetector loader_parts, compiler_parts
