cdef bint is_plain_query(context) except -1
cdef str squash(str name)
@cython.locals(listing=Listing, lowered=str, name=str)
cdef bint may_hold(entry, str wanted) except -1
