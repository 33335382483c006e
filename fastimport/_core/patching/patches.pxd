cdef dict postponed_patches
