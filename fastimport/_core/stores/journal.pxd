@cython.final
cdef class Journal:
    cdef bint on
    cdef list files
    cdef set written
    cdef open(self, str directory)
    cdef note(self, str word, text)
    cdef write(self, str word, str text)
    cdef report_loss(self, refusal)
    cdef note_origin(self, bytes key, file)
    cdef note_missing(self, str name)

cdef Journal journal
