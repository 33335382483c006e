cdef dict awaited
