cdef extern from "syscalls.h":
    const double UNREACHABLE
    double mtime_of(str path) except? -1
    bint is_file(str path) except -1
    double directory_mtime(str path) except? -1
    bytes source_stamp(str path)
    tuple file_stamp(str path, bint afresh)
    Py_ssize_t count_unchanged(list directories) except -1
    double read_directory(str path, set names, set not_files) except? -1
