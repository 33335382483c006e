cdef bint FOLDS_CASE

cdef private(owner, str name)
