cdef bint FOLDS_CASE

cdef private_name(owner, str name)
