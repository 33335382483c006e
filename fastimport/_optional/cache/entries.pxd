cdef bytes FORMAT

cdef bytes digest(bytes key, data)
cdef bytes key_for(bytes context, bytes content)
cdef bytes checksum(bytes key, body)
cdef bytes entry_with(bytes key, bytes body)
cdef body_of(bytes key, bytes entry)
