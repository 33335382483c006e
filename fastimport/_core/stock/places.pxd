cdef dict waiting
