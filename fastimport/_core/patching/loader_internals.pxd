cdef str bytecode_path_for(str path)
cdef bint is_current(bytes bytecode, bytes stamp) except -1
cdef bint is_hash_based(bytes bytecode) except -1
cdef code_in(bytes bytecode, str fullname, str bytecode_path, str source_path)
