cdef bint is_plain_query(context) except -1
cdef str without_punctuation(str name)
@cython.locals(listing=Listing)
cdef bint may_hold(entry, str wanted) except -1
@cython.locals(lowered=str)
cdef bint is_metadata_of(str name, str wanted) except -1
