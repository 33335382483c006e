cdef str SEPARATOR
cdef bint WINDOWS

cdef str borrow_functions()
