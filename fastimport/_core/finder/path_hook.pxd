cdef bint hooks_are_stock() except -1
@cython.locals(listing=Listing, mtime=double)
cdef tuple first_visit(str entry)
